package server_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestZeroConfigIsReachedWithoutAPort(t *testing.T) {
	srv, err := server.New(t.Context(), server.Config{})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := srv.Dial()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	got, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{Service: "berth.v1.Planner"})
	if got.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("health is %v, %v", got, err)
	}
	for range 2 {
		if err := srv.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	}
	if _, err := srv.Listen(); err == nil {
		t.Error("a closed server listens")
	}
}

func TestServerPages(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	for path, want := range map[string]string{
		"/healthz": "ok", "/readyz": "ok", "/metrics": "berth_ready 1", "/openapi.json": `"/v1/clusters"`,
	} {
		if code, body := s.REST(t, http.MethodGet, path, ""); code != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: %d, and it should say %s: %.200s", path, code, want, body)
		}
		if code, _ := s.REST(t, http.MethodPost, path, ""); code != http.StatusMethodNotAllowed {
			t.Errorf("POST %s: %d", path, code)
		}
	}
}

func TestReflectionListsTheServices(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	stream, err := reflectionpb.NewServerReflectionClient(s.Conn).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := stream.Send(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{},
	}); err != nil {
		t.Fatal(err)
	}
	resp, err := stream.Recv()
	if !slices.ContainsFunc(resp.GetListServicesResponse().GetService(), func(s *reflectionpb.ServiceResponse) bool {
		return s.GetName() == "berth.v1.TopologyQuery"
	}) {
		t.Errorf("got %v, %v", resp, err)
	}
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
		if code, _ := s.REST(t, http.MethodGet, "/readyz", ""); code != step.http {
			t.Errorf("down is %v, and /readyz gives %d", step.down, code)
		}
		if code, _ := s.REST(t, http.MethodGet, "/healthz", ""); code != http.StatusOK {
			t.Errorf("down is %v, and /healthz gives %d", step.down, code)
		}
		berthtest.Eventually(t, "gRPC health is "+step.grpc.String(), func() bool {
			got, _ := healthpb.NewHealthClient(s.Conn).Check(t.Context(), &healthpb.HealthCheckRequest{})
			return got.GetStatus() == step.grpc
		})
	}
}

func TestShutdownEndsWatchesFirst(t *testing.T) {
	s := berthtest.Start(t, server.Config{ShutdownTimeout: time.Hour})
	watch, err := healthpb.NewHealthClient(s.Conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err = watch.Recv(); err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for err == nil {
		_, err = watch.Recv()
	}
	berthtest.WantError(t, err, codes.Unavailable, "SHUTTING_DOWN")
}

func TestATakenPortIsReported(t *testing.T) {
	first := berthtest.Start(t, server.Config{})
	second, err := server.New(t.Context(), server.Config{GRPCAddr: "127.0.0.1:0", HTTPAddr: first.Addr.HTTP})
	if err != nil {
		t.Fatal(err)
	}
	if err := second.Serve(t.Context()); err == nil || !strings.Contains(err.Error(), "--http: listen tcp "+first.Addr.HTTP) {
		t.Errorf("got %v", err)
	}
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
		if err := c.config.Validate(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
