//go:build unix

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/internal/simagent"
	"github.com/berth-io/berth/test/internal/berthproc"
)

const stagedApp = `
kind: App
name: shop
components:
  - {name: web, intent: everywhere, configSets: [web]}
rollout:
  stages:
    - {name: canary, selector: ring=0, soak: 1s}
    - {name: europe, selector: ring=1, maxParallel: 25%%, approve: true}
    - {name: rest, maxParallel: 25}
---
{kind: Intent, name: everywhere, allOf: [{selector: "*"}]}
---
{kind: ConfigSet, name: web, files: [{name: web.yaml, base: {text: "version: %d"}}]}
`

// These follow from stagedApp, by ring.
var (
	ringSizes       = []int{10, 40, 150}
	ringMaxParallel = []int{10, 10, 25}
)

func TestRolloutWhileReplicasAreKilled(t *testing.T) {
	t.Parallel()
	storage := etcdURL(etcdtest.Start(t))
	replicas := []*berthproc.Server{berthproc.Start(t, "--storage", storage), berthproc.Start(t, "--storage", storage)}
	api := berthproc.Dial(t, client.Config{Address: replicas[0].GRPC + "," + replicas[1].GRPC, RetryFor: berthproc.Patience})

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	fleet := &stagedFleet{t: t, served: map[string][]string{}}
	var clusters strings.Builder
	var agents []*simagent.Agent
	for ring, size := range ringSizes {
		for i := range size {
			name := fmt.Sprintf("ring%d-%d", ring, i)
			fmt.Fprintf(&clusters, "---\n{kind: Cluster, name: %s, labels: {ring: %d}}\n", name, ring)
			agents = append(agents, &simagent.Agent{
				Cluster: "default/" + name, Heartbeat: 10 * time.Second,
				Outcome: func(target *berthv1.Target) simagent.Outcome { return fleet.apply(ring, target) },
			})
		}
	}
	commit := func(version int) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(fmt.Sprintf(stagedApp, version)+clusters.String()), 0o600))
		berthproc.Run(t, dir, "apply", "shop.yaml", "--server", replicas[0].GRPC)
		berthproc.Run(t, dir, "commit", "app", "shop", "--server", replicas[0].GRPC)
	}
	progress := func() *berthv1.GetAppStatusResponse {
		status, err := api.GetAppStatus(ctx, &berthv1.GetAppStatusRequest{Name: "shop", PageSize: 1})
		require.NoError(t, err)
		require.NotEqual(t, "failed", status.GetRollout().GetState(), status.GetRollout().GetReason())
		if status.GetRollout().GetState() == "awaiting_approval" {
			fleet.approve()
			_, err = api.ApproveRollout(ctx, &berthv1.ApproveRolloutRequest{Name: "shop", Release: status.GetRelease(), Stage: "europe"})
			require.NoError(t, err)
		}
		return status
	}
	isComplete := func() bool { return progress().GetRollout().GetState() == "complete" }

	commit(1)
	for _, agent := range agents {
		running.Go(func() { assert.NoError(t, agent.Run(ctx, api, 100*time.Millisecond)) })
	}
	berthproc.Await(t, "the first release is complete", isComplete)

	fleet.begin()
	commit(2)
	for kill, healthy := range []int32{0, 10, 20, 40, 75, 125} {
		berthproc.Await(t, fmt.Sprint(healthy, " clusters are healthy"), func() bool { return progress().GetSummary().GetHealthy() >= healthy })
		replicas[kill%2].Kill()
		replicas[kill%2].Start()
	}
	berthproc.Await(t, "the second release is complete", isComplete)

	for _, replica := range replicas {
		status, err := replica.Client(berthproc.Patience).GetAppStatus(ctx, &berthv1.GetAppStatusRequest{Name: "shop"})
		require.NoError(t, err)
		assert.Equal(t, int32(2), status.GetRelease())
		assert.Equal(t, int32(len(agents)), status.GetSummary().GetHealthy())
	}
	stop()
	running.Wait()
	require.Len(t, fleet.served, len(agents))
	for cluster, versions := range fleet.served {
		assert.Equal(t, []string{"version: 1", "version: 2"}, versions, "what %s was served", cluster)
	}
}

// stagedFleet checks, as each agent is served, that its turn has come.
type stagedFleet struct {
	t  *testing.T
	mu sync.Mutex
	// healthyAt has, by ring, the earliest that each agent which was served can report the release healthy.
	healthyAt [3][]time.Time
	approved  bool
	served    map[string][]string
}

func (f *stagedFleet) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.healthyAt, f.approved = [3][]time.Time{}, false
}

func (f *stagedFleet) approve() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.approved = true
}

func (f *stagedFleet) apply(ring int, target *berthv1.Target) simagent.Outcome {
	const applying = 300 * time.Millisecond
	f.mu.Lock()
	defer f.mu.Unlock()
	name, now := target.GetCluster().GetName(), time.Now()
	f.served[name] = append(f.served[name], strings.TrimSpace(target.GetFiles()[0].GetFile().GetText()))
	f.healthyAt[ring] = append(f.healthyAt[ring], now.Add(applying))
	healthyBy := func(ring int, by time.Time) (n int) {
		for _, at := range f.healthyAt[ring] {
			if !at.After(by) {
				n++
			}
		}
		return n
	}
	assert.LessOrEqual(f.t, len(f.healthyAt[ring])-healthyBy(ring, now), ringMaxParallel[ring], "the clusters that change with %s", name)
	if ring > 0 {
		assert.True(f.t, f.approved, "%s is served before the approval", name)
		assert.Equal(f.t, ringSizes[0], healthyBy(0, now.Add(-time.Second)), "the canaries that have soaked when %s is served", name)
		assert.Equal(f.t, ringSizes[ring-1], healthyBy(ring-1, now), "the healthy clusters of the stage before %s", name)
	}
	return simagent.Outcome{Applying: applying}
}
