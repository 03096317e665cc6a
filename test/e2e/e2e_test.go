//go:build unix

// Package e2e_test uses the installed berth binary as its users do: as processes, over the
// network, on real storage.
package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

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
	require.NoError(t, err)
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

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		assert.Contains(t, text, part)
	}
}

func refused(t *testing.T, err error, code codes.Code, reason string, parts ...string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), "got %v", err)
	require.Equal(t, reason, client.Reason(err), "got %v", err)
	contains(t, err.Error(), parts...)
}
