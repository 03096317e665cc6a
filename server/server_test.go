package server_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestZeroConfigIsReachedWithoutAPort(t *testing.T) {
	srv, err := server.New(t.Context(), server.Config{})
	require.NoError(t, err)
	conn, err := srv.Dial()
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	got, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{Service: "berth.v1.Planner"})
	require.NoError(t, err)
	assert.Equal(t, healthpb.HealthCheckResponse_SERVING, got.GetStatus())
	for range 2 {
		assert.NoError(t, srv.Close())
	}
	_, err = srv.Listen()
	assert.Error(t, err, "a closed server listens")
}

func TestServerPages(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	for path, want := range map[string]string{
		"/healthz": "ok", "/readyz": "ok", "/metrics": "berth_ready 1", "/openapi.json": `"/v1/clusters"`,
	} {
		code, body := s.REST(t, http.MethodGet, path, "")
		assert.Equal(t, http.StatusOK, code, path)
		assert.Contains(t, body, want, path)
		code, _ = s.REST(t, http.MethodPost, path, "")
		assert.Equal(t, http.StatusMethodNotAllowed, code, "POST %s", path)
	}
}

func TestReflectionListsTheServices(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	stream, err := reflectionpb.NewServerReflectionClient(s.Conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	err = stream.Send(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{},
	})
	require.NoError(t, err)
	resp, err := stream.Recv()
	require.NoError(t, err)
	var names []string
	for _, service := range resp.GetListServicesResponse().GetService() {
		names = append(names, service.GetName())
	}
	assert.Contains(t, names, "berth.v1.TopologyQuery")
}

// outageStore is a store whose reads fail while it is down.
type outageStore struct {
	storage.Store
	down atomic.Bool
}

func (s *outageStore) Get(ctx context.Context, key string) (storage.Entry, error) {
	if s.down.Load() {
		return storage.Entry{}, net.ErrClosed
	}
	return s.Store.Get(ctx, key)
}

func TestReadinessFollowsStorage(t *testing.T) {
	t.Parallel()
	store := &outageStore{Store: memory.New()}
	s := berthtest.Start(t, server.Config{Store: store})
	for _, step := range []struct {
		down bool
		http int
		grpc healthpb.HealthCheckResponse_ServingStatus
	}{
		{true, http.StatusServiceUnavailable, healthpb.HealthCheckResponse_NOT_SERVING},
		{false, http.StatusOK, healthpb.HealthCheckResponse_SERVING},
	} {
		store.down.Store(step.down)
		code, _ := s.REST(t, http.MethodGet, "/readyz", "")
		assert.Equal(t, step.http, code, "/readyz when down is %v", step.down)
		code, _ = s.REST(t, http.MethodGet, "/healthz", "")
		assert.Equal(t, http.StatusOK, code, "/healthz when down is %v", step.down)
		berthtest.Eventually(t, "gRPC health is "+step.grpc.String(), func() bool {
			got, _ := healthpb.NewHealthClient(s.Conn).Check(t.Context(), &healthpb.HealthCheckRequest{})
			return got.GetStatus() == step.grpc
		})
	}
}

func TestShutdownEndsWatchesFirst(t *testing.T) {
	s := berthtest.Start(t, server.Config{ShutdownTimeout: time.Hour})
	watch, err := healthpb.NewHealthClient(s.Conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)
	require.NoError(t, s.Close())
	for err == nil {
		_, err = watch.Recv()
	}
	berthtest.WantError(t, err, codes.Unavailable, "SHUTTING_DOWN")
}

func TestATakenPortIsReported(t *testing.T) {
	first := berthtest.Start(t, server.Config{})
	second, err := server.New(t.Context(), server.Config{GRPCAddr: "127.0.0.1:0", HTTPAddr: first.Addr.HTTP})
	require.NoError(t, err)
	assert.ErrorContains(t, second.Serve(t.Context()), "--http: listen tcp "+first.Addr.HTTP)
}

func TestServerConfigIsValidated(t *testing.T) {
	const open = "is not a loopback address"
	tls := server.Config{GRPCAddr: ":7470", TLSCertFile: "c", TLSKeyFile: "k"}
	both := tls
	both.CallersFile = "callers"
	for name, c := range map[string]struct {
		config server.Config
		want   string
	}{
		"zero":           {},
		"loopback":       {config: server.Config{GRPCAddr: "[::1]:1", HTTPAddr: "localhost:2"}},
		"every address":  {server.Config{GRPCAddr: ":7470"}, open},
		"unspecified":    {server.Config{HTTPAddr: "0.0.0.0:7471"}, "--http 0.0.0.0:7471 " + open},
		"a name":         {server.Config{HTTPAddr: "localhost.example:7471"}, open},
		"TLS alone":      {tls, open},
		"callers alone":  {server.Config{GRPCAddr: "[::]:7470", CallersFile: "callers"}, open},
		"protected":      {config: both},
		"insecure":       {config: server.Config{GRPCAddr: ":7470", Insecure: true}},
		"no port":        {server.Config{GRPCAddr: "127.0.0.1"}, "is not HOST:PORT"},
		"no key":         {server.Config{TLSCertFile: "c"}, "go together"},
		"a CA, no roles": {server.Config{TLSCertFile: "c", TLSKeyFile: "k", TLSClientCAFile: "ca"}, "--callers"},
		"negative limit": {server.Config{Limits: server.Limits{Nodes: -1}}, "--max-nodes must be from 1"},
		"too deep":       {server.Config{Limits: server.Limits{Depth: 10_001}}, "--max-depth must be from 1 to 10000"},
		"negative time":  {server.Config{RequestIDRetention: -1}, "cannot be negative"},
	} {
		err := c.config.Validate()
		if c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}

func BenchmarkStartInProcess(b *testing.B) {
	for b.Loop() {
		s, err := server.New(b.Context(), server.Config{})
		if err != nil {
			b.Fatal(err)
		}
		conn, err := s.Dial()
		if err == nil {
			_, err = berthv1.NewInventoryClient(conn).ListClusters(b.Context(), &berthv1.ListClustersRequest{})
		}
		if err := errors.Join(err, conn.Close(), s.Close()); err != nil {
			b.Fatal(err)
		}
	}
}
