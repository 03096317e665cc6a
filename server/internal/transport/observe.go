package transport

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/db"
)

// callRecord is a call in progress. What it records says who called what and how that ended.
// It leaves out requests and the messages of refusals, which may hold a user's values.
type callRecord struct {
	server *grpcServer
	method *method
	ctx    context.Context
	start  time.Time
	span   trace.Span // nil if there is none
}

func (c *grpcServer) begin(ctx context.Context, m *method) callRecord {
	o := callRecord{server: c, method: m, ctx: ctx, start: time.Now()}
	if c.tracer != nil && !m.rule.Public {
		header := propagation.MapCarrier{}
		for _, key := range (propagation.TraceContext{}).Fields() {
			if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
				header[key] = values[0]
			}
		}
		parent := propagation.TraceContext{}.Extract(ctx, header)
		o.ctx, o.span = c.tracer.Start(parent, m.name, trace.WithSpanKind(trace.SpanKindServer))
	}
	return o
}

// end records how the call ended, and returns the error that its caller gets.
func (o *callRecord) end(err error, panicked any) error {
	if panicked != nil {
		err = o.reportPanic(panicked)
	}
	var s *status.Status // nil is OK
	if err != nil {
		s = rpcerror.Status(err)
	}
	took := time.Since(o.start)
	o.method.series().record(s.Code(), took)
	if o.span != nil {
		o.endSpan(s)
	}
	if level := o.level(s); o.server.log.Enabled(o.ctx, level) {
		o.server.log.LogAttrs(o.ctx, level, "call", o.attrs(s, took)...)
	}
	return s.Err()
}

func (o *callRecord) reportPanic(panicked any) error {
	what := fmt.Sprintf("a %T", panicked) // Its text could hold anything, unless the runtime wrote it.
	if fault, ok := panicked.(runtime.Error); ok {
		what = fault.Error()
	}
	o.server.metrics.panics.Inc()
	o.server.log.ErrorContext(o.ctx, "panic", "method", o.method.name, "panic", what, "stack", string(debug.Stack()))
	return rpcerror.New(codes.Internal, rpcerror.ReasonInternal, "a fault in Berth ended this call; the server's log says where")
}

// isServerFault reports whether s calls for the operator rather than the caller.
func isServerFault(s *status.Status) bool {
	switch s.Code() {
	case codes.Internal, codes.Unknown, codes.DataLoss:
		return true
	default:
		return isStorageFailure(s)
	}
}

func isStorageFailure(s *status.Status) bool {
	if s.Code() != codes.Unavailable {
		return false
	}
	reason := rpcerror.Reason(s)
	return reason == db.ReasonUnavailable || reason == db.ReasonOutcomeUnknown || reason == db.ReasonStorageFull || reason == db.ReasonKeyMissing
}

func (o *callRecord) level(s *status.Status) slog.Level {
	switch {
	case isServerFault(s):
		return slog.LevelError
	case o.method.rule.Writes:
		return slog.LevelInfo
	default:
		return slog.LevelDebug
	}
}

func (o *callRecord) attrs(s *status.Status, took time.Duration) []slog.Attr {
	attrs := []slog.Attr{
		slog.String("method", o.method.name), slog.String("caller", access.CallerOf(o.ctx).Name),
		slog.String("code", codeName(s.Code())), slog.Duration("took", took),
	}
	if s != nil {
		attrs = append(attrs, slog.String("reason", string(rpcerror.Reason(s))))
	}
	if isStorageFailure(s) {
		attrs = append(attrs, slog.String("error", s.Message())) // It is storage's own.
	}
	if o.span != nil {
		attrs = append(attrs, slog.String("trace_id", o.span.SpanContext().TraceID().String()))
	}
	return attrs
}

func (o *callRecord) endSpan(s *status.Status) {
	if o.span.IsRecording() {
		o.span.SetAttributes(
			attribute.String("rpc.system.name", "grpc"), attribute.String("rpc.method", o.method.name),
			attribute.String("rpc.response.status_code", codeName(s.Code())),
			attribute.String("berth.caller", access.CallerOf(o.ctx).Name),
		)
		if s != nil {
			o.span.SetAttributes(attribute.String("berth.reason", string(rpcerror.Reason(s))))
		}
		if isServerFault(s) {
			o.span.SetStatus(otelcodes.Error, string(rpcerror.Reason(s)))
		}
	}
	o.span.End()
}

// codeName spells c as the API's docs do: NOT_FOUND.
func codeName(c codes.Code) string { return code.Code(c).String() }
