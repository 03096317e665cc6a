package server_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func TestLongQueryAnswersInOrderWithinItsLimit(t *testing.T) {
	const stacks, misspeltEvery = 200, 70
	s := berthtest.Start(t, server.Config{Limits: server.Limits{RequestBytes: 200_000}})
	topologyPut(t, s, "site", topologyStacks(stacks))
	ask := func(count int) (*berthv1.QueryResponse, error) {
		req := &berthv1.QueryRequest{Deployment: "site"}
		for i := range count {
			q := &berthv1.Question{Node: fmt.Sprint("plugin_", i%stacks), About: &berthv1.Question_Property{Property: &berthv1.PropertyQuestion{Name: "zone"}}}
			if i%misspeltEvery == 0 {
				q.Node = strings.Replace(q.Node, "u", "o", 1)
			}
			req.Questions = append(req.Questions, q)
		}
		return s.Topology.Query(t.Context(), req)
	}

	resp, err := ask(1000)
	if err != nil || len(resp.GetAnswers()) != 1000 || len(resp.ProtoReflect().GetUnknown()) > 0 {
		t.Fatalf("got %d answers and %v", len(resp.GetAnswers()), err)
	}
	for i, answer := range resp.GetAnswers() {
		switch message := answer.GetError().GetMessage(); {
		case i%misspeltEvery != 0:
			if got, want := answer.GetLookup().GetText(), fmt.Sprint("zone-", i%stacks); got != want || message != "" {
				t.Fatalf("answer %d is %v, want %s", i, answer, want)
			}
		case answer.GetLookup() != nil || message == "" || strings.Contains(message, "did you mean") != (i < 10*misspeltEvery):
			t.Fatalf("answer %d is %v; it should be an error, and only the first ten should suggest a name", i, answer)
		}
	}

	_, err = ask(5000)
	berthtest.WantError(t, err, codes.ResourceExhausted, "LIMIT_EXCEEDED", "bytes of answers to one query")
}
