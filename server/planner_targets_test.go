package server_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/etcd"
)

func (s *shop) watchTargets(cluster string, after int64) grpc.ServerStreamingClient[berthv1.WatchTargetsResponse] {
	s.t.Helper()
	watch := answered(s.Planner.WatchTargets(s.t.Context(), &berthv1.WatchTargetsRequest{Cluster: cluster, AfterRevision: &after}))(s.t)
	first := answered(watch.Recv())(s.t)
	require.Equal(s.t, after, first.GetRevision())
	require.Empty(s.t, first.GetTargets())
	return watch
}

func TestAWatchOfTargetsResumesWithNothingMissed(t *testing.T) {
	s := committedShop(t, server.Config{})
	listed := s.targets("").GetRevision()
	live := s.watchTargets("aws/dublin", listed)

	s.apply(shopEdge("aws", "virginia", "ca", 2))
	s.commit()
	s.setState("aws", "dublin", "draining")
	drained := s.commit().GetRevision()
	got := answered(live.Recv())(t)
	require.Len(t, got.GetRemoved(), 1)
	assert.Empty(t, got.GetTargets())
	assert.GreaterOrEqual(t, got.GetRevision(), drained)
	got = answered(s.watchTargets("", listed).Recv())(t)
	require.Len(t, got.GetRemoved(), 1)
	assert.Equal(t, "dublin", got.GetRemoved()[0].GetCluster().GetName())
	assert.Contains(t, got.GetTargets()[0].GetFiles()[0].GetFile().GetText(), "ca.cdn")

	s.setState("aws", "dublin", "ready")
	s.commit()
	got = answered(live.Recv())(t)
	assert.Empty(t, got.GetRemoved())
	assert.Len(t, got.GetTargets(), 1)
}

func TestAWatchThatCouldMissARemovalIsRefused(t *testing.T) {
	s := committedShop(t, server.Config{EventRetention: 2})
	listed := s.targets("").GetRevision()
	s.setState("aws", "dublin", "draining")
	removed := s.commit().GetRevision()
	for count := range int32(3) {
		s.scaleWeb(5 + count)
		s.commit()
	}
	_, err := answered(s.Planner.WatchTargets(t.Context(), &berthv1.WatchTargetsRequest{AfterRevision: &listed}))(t).Recv()
	berthtest.WantError(t, err, codes.OutOfRange, "REVISION_TOO_OLD", "list again")
	s.watchTargets("", removed)
}

func TestAnAppOnTenThousandClustersCommitsOnEtcd(t *testing.T) {
	const clusters, files = 10_000, 5
	endpoints := etcdtest.Start(t).Endpoints()
	replica := func() (*shop, *client.Client) {
		store := answered(etcd.Open(t.Context(), etcd.Config{Endpoints: endpoints}))(t)
		t.Cleanup(func() { _ = store.Close() })
		s := newShop(t, server.Config{Store: store})
		return s, s.client()
	}
	s, api := replica()
	s.apply(s.resources...)
	var fleet []*berthv1.Resource
	for i := range clusters - 3 {
		fleet = append(fleet, shopEdge("fleet", "edge"+strconv.Itoa(i), "r"+strconv.Itoa(i), 1))
	}
	web := &berthv1.ConfigSet{Name: "web"}
	for i := range files {
		text := fmt.Sprintf(`{"file": %d, "site": "${cluster.name}", "cdn": "${cluster.vars.cdn}"}`, i)
		base := &berthv1.File{Name: fmt.Sprintf("f%d.json", i), Content: &berthv1.File_Text{Text: text}}
		web.Files = append(web.Files, &berthv1.ConfigFile{Name: base.GetName(), Base: base, Interpolate: true})
	}
	s.apply(append(fleet, &berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: web}})...)
	s.scaleWeb(100)

	plan := answered(api.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "shop"}))(t)
	committed := answered(api.CommitApp(t.Context(), &berthv1.CommitAppRequest{Name: "shop", PlanId: plan.GetPlanId()}))(t)
	require.Len(t, plan.GetTargets(), clusters+2)
	require.Equal(t, int32(clusters+2), committed.GetSummary().GetCreate())

	other, otherAPI := replica()
	const want = `{"cdn":"r9000.cdn.shop.example","file":4,"site":"edge9000"}`
	assert.Equal(t, want, other.targets("fleet/edge9000").GetTargets()[0].GetFiles()[files-1].GetFile().GetText())
	again := answered(otherAPI.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "shop"}))(t)
	assert.Equal(t, plan.GetPlanId(), again.GetPlanId())
	assert.Equal(t, int32(clusters+2), again.GetSummary().GetUnchanged())
	watched := 0
	for watch, more := other.watchTargets("", 0), true; more; {
		part := answered(watch.Recv())(t)
		watched, more = watched+len(part.GetTargets()), part.GetMore()
	}
	assert.Equal(t, clusters+2, watched)
}
