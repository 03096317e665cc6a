// Package server is the Berth server, for the berth command and for programs that embed it.
//
//	srv, err := server.New(ctx, server.Config{})
//	...
//	defer srv.Close()
//	conn, err := srv.Dial() // in this process, with no port
//	...
//	err = srv.Serve(ctx) // gRPC and REST
//
// It holds the wiring and thin handlers, a file for each service. Generated types stop here:
// a handler checks its request, takes a snapshot, calls an engine and converts the answer.
package server

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/rest"
	"github.com/berth-io/berth/server/internal/state"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

// Server is one replica of Berth.
type Server struct {
	config   Config
	deps     *deps
	ownStore storage.Store // nil if the store is the caller's
	secrets  *secrets
	metrics  *metrics
	health   *health.Server
	grpc     *grpc.Server
	owner    *pipe

	// running ends when shutdown begins.
	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	close      func() error

	mu      sync.Mutex
	network *network // nil until Listen
}

// New loads what is stored and returns a server that Dial can reach. It binds no port.
// ctx bounds the loading alone.
func New(ctx context.Context, config Config) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Server{config: config.withDefaults(), health: health.NewServer(), owner: newPipe(fromOwner)}
	var err error
	if s.secrets, err = loadSecrets(s.config); err != nil {
		return nil, err
	}
	if err := s.openState(ctx); err != nil {
		return nil, err
	}
	s.running, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.close = sync.OnceValue(s.shutDown)
	s.metrics = newMetrics()

	calls := newCalls(s)
	s.grpc = calls.Server
	registerServices(calls, s.deps)
	healthpb.RegisterHealthServer(calls, s.health)
	reflection.Register(calls)
	s.setHealth(healthpb.HealthCheckResponse_SERVING)

	s.background.Go(func() { _ = s.grpc.Serve(s.owner) }) // A pipe fails only by being closed.
	s.background.Go(s.followReadiness)
	return s, nil
}

func (s *Server) openState(ctx context.Context) error {
	store := s.config.Store
	if store == nil {
		store = memory.New()
		s.ownStore = store
	}
	db, err := state.Open(ctx, store, state.Options{
		Logger:           s.config.Logger,
		EventRetention:   s.config.EventRetention,
		RequestRetention: s.config.RequestIDRetention,
	})
	if err != nil {
		return errors.Join(fmt.Errorf("loading what is stored: %w", err), s.closeOwnStore())
	}
	s.deps = &deps{
		db: db, limits: limits.Limits(s.config.Limits), log: s.config.Logger,
		renders: render.NewCache(s.config.RenderCacheBytes),
	}
	return nil
}

func (s *Server) closeOwnStore() error {
	if s.ownStore == nil {
		return nil
	}
	return s.ownStore.Close()
}

func registerServices(r grpc.ServiceRegistrar, d *deps) {
	berthv1.RegisterInventoryServer(r, newInventoryService(d))
	berthv1.RegisterIntentResolverServer(r, newIntentService(d))
	berthv1.RegisterTopologyQueryServer(r, newTopologyService(d))
	berthv1.RegisterConfigRenderServer(r, newConfigService(d))
	berthv1.RegisterPlannerServer(r, newPlannerService(d))
	berthv1.RegisterEventsServer(r, newEventsService(d))
	berthv1.RegisterAdminServer(r, newAdminService(d))
}

var routes = []rest.Routes{
	berthv1.RegisterInventoryHandler,
	berthv1.RegisterIntentResolverHandler,
	berthv1.RegisterTopologyQueryHandler,
	berthv1.RegisterConfigRenderHandler,
	berthv1.RegisterPlannerHandler,
	berthv1.RegisterEventsHandler,
	berthv1.RegisterAdminHandler,
}
