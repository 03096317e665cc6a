package rpcerror

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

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
		if s := Status(c.err); s.Code() != c.code || Reason(s) != c.reason || s.Message() != c.message {
			t.Errorf("%v: got %v, %s, %q", c.err, s.Code(), Reason(s), s.Message())
		}
	}
	for class := problem.Invalid; class <= problem.Damaged; class++ {
		if Status(problem.New(class, "R", "m")).Code() == codes.Internal {
			t.Errorf("class %d has no code", class)
		}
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
			s := Status(e)
			size, escaped := proto.Size(s.Proto()), url.PathEscape(strings.ReplaceAll(s.Message(), " ", "_"))
			if size > 4096 || len(escaped)+size*4/3 > 8000 || !utf8.ValidString(s.Message()) {
				t.Errorf("%.10q x %d: %d bytes, and a message of %d", text, count, size, len(escaped))
			}
			info, _ := s.Details()[0].(*errdetails.ErrorInfo)
			listed, _ := s.Details()[1].(*berthv1.Problems)
			omitted := listed.GetOmitted()
			if info.GetReason() != "INVALID_REQUEST" || len(listed.GetProblems())+int(omitted) != count ||
				omitted > 0 && !strings.HasSuffix(s.Message(), andMore(omitted)) {
				t.Errorf("%.10q x %d: %v, %d listed, %d omitted", text, count, info, len(listed.GetProblems()), omitted)
			}
			if text == "short" && len(listed.GetProblems()) < min(count, 30) {
				t.Errorf("only %d short problems are listed", len(listed.GetProblems()))
			}
		}
	}
}

func TestALongMessageKeepsItsCause(t *testing.T) {
	s := Status(problem.NotFound("app", strings.Repeat("x", 1<<20), nil))
	if !strings.HasPrefix(s.Message(), `app "xxx`) || !strings.HasSuffix(s.Message(), "does not exist") {
		t.Errorf("got %q", s.Message())
	}
}
