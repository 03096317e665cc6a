package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/upload"
)

// sizedFleet is a server with the clusters a, b and so on, each with so many cpus.
type sizedFleet struct{ *shop }

func newSizedFleet(t *testing.T, cpus ...int) sizedFleet {
	f := sizedFleet{&shop{Server: berthtest.Start(t, server.Config{}), t: t}}
	var inOrder []string
	for i, cpu := range cpus {
		name := string(rune('a' + i))
		f.size(name, cpu)
		inOrder = append(inOrder, "{cluster: "+name+"}")
	}
	f.write("{kind: Intent, name: all, allOf: [{selector: '*'}]}")
	f.write("{kind: Intent, name: only-a, allOf: [{cluster: a}]}")
	f.write("{kind: Intent, name: first, anyOf: [%s]}", strings.Join(inOrder, ", "))
	return f
}

func (f sizedFleet) write(format string, args ...any) {
	f.t.Helper()
	f.apply(resourcesIn(f.t, berthtest.WriteFile(f.t, "r.yaml", fmt.Sprintf(format, args...)))...)
}

func (f sizedFleet) size(cluster string, cpu int) {
	f.write("{kind: Cluster, name: %s, capacity: {cpu: %d}}", cluster, cpu)
}

// oneCPU is a component whose instances need a cpu each.
func oneCPU(name, intent, sharing string, replicas int) string {
	return fmt.Sprintf("{name: %s, intent: %s, instances: %s, replicas: %d, requests: {cpu: 1}}", name, intent, sharing, replicas)
}

func (f sizedFleet) app(name string, components ...string) {
	f.write("{kind: App, name: %s, components: [%s]}", name, strings.Join(components, ", "))
}

// ship commits an app, and returns its plan's warnings.
func (f sizedFleet) ship(name string) (warnings string) {
	f.t.Helper()
	plan := answered(f.Planner.PlanApp(f.t.Context(), &berthv1.PlanAppRequest{Name: name}))(f.t)
	answered(f.Planner.CommitApp(f.t.Context(), &berthv1.CommitAppRequest{Name: name, PlanId: plan.GetPlanId()}))(f.t)
	for _, w := range plan.GetWarnings() {
		warnings += w.GetMessage() + "\n"
	}
	return warnings
}

func (f sizedFleet) refuses(name string, texts ...string) {
	f.t.Helper()
	_, err := f.Planner.PlanApp(f.t.Context(), &berthv1.PlanAppRequest{Name: name})
	berthtest.WantError(f.t, err, codes.FailedPrecondition, "CANNOT_PLAN", texts...)
}

// used gives what each cluster uses of a resource, as "a=2 b=".
func (f sizedFleet) used(resource string) string {
	var parts []string
	for _, u := range answered(f.Inventory.ListClusters(f.t.Context(), &berthv1.ListClustersRequest{IncludeUsage: true}))(f.t).GetUsage() {
		parts = append(parts, u.GetCluster().GetName()+"="+u.GetUsed()[resource])
	}
	return strings.Join(parts, " ")
}

func TestAPickPassesOverClustersWithoutRoom(t *testing.T) {
	f := newSizedFleet(t, 4, 2, 8, 1)
	f.app("one", oneCPU("web", "first", "duplicate", 3))
	assert.Empty(t, f.ship("one"))
	f.app("two", oneCPU("web", "first", "duplicate", 3))
	assert.Equal(t, `component "web" passes over a cluster: cluster default/a has room for 1 of 3 instances (cpu: 3 needed, 1 of 4 free)
component "web" passes over a cluster: cluster default/b has room for 2 of 3 instances (cpu: 3 needed, 2 of 2 free)
`, f.ship("two"))
	assert.Equal(t, "a=3 b= c=3 d=", f.used("cpu"))

	f.app("three", oneCPU("web", "first", "duplicate", 6))
	f.refuses("three", "default/c has room for 5 of 6 instances (cpu: 6 needed, 5 of 8 free)")
	answered(f.Planner.DeleteApp(t.Context(), &berthv1.DeleteAppRequest{Name: "two"}))(t)
	f.ship("three")
	assert.Equal(t, "a=3 b= c=6 d=", f.used("cpu"))
}

