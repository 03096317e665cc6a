package server

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/auth"
	"github.com/berth-io/berth/server/internal/rest"
	"github.com/berth-io/berth/server/internal/rpcerror"
)

// The callers that show no credentials.
var (
	anonymous = &auth.Caller{Name: "anonymous", Role: auth.Admin} // while authentication is off
	owner     = &auth.Caller{Name: "local", Role: auth.Admin}     // through Server.Dial
	nobody    = &auth.Caller{}
)

type callerKey struct{}

// callerOf returns who made the call that ctx belongs to.
func callerOf(ctx context.Context) *auth.Caller {
	if caller, ok := ctx.Value(callerKey{}).(*auth.Caller); ok {
		return caller
	}
	return nobody
}

// admit decides on a call by its headers, before its request is read. It runs on the
// connection's reader, so it must not block.
func (c *calls) admit(ctx context.Context, info *tap.Info) (context.Context, error) {
	m := c.methods[info.FullMethodName]
	if m != nil && m.rule.Public {
		return ctx, nil
	}
	caller, err := c.identify(ctx, info.Header)
	switch {
	case err != nil:
	case m == nil:
		err = rpcerror.New(codes.Unimplemented, rpcerror.ReasonUnknownMethod, "this server has no method %s", info.FullMethodName)
	default:
		err = m.rule.Check(caller, m.name)
	}
	if err != nil {
		c.refused(ctx, m, caller, err)
		return ctx, err
	}
	return context.WithValue(ctx, callerKey{}, caller), nil
}

func (c *calls) identify(ctx context.Context, header metadata.MD) (*auth.Caller, error) {
	var connection credentials.AuthInfo
	if p, ok := peer.FromContext(ctx); ok {
		connection = p.AuthInfo
	}
	var creds auth.Credentials
	switch from := connection.(type) {
	case insider:
		if from == fromOwner {
			return owner, nil
		}
		creds.Subjects = header[rest.SubjectsKey]
	case credentials.TLSInfo:
		creds.Subjects = auth.Subjects(&from.State)
	}
	if c.secrets.callers == nil {
		return anonymous, nil
	}
	if values := header["authorization"]; len(values) > 0 {
		creds.Authorization = values[0]
	}
	return c.secrets.callers.Get().Identify(creds)
}

// stillAdmitted refuses the caller of a stream who has since been removed, or given another
// role or cluster. A watch can outlast many versions of the callers file.
func (c *calls) stillAdmitted(ctx context.Context, m *method) error {
	if c.secrets.callers == nil || m.rule.Public {
		return nil
	}
	header, _ := metadata.FromIncomingContext(ctx)
	caller, err := c.identify(ctx, header)
	if err == nil && *caller != *callerOf(ctx) {
		return rpcerror.New(codes.Unavailable, auth.ReasonCallerChanged,
			"the callers file has changed for caller %q; call again", caller.Name)
	}
	return err
}

// confine narrows an agent's request to its own cluster, so that no handler can forget to.
func confine(ctx context.Context, req any) (err error) {
	switch req := req.(type) {
	case *berthv1.ListTargetsRequest:
		req.Cluster, err = callerOf(ctx).Confine(req.GetCluster())
	case *berthv1.WatchTargetsRequest:
		req.Cluster, err = callerOf(ctx).Confine(req.GetCluster())
	}
	return err
}

func (c *calls) refused(ctx context.Context, m *method, caller *auth.Caller, err error) {
	reason := string(rpcerror.Reason(rpcerror.Status(err)))
	c.metrics.refused.WithLabelValues(reason).Inc()
	args := []any{"reason", reason}
	if m != nil {
		args = append(args, "method", m.name)
	}
	if caller != nil {
		args = append(args, "caller", caller.Name)
	} else if p, ok := peer.FromContext(ctx); ok {
		args = append(args, "peer", p.Addr.String())
	}
	c.strangers.warn("refused", args...)
}

// strangerLog writes a line a second at most, since anyone who can connect can cause one.
type strangerLog struct {
	log  *slog.Logger
	last atomic.Int64
}

func newStrangerLog(log *slog.Logger) *strangerLog { return &strangerLog{log: log} }

func (l *strangerLog) warn(message string, args ...any) {
	if now := time.Now().Unix(); l.last.Swap(now) != now {
		l.log.Warn(message, args...)
	}
}
