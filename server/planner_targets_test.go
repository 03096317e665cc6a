package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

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
	if first := answered(watch.Recv())(s.t); first.GetRevision() != after || len(first.GetTargets()) > 0 {
		s.t.Fatalf("the watch opened with %v", first)
	}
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
	if got := answered(live.Recv())(t); len(got.GetRemoved()) != 1 || len(got.GetTargets()) != 0 || got.GetRevision() < drained {
		t.Errorf("dublin's watch got %v, want only its removal", got)
	}
	got := answered(s.watchTargets("", listed).Recv())(t)
	if len(got.GetRemoved()) != 1 || got.GetRemoved()[0].GetCluster().GetName() != "dublin" ||
		!strings.Contains(got.GetTargets()[0].GetFiles()[0].GetFile().GetText(), "ca.cdn") {
		t.Errorf("the resumed watch got %v", got)
	}

	s.setState("aws", "dublin", "ready")
	s.commit()
	if got := answered(live.Recv())(t); len(got.GetRemoved()) != 0 || len(got.GetTargets()) != 1 {
		t.Errorf("dublin's watch got %v, want its target back", got)
	}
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
	if len(plan.GetTargets()) != clusters+2 || committed.GetSummary().GetCreate() != clusters+2 {
		t.Fatalf("planned %d targets and committed %v", len(plan.GetTargets()), committed)
	}

	other, otherAPI := replica()
	const want = `{"cdn":"r9000.cdn.shop.example","file":4,"site":"edge9000"}`
	if got := other.targets("fleet/edge9000").GetTargets()[0].GetFiles()[files-1].GetFile().GetText(); got != want {
		t.Errorf("another replica has %q, want %q", got, want)
	}
	again := answered(otherAPI.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "shop"}))(t)
	if again.GetPlanId() != plan.GetPlanId() || again.GetSummary().GetUnchanged() != clusters+2 {
		t.Errorf("another replica plans %s: %v", again.GetPlanId(), again.GetSummary())
	}
	watched := 0
	for watch, more := other.watchTargets("", 0), true; more; {
		part := answered(watch.Recv())(t)
		watched, more = watched+len(part.GetTargets()), part.GetMore()
	}
	if watched != clusters+2 {
		t.Errorf("a watch with gRPC's default limits got %d targets", watched)
	}
}