func TestDivideHandsOnWhatDoesNotFit(t *testing.T) {
	f := newSizedFleet(t, 1, 4, 20)
	f.app("one", oneCPU("web", "all", "divide", 12))
	assert.Contains(t, f.ship("one"), "default/a has room for 1 of 4 instances")
	assert.Equal(t, "a=1 b=4 c=7", f.used("cpu"))
	f.app("one", oneCPU("web", "all", "divide", 28))
	f.refuses("one", "no cluster has room for 3 of its 28 instances (cpu 3 in all)")

	f.app("one", oneCPU("web", "first", "divide", 5))
	assert.Contains(t, f.ship("one"), "default/b has room for 4 of 5 instances")
	assert.Equal(t, "a= b= c=5", f.used("cpu"), "a pick that is too small gives way to one that is not")
}

func TestAFallingCapacityEvictsNothing(t *testing.T) {
	f := newSizedFleet(t, 10, 10)
	f.app("one", oneCPU("api", "first", "duplicate", 2), oneCPU("web", "all", "divide", 6))
	f.ship("one")
	f.size("a", 1)
	assert.False(t, answered(f.Planner.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "one"}))(t).GetPending())
	f.app("one", oneCPU("api", "first", "duplicate", 2), oneCPU("web", "all", "divide", 10))
	f.ship("one")
	assert.Equal(t, "a=5 b=7", f.used("cpu"))
}

func TestAnAppsComponentsShareTheRoom(t *testing.T) {
	f := newSizedFleet(t, 4, 4)
	f.app("one", oneCPU("api", "all", "divide", 4), oneCPU("web", "only-a", "duplicate", 3))
	f.ship("one")
	assert.Equal(t, "a=4 b=3", f.used("cpu"), "the component with a choice makes way")
	f.app("one", oneCPU("api", "all", "divide", 7), oneCPU("web", "only-a", "duplicate", 1))
	f.ship("one")
	assert.Equal(t, "a=4 b=4", f.used("cpu"), "what one gives up, another takes")
	f.app("one", oneCPU("api", "all", "divide", 7), oneCPU("web", "only-a", "duplicate", 2))
	f.refuses("one", "cpu: 2 needed, 1 of 4 free")
}

func TestAFleetPlanCountsTheAppsBefore(t *testing.T) {
	f := newSizedFleet(t, 4, 4)
	for _, name := range []string{"one", "two", "zzz"} {
		f.app(name, oneCPU("web", "first", "duplicate", 3))
	}
	plan := answered(f.Planner.PlanFleet(t.Context(), &berthv1.PlanFleetRequest{}))(t)
	require.Len(t, plan.GetApps(), 3)
	assert.Contains(t, plan.GetApps()[2].GetError(), "cpu: 3 needed, 1 of 4 free")
	_, err := f.Planner.CommitFleet(t.Context(), &berthv1.CommitFleetRequest{PlanId: plan.GetPlanId()})
	berthtest.WantError(t, err, codes.FailedPrecondition, "CANNOT_PLAN", "zzz")
	assert.Equal(t, "a= b=", f.used("cpu"))
	answered(f.Planner.CommitFleet(t.Context(), &berthv1.CommitFleetRequest{PlanId: plan.GetPlanId(), SkipBroken: true}))(t)
	assert.Equal(t, "a=3 b=3", f.used("cpu"))
}

func TestARollbackNeedsRoomToo(t *testing.T) {
	f := newSizedFleet(t, 4, 4)
	for _, replicas := range []int{4, 1} {
		f.app("one", oneCPU("web", "first", "duplicate", replicas))
		f.ship("one")
	}
	f.app("two", oneCPU("web", "only-a", "duplicate", 2))
	f.ship("two")
	answered(f.Planner.RollbackApp(t.Context(), &berthv1.RollbackAppRequest{Name: "one"}))(t)
	assert.Equal(t, "a=2 b=4", f.used("cpu"))
}

func TestFollowersTakeTurnsAtTheRoomThatIsLeft(t *testing.T) {
	f := newSizedFleet(t, 6, 4)
	for _, name := range []string{"one", "two"} {
		f.write("{kind: App, name: %s, follow: true, components: [%s]}", name, oneCPU("web", "first", "duplicate", 3))
		f.ship(name)
	}
	f.setState("", "a", "draining")
	berthtest.Eventually(t, "one app moves and the other waits", func() bool {
		events := answered(f.Events.ListEvents(t.Context(), &berthv1.ListEventsRequest{}))(t).GetEvents()
		return slices.ContainsFunc(events, func(e *berthv1.Event) bool { return e.GetType() == "app.waiting" })
	})
	assert.Equal(t, "a=3 b=3", f.used("cpu"))
	answered(f.Planner.DeleteApp(t.Context(), &berthv1.DeleteAppRequest{Name: "one"}))(t)
	berthtest.Eventually(t, "the freed room is taken", func() bool { return f.used("cpu") == "a= b=3" })
}

