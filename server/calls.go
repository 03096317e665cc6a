package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/berth-io/berth/server/internal/auth"
	"github.com/berth-io/berth/server/internal/rpcerror"
	"github.com/berth-io/berth/server/internal/wire"
)

var errShuttingDown = rpcerror.New(codes.Unavailable, rpcerror.ReasonShuttingDown,
	"the server is shutting down; call again, here or on another replica")

// calls is the gRPC server, with what every call passes through, over gRPC and REST alike:
// admission (access.go), limits on its request (large.go too), and its span, metrics and log (observe.go).
//
// It wraps each handler as it is registered. Unlike an interceptor, that surrounds the
// decoding of the request too, and leaves nothing to look up during a call.
type calls struct {
	*grpc.Server
	methods   map[string]*method // by path; read-only once serving starts
	running   context.Context
	large     *semaphore.Weighted
	secrets   *secrets
	metrics   *metrics
	log       *slog.Logger
	strangers *strangerLog
	tracer    trace.Tracer // nil if traces are off
}

// method is what is worked out once for each RPC.
type method struct {
	name    string // "berth.v1.Inventory/GetCluster"
	rule    auth.Rule
	isWatch bool // it does not end by itself
	series  func() *methodSeries
}

func newCalls(s *Server) *calls {
	c := &calls{
		methods: map[string]*method{}, running: s.running, secrets: s.secrets, metrics: s.metrics,
		log: s.config.Logger, strangers: newStrangerLog(s.config.Logger),
		large: semaphore.NewWeighted(int64(s.deps.limits.RequestBytes)),
	}
	if s.config.TracerProvider != nil {
		c.tracer = s.config.TracerProvider.Tracer("github.com/berth-io/berth/server")
	}
	c.Server = grpc.NewServer(append(s.transportOptions(), grpc.InTapHandle(c.admit))...)
	return c
}

// RegisterService implements grpc.ServiceRegistrar.
func (c *calls) RegisterService(service *grpc.ServiceDesc, impl any) {
	wrapped := *service
	wrapped.Methods, wrapped.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, desc := range service.Methods {
		wrapped.Methods[i].Handler = c.unary(c.addMethod(service.ServiceName, desc.MethodName), desc.Handler)
	}
	for i, desc := range service.Streams {
		wrapped.Streams[i].Handler = c.stream(c.addMethod(service.ServiceName, desc.StreamName), desc.Handler)
	}
	c.Server.RegisterService(&wrapped, impl)
}

func (c *calls) addMethod(service, name string) *method {
	m := &method{name: service + "/" + name, isWatch: strings.HasPrefix(name, "Watch")}
	m.series = c.metrics.seriesOf(m.name)
	// A method with no descriptor keeps the zero rule, which allows nobody.
	desc, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service + "." + name))
	if desc, ok := desc.(protoreflect.MethodDescriptor); ok {
		m.rule = auth.RuleOf(desc)
	}
	c.methods["/"+m.name] = m
	return m
}

func (c *calls) unary(m *method, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(impl any, ctx context.Context, recv func(any) error, _ grpc.UnaryServerInterceptor) (_ any, err error) {
		observed := c.begin(ctx, m)
		defer func() { err = observed.end(err, recover()) }()
		room := share{of: c.large}
		defer room.release()
		return handler(impl, observed.ctx, func(req any) error { return receive(ctx, recv, req, &room) }, nil)
	}
}

func (c *calls) stream(m *method, handler grpc.StreamHandler) grpc.StreamHandler {
	return func(impl any, stream grpc.ServerStream) (err error) {
		observed := c.begin(stream.Context(), m)
		defer func() { err = observed.end(err, recover()) }()
		c.metrics.streams.Inc()
		defer c.metrics.streams.Dec()

		ctx, cancel := context.WithCancelCause(observed.ctx)
		defer cancel(nil)
		if m.isWatch {
			defer context.AfterFunc(c.running, func() { cancel(errShuttingDown) })()
		}
		call := &callStream{ServerStream: stream, ctx: ctx, calls: c, method: m, room: share{of: c.large}}
		defer call.room.release()
		err = handler(impl, call)
		if errors.Is(context.Cause(ctx), errShuttingDown) {
			return errShuttingDown
		}
		return err
	}
}

func receive(ctx context.Context, recv func(any) error, req any, room *share) error {
	room.release() // A caller may be slow to send its next message.
	bytes, err := wire.Receive(recv, req)
	if err == nil {
		err = confine(ctx, req)
	}
	if err != nil {
		return err
	}
	return room.take(ctx, bytes)
}

// callStream is a stream as its handler sees it.
type callStream struct {
	grpc.ServerStream
	ctx    context.Context
	calls  *calls
	method *method
	room   share
}

func (s *callStream) Context() context.Context { return s.ctx }

func (s *callStream) RecvMsg(req any) error {
	if err := receive(s.ctx, s.ServerStream.RecvMsg, req, &s.room); err != nil {
		return err
	}
	return s.calls.stillAdmitted(s.ctx, s.method)
}

func (s *callStream) SendMsg(resp any) error {
	s.room.release() // The work is done, and a caller may be slow to read its result.
	if err := s.calls.stillAdmitted(s.ctx, s.method); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(resp)
}
