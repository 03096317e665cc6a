package transport

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/api"
	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/transport/auth"
	"github.com/berth-io/berth/server/internal/transport/wire"
)

var errShuttingDown = rpcerror.New(codes.Unavailable, rpcerror.ReasonShuttingDown,
	"the server is shutting down; call again, here or on another replica")

// grpcServer is the gRPC server, with what every call passes through, over gRPC and REST alike:
// admission (admit.go), limits on its request (large.go too), and its span, metrics and log (observe.go).
//
// It wraps each handler as it is registered. Unlike an interceptor, that surrounds the
// decoding of the request too, and leaves nothing to look up during a call.
type grpcServer struct {
	*grpc.Server
	methods     map[string]*method // by path; read-only once serving starts
	rules       api.Rules
	running     context.Context
	large       *semaphore.Weighted
	credentials *Credentials
	metrics     *metrics
	log         *slog.Logger
	refusals    *throttledLog
	tracer      trace.Tracer // nil if traces are off
}

// method is what is worked out once for each RPC.
type method struct {
	name    string // "berth.v1.Inventory/GetCluster"
	rule    access.Rule
	isWatch bool // it does not end by itself
	series  func() *methodSeries
}

func newGRPCServer(s *Server) *grpcServer {
	c := &grpcServer{
		methods: map[string]*method{}, rules: api.Rules{}, running: s.running, credentials: s.credentials, metrics: s.metrics,
		log: s.config.Logger, refusals: newThrottledLog(s.config.Logger),
		large: semaphore.NewWeighted(int64(s.config.Limits.RequestBytes)),
	}
	if s.config.TracerProvider != nil {
		c.tracer = s.config.TracerProvider.Tracer("github.com/berth-io/berth/server")
	}
	c.Server = grpc.NewServer(append(s.transportOptions(), grpc.InTapHandle(c.admit))...)
	return c
}

// add registers a service, whose rules must be known by then.
func (c *grpcServer) add(service api.Service) {
	maps.Copy(c.rules, service.Access)
	service.Register(c)
}

// RegisterService implements grpc.ServiceRegistrar.
func (c *grpcServer) RegisterService(service *grpc.ServiceDesc, impl any) {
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

func (c *grpcServer) addMethod(service, name string) *method {
	m := &method{name: service + "/" + name, isWatch: strings.HasPrefix(name, "Watch")}
	m.series = c.metrics.seriesOf(m.name)
	m.rule = c.rules["/"+m.name] // A method with none keeps the zero rule, which allows nobody.
	c.methods["/"+m.name] = m
	return m
}

func (c *grpcServer) unary(m *method, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(impl any, ctx context.Context, recv func(any) error, _ grpc.UnaryServerInterceptor) (_ any, err error) {
		observed := c.begin(ctx, m)
		defer func() { err = observed.end(err, recover()) }()
		memory := reservation{of: c.large}
		defer memory.release()
		return handler(impl, observed.ctx, func(req any) error { return m.receive(ctx, recv, req, &memory) }, nil)
	}
}

func (c *grpcServer) stream(m *method, handler grpc.StreamHandler) grpc.StreamHandler {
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
		if expires := access.CallerOf(ctx).Expires; !expires.IsZero() {
			defer time.AfterFunc(time.Until(expires), func() { cancel(auth.ErrTokenExpired) }).Stop()
		}
		call := &callStream{ServerStream: stream, ctx: ctx, server: c, method: m, memory: reservation{of: c.large}}
		defer call.memory.release()
		err = handler(impl, call)
		if errors.Is(context.Cause(ctx), errShuttingDown) {
			return errShuttingDown
		}
		if err != nil && errors.Is(context.Cause(ctx), auth.ErrTokenExpired) {
			return auth.ErrTokenExpired
		}
		return err
	}
}

func (m *method) receive(ctx context.Context, recv func(any) error, req any, memory *reservation) error {
	memory.release() // A caller may be slow to send its next message.
	bytes, err := wire.Receive(recv, req)
	if err == nil {
		err = m.rule.Confine(access.CallerOf(ctx), req)
	}
	if err != nil {
		return err
	}
	return memory.take(ctx, bytes)
}

// callStream is a stream as its handler sees it.
type callStream struct {
	grpc.ServerStream
	ctx    context.Context
	server *grpcServer
	method *method
	memory reservation
}

func (s *callStream) Context() context.Context { return s.ctx }

func (s *callStream) RecvMsg(req any) error {
	if err := s.method.receive(s.ctx, s.ServerStream.RecvMsg, req, &s.memory); err != nil {
		return err
	}
	return s.server.stillAdmitted(s.ctx, s.method)
}

func (s *callStream) SendMsg(resp any) error {
	s.memory.release() // The work is done, and a caller may be slow to read its result.
	if err := s.server.stillAdmitted(s.ctx, s.method); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(resp)
}
