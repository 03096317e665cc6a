// Package rollout_test runs rollouts on a real server, with a fake clock: the scenarios in
// testdata, and a seeded simulation.
package rollout_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/upload"
	"github.com/berth-io/berth/storage/memory"
)

// provider is that of every cluster here.
const provider = "default"

// berth is a server and its client. It must be made and used in a synctest bubble.
type berth struct {
	*client.Client
	t       *testing.T
	config  server.Config
	options []grpc.DialOption
	server  *server.Server
	file    string
}

func startBerth(t *testing.T, silentAfter time.Duration, options ...grpc.DialOption) *berth {
	store := memory.New()
	b := &berth{
		t: t, config: server.Config{Store: store, SilentAfter: silentAfter}, options: options,
		file: filepath.Join(t.TempDir(), "resources.yaml"),
	}
	b.start()
	t.Cleanup(func() {
		b.stop()
		assert.NoError(t, store.Close())
	})
	return b
}

func (b *berth) start() {
	started, err := server.New(b.t.Context(), b.config)
	require.NoError(b.t, err)
	dialer := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return started.DialContext(ctx, "") })
	b.Client, err = client.New(client.Config{Address: "passthrough:///berth", RetryFor: -1, DialOptions: append([]grpc.DialOption{dialer}, b.options...)})
	require.NoError(b.t, err)
	b.server = started
}

func (b *berth) stop() {
	assert.NoError(b.t, b.Close())
	assert.NoError(b.t, b.server.Close())
}

// restart replaces the server with another on the same store.
func (b *berth) restart(downFor time.Duration) {
	b.stop()
	time.Sleep(downFor)
	b.start()
}

// pass moves the clock on, and returns when the server has done all that was due.
func (b *berth) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// apply does what berth apply does with a file of these documents.
func (b *berth) apply(documents ...string) {
	b.t.Helper()
	require.NoError(b.t, os.WriteFile(b.file, []byte(strings.Join(documents, "\n---\n")), 0o600))
	resources, _, err := upload.Resources(b.file)
	require.NoError(b.t, err)
	_, err = b.Apply(b.t.Context(), &berthv1.ApplyRequest{Resources: resources})
	require.NoError(b.t, err)
}

// commitPlan commits whatever an app's plan is now, and returns the number of its release.
func (b *berth) commitPlan(app string, clustersOnly bool) (int32, error) {
	plan, err := b.PlanApp(b.t.Context(), &berthv1.PlanAppRequest{Name: app, ClustersOnly: clustersOnly})
	if err != nil {
		return 0, err
	}
	committed, err := b.CommitApp(b.t.Context(), &berthv1.CommitAppRequest{Name: app, PlanId: plan.GetPlanId(), ClustersOnly: clustersOnly})
	return committed.GetRelease(), err
}

// place is where a target is.
type place struct{ app, component, cluster string }

func (p place) String() string { return fmt.Sprintf("%s/%s on %s", p.app, p.component, p.cluster) }

func placeOf(t *berthv1.Target) place {
	return place{t.GetApp(), t.GetComponent(), t.GetCluster().GetName()}
}

func (b *berth) targets() []*berthv1.Target {
	all, err := b.AllTargets(b.t.Context(), &berthv1.ListTargetsRequest{})
	require.NoError(b.t, err)
	return all.Targets
}

func (b *berth) status(app string) *berthv1.GetAppStatusResponse {
	status, err := b.GetAppStatus(b.t.Context(), &berthv1.GetAppStatusRequest{Name: app})
	require.NoError(b.t, err)
	return status
}

// configSet returns a config set whose one file holds a version, for versionOf to read.
func configSet(name, version string) string {
	return fmt.Sprintf("{kind: ConfigSet, name: %s, files: [{name: app.yaml, base: {text: 'version: %s'}}]}", name, version)
}

func versionOf(t *berthv1.Target) string {
	if len(t.GetFiles()) == 0 {
		return ""
	}
	return strings.TrimSpace(strings.TrimPrefix(t.GetFiles()[0].GetFile().GetText(), "version: "))
}
