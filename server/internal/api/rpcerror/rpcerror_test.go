package rpcerror

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
)

func TestEveryErrorGetsACodeAndAReason(t *testing.T) {
	at := problem.NewAt(problem.Invalid, problem.ReasonSyntax, problem.Pos{File: "a.yaml", Line: 2, Column: 3}, "bad")
	for _, c := range []struct {
		err     error
		code    codes.Code
		reason  problem.Reason
		message string
	}{
		{problem.NotFound("app", "x", nil), codes.NotFound, "NOT_FOUND", `app "x" does not exist`},
		{at, codes.InvalidArgument, "SYNTAX_ERROR", "a.yaml:2:3: bad"},
		{fmt.Errorf("app x: %w", at), codes.InvalidArgument, "SYNTAX_ERROR", "app x:\na.yaml:2:3: bad"},
		{fmt.Errorf("app x: %w", problem.BadRequest("bad")), codes.InvalidArgument, "INVALID_REQUEST", "app x: bad"},
		{problem.New(problem.Conflict, "", "late"), codes.Aborted, "ABORTED", "late"},
		{fmt.Errorf("waiting: %w", context.Canceled), codes.Canceled, "CANCELLED", "waiting: context canceled"},
		{context.DeadlineExceeded, codes.DeadlineExceeded, "DEADLINE_EXCEEDED", "context deadline exceeded"},
		{status.Error(codes.Unimplemented, "no"), codes.Unimplemented, "UNIMPLEMENTED", "no"},
		{New(codes.Unauthenticated, "WHO", "who?"), codes.Unauthenticated, "WHO", "who?"},
		{errors.New("odd \xff"), codes.Internal, "INTERNAL", "odd \uFFFD"},
	} {
		s := Status(c.err)
		assert.Equal(t, c.code, s.Code(), "%v", c.err)
		assert.Equal(t, c.reason, Reason(s), "%v", c.err)
		assert.Equal(t, c.message, s.Message(), "%v", c.err)
	}
	for class := problem.Invalid; class <= problem.Damaged; class++ {
		assert.NotEqual(t, codes.Internal, Status(problem.New(class, "R", "m")).Code(), "class %d", class)
	}
}

func TestAStatusFitsAnyClientsTrailers(t *testing.T) {
	for _, text := range []string{"short", strings.Repeat("long ", 5000), strings.Repeat("世", 5000), strings.Repeat("a\xff", 5000)} {
		for _, count := range []int{1, 2, 10_000} {
			e := problem.BadRequest("%s", text)
			for i := range count {
				e.Problems.Add(problem.Pos{File: text, Line: i + 1}, "%s is wrong", text)
				e = e.With(fmt.Sprint("key", i%100), text)
			}
			s, name := Status(e), fmt.Sprintf("%.10q x %d", text, count)
			size, escaped := proto.Size(s.Proto()), url.PathEscape(strings.ReplaceAll(s.Message(), " ", "_"))
			assert.LessOrEqual(t, size, 4096, name)
			assert.LessOrEqual(t, len(escaped)+size*4/3, 8000, name)
			assert.True(t, utf8.ValidString(s.Message()), name)
			info, _ := s.Details()[0].(*errdetails.ErrorInfo)
			listed, _ := s.Details()[1].(*berthv1.Problems)
			omitted := listed.GetOmitted()
			assert.Equal(t, "INVALID_REQUEST", info.GetReason(), name)
			assert.Equal(t, count, len(listed.GetProblems())+int(omitted), name)
			if omitted > 0 {
				assert.True(t, strings.HasSuffix(s.Message(), andMore(omitted)), "%s: got %q", name, s.Message())
			}
			if text == "short" {
				assert.GreaterOrEqual(t, len(listed.GetProblems()), min(count, 30))
			}
		}
	}
}

func TestALongMessageKeepsItsCause(t *testing.T) {
	s := Status(problem.NotFound("app", strings.Repeat("x", 1<<20), nil))
	assert.Regexp(t, `^app "xxx`, s.Message())
	assert.Regexp(t, `does not exist$`, s.Message())
}