func TestRequestsFromTheTopologyAreFrozenWithTheRelease(t *testing.T) {
	f := newSizedFleet(t, 8, 8)
	const deployment = `kind: Deployment
name: d
template: |
  tosca_definitions_version: tosca_simple_yaml_1_3
  topology_template:
    node_templates:
      vm: {type: tosca.nodes.Compute, capabilities: {host: {properties: {num_cpus: %d, mem_size: %s}}}}
      bare: {type: tosca.nodes.Compute}
      web: {type: tosca.nodes.WebServer, requirements: [{host: vm}]}
`
	const app = "{kind: App, name: one, deployment: d, components: [{node: %s, intent: first, requests: topology}]}"
	f.write(deployment, 2, "4096 MB")
	f.write(app, "web")
	f.ship("one")
	assert.Equal(t, "a=4096M b=", f.used("memory"))

	f.write(deployment, 6, "1.5 gib")
	f.setState("", "a", "draining")
	id := answered(f.Planner.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "one", ClustersOnly: true}))(t).GetPlanId()
	answered(f.Planner.CommitApp(t.Context(), &berthv1.CommitAppRequest{Name: "one", ClustersOnly: true, PlanId: id}))(t)
	assert.Equal(t, "a= b=2", f.used("cpu"))
	f.ship("one")
	assert.Equal(t, "a= b=6, a= b=1536Mi", f.used("cpu")+", "+f.used("memory"))

	f.write(app, "bare")
	f.refuses("one", `neither node "bare" nor a host of it has num_cpus or mem_size`)
}

func TestCapacityAndRequestsOverREST(t *testing.T) {
	f := newSizedFleet(t, 1)
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"PUT", "/v1/clusters/default/a", `{"capacity": {"cpu": 0.5, "memory": "1Gi"}, "labels": ["bare"]}`, http.StatusOK, `"500m"`},
		{"PUT", "/v1/clusters/default/a", `{"weight": 2}`, http.StatusOK, `"1Gi"`},
		{"PATCH", "/v1/clusters/default/a", `{"capacity": {"memory": 274877906944}}`, http.StatusOK, `"274877906944"`},
		{"PUT", "/v1/clusters/default/a", `{"capacity": {"cpu": -1}}`, http.StatusBadRequest, "cpu must be a quantity"},
		{"PUT", "/v1/apps/x", `{"components": [{"name": "c", "intent": "all", "requests": {"cpu": 0.25}}]}`, http.StatusOK, `"250m"`},
		{"PUT", "/v1/apps/x", `{"components": [{"name": "c", "intent": "all", "requests": "topology"}]}`, http.StatusBadRequest, "is no node"},
		{"PUT", "/v1/apps/x", `{"components": [{"name": "c", "intent": "all", "requests": 2}]}`, http.StatusBadRequest, "requests must be a map"},
	} {
		status, body := f.REST(t, c.method, c.path, c.body)
		assert.Equal(t, c.status, status, body)
		assert.Contains(t, body, c.want)
	}
	stored := func() *berthv1.Cluster {
		return answered(f.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Name: "a"}))(t).GetCluster()
	}
	f.write("{kind: Cluster, name: a}")
	assert.NotNil(t, stored().GetCapacity(), "an apply that leaves it out keeps it")
	f.write("{kind: Cluster, name: a, capacity: {}}")
	assert.Nil(t, stored().GetCapacity())

	_, _, err := upload.Resources(berthtest.WriteFile(t, "r.yaml", "kind: App\nname: x\ncomponents:\n- {name: c, intent: all, requests: {memory: 1GB}}"))
	assert.ErrorContains(t, err, "r.yaml:4:37: in requests, memory must be a quantity")
}

func TestRoomThatARolloutGivesUpIsNotFreeAtOnce(t *testing.T) {
	f := newSizedFleet(t, 4)
	const app = "{kind: App, name: one, rollout: {stages: [{name: all}]}, components: [%s]}"
	f.app("one", oneCPU("web", "all", "duplicate", 4))
	f.ship("one")
	f.write(app, oneCPU("api", "all", "duplicate", 1)+", "+oneCPU("web", "all", "duplicate", 1))
	f.refuses("one", "cpu: 1 needed, 0 of 4 free")

	f.write(app, oneCPU("web", "all", "duplicate", 1))
	f.app("two", oneCPU("web", "all", "duplicate", 1))
	plan := answered(f.Planner.PlanFleet(t.Context(), &berthv1.PlanFleetRequest{}))(t)
	assert.Contains(t, plan.GetApps()[1].GetError(), "cpu: 1 needed, 0 of 4 free")
}
