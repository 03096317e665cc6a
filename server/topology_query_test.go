package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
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
	require.NoError(t, err)
	require.Len(t, resp.GetAnswers(), 1000)
	require.Empty(t, resp.ProtoReflect().GetUnknown())
	for i, answer := range resp.GetAnswers() {
		message := answer.GetError().GetMessage()
		if i%misspeltEvery != 0 {
			require.Equal(t, fmt.Sprint("zone-", i%stacks), answer.GetLookup().GetText(), "answer %d", i)
			require.Empty(t, message, "answer %d", i)
			continue
		}
		require.Nil(t, answer.GetLookup(), "answer %d", i)
		require.NotEmpty(t, message, "answer %d", i)
		if i < 10*misspeltEvery { // Only the first ten errors suggest a name.
			require.Contains(t, message, "did you mean", "answer %d", i)
		} else {
			require.NotContains(t, message, "did you mean", "answer %d", i)
		}
	}

	_, err = ask(5000)
	berthtest.WantError(t, err, codes.ResourceExhausted, "LIMIT_EXCEEDED", "bytes of answers to one query")
}
