//go:build unix

// Package e2e_test uses the installed berth binary as its users do: as processes, over the
// network, on real storage.
package e2e_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/test/internal/berthproc"
)

func TestMain(m *testing.M) { berthproc.Main(m) }

func TestServices(t *testing.T) {
	backends := map[string]func(*testing.T) string{
		"memory": func(*testing.T) string { return "memory" },
		"bolt":   func(*testing.T) string { return "bolt:berth.db" },
		"etcd":   func(t *testing.T) string { return etcdURL(etcdtest.Start(t)) },
	}
	transports := map[string]func(*testing.T, *berthproc.Server) services{"gRPC": overGRPC, "REST": overREST}
	for backend, storage := range backends {
		for transport, connect := range transports {
			t.Run(backend+"/"+transport, func(t *testing.T) {
				t.Parallel()
				server := berthproc.Start(t, "--storage", storage(t))
				s := connect(t, server)
				s.setUpShop()
				s.checkShop()
				if backend == "memory" {
					return
				}
				server.Kill()
				server.Start()
				connect(t, server).checkShop()
			})
		}
	}
}

func etcdURL(cluster *etcdtest.Cluster) string {
	return "etcd://" + strings.Join(cluster.Endpoints(), ",")
}

// services is a test's way to a server, over either transport.
type services struct {
	t *testing.T
	berthv1.AdminClient
	berthv1.ConfigRenderClient
	berthv1.EventsClient
	berthv1.IntentResolverClient
	berthv1.InventoryClient
	berthv1.TopologyQueryClient
}

func overGRPC(t *testing.T, server *berthproc.Server) services {
	conn, err := grpc.NewClient("passthrough:///"+server.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return over(t, conn)
}

func overREST(t *testing.T, server *berthproc.Server) services { return over(t, restConn(server.HTTP)) }

func over(t *testing.T, conn grpc.ClientConnInterface) services {
	return services{
		t, berthv1.NewAdminClient(conn), berthv1.NewConfigRenderClient(conn), berthv1.NewEventsClient(conn),
		berthv1.NewIntentResolverClient(conn), berthv1.NewInventoryClient(conn), berthv1.NewTopologyQueryClient(conn),
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func refused(t *testing.T, err error, code codes.Code, reason string, parts ...string) {
	t.Helper()
	if status.Code(err) != code || client.Reason(err) != reason {
		t.Fatalf("got %v (reason %q), want %v with the reason %s", err, client.Reason(err), code, reason)
	}
	contains(t, err.Error(), parts...)
}
