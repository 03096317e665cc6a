package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
)

const (
	pickedWeb  = "{name: web, intent: first, failover: {after: 5m}}"
	dividedWeb = "{name: web, intent: eu, replicas: 6, instances: divide, failover: {after: 5m}}"
	// longEnough covers falling silent, failover.after, and the successor's becoming healthy.
	longEnough = 10 * time.Minute
)

func TestFailover(t *testing.T) {
	for name, c := range map[string]struct {
		resources, components, lost []string
		before, during, after       string
		stranded                    bool
	}{
		"the next choice takes over, and a pick does not move back": {
			components: []string{pickedWeb}, lost: []string{"a"}, before: "web@a:1", during: "web@b:1", after: "web@b:1",
		},
		"a silent cluster is no successor": {
			components: []string{pickedWeb}, lost: []string{"a", "b"}, before: "web@a:1", during: "web@c:1", after: "web@c:1",
		},
		"the others divide, and a required cluster gets its share again": {
			components: []string{dividedWeb}, lost: []string{"a"},
			before: "web@a:2 web@b:2 web@c:2", during: "web@b:3 web@c:3", after: "web@a:2 web@b:2 web@c:2",
		},
		"so does one that is required by name": {
			resources:  []string{"{kind: Intent, name: eu, allOf: [{cluster: a}, {cluster: b}]}"},
			components: []string{dividedWeb}, lost: []string{"a"}, before: "web@a:3 web@b:3", during: "web@b:6", after: "web@a:3 web@b:3",
		},
		"a divided pick is replaced": {
			resources:  []string{"{kind: Intent, name: eu, pick: 2, anyOf: [{cluster: a}, {cluster: b}, {cluster: c}]}"},
			components: []string{dividedWeb}, lost: []string{"a"}, before: "web@a:3 web@b:3", during: "web@b:3 web@c:3", after: "web@b:3 web@c:3",
		},
		"each component has its own wait, or none": {
			components: []string{pickedWeb, "{name: slow, intent: first, failover: {after: 1h}}", "{name: still, intent: first}"}, lost: []string{"a"},
			before: "slow@a:1 still@a:1 web@a:1", during: "slow@a:1 still@a:1 web@b:1", after: "slow@a:1 still@a:1 web@b:1",
		},
		"the only choice stays": {
			resources:  []string{"{kind: Intent, name: first, anyOf: [{cluster: a}]}"},
			components: []string{pickedWeb}, lost: []string{"a"}, before: "web@a:1", during: "web@a:1", after: "web@a:1", stranded: true,
		},
		"a required duplicate stays": {
			components: []string{"{name: web, intent: eu, failover: {after: 5m}}"}, lost: []string{"a"},
			before: "web@a:1 web@b:1 web@c:1", during: "web@a:1 web@b:1 web@c:1", after: "web@a:1 web@b:1 web@c:1", stranded: true,
		},
		"a successor without room is passed over": {
			resources:  []string{"{kind: Cluster, provider: p, name: b, capacity: {cpu: 1}}"},
			components: []string{"{name: web, intent: first, requests: {cpu: 2}, failover: {after: 5m}}"}, lost: []string{"a"},
			before: "web@a:1", during: "web@c:1", after: "web@c:1",
		},
		"what the others have no room for stays": {
			resources: []string{
				"{kind: Cluster, provider: p, name: b, labels: {region: eu}, capacity: {cpu: 3}}",
				"{kind: Cluster, provider: p, name: c, labels: {region: eu}, capacity: {cpu: 2}}",
			},
			components: []string{"{name: web, intent: eu, replicas: 6, instances: divide, requests: {cpu: 1}, failover: {after: 5m}}"}, lost: []string{"a"},
			before: "web@a:2 web@b:2 web@c:2", during: "web@a:1 web@b:3 web@c:2", after: "web@a:2 web@b:2 web@c:2", stranded: true,
		},
		"a successor that cannot be rendered for is passed over": {
			resources: []string{
				"{kind: Cluster, provider: p, name: b}",
				"{kind: ConfigSet, name: s, files: [{name: s.yaml, interpolate: true, base: {text: 'size: ${cluster.vars.size}'}}]}",
			},
			components: []string{"{name: web, intent: first, configSets: [s], failover: {after: 5m}}"}, lost: []string{"a"},
			before: "web@a:1", during: "web@c:1", after: "web@c:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			runOutage(t, 2, func(o *outage) {
				for _, resource := range c.resources {
					o.apply(resource)
				}
				o.deploy(c.components...)
				o.cut(c.lost...)
				o.pass(6 * time.Minute)
				assert.Equal(o, c.before, o.served(), "before failover.after")
				o.pass(longEnough)
				assert.Equal(o, c.during, o.served())
				assert.Empty(o, o.plan().GetGroups(), "a plan should agree with the failover")
				if c.stranded {
					assert.Contains(o, o.status("a"), "it stays, since no other cluster can take over")
					assert.Len(o, o.events("failover.stranded"), 1)
				} else {
					assert.Empty(o, o.events("failover.stranded"))
				}
				o.cut()
				o.pass(3 * time.Minute)
				assert.Equal(o, c.after, o.served(), "after the return")
				assert.Empty(o, o.plan().GetGroups(), "after the return")
			})
		})
	}
}

func TestNothingPendingGoesWithAFailover(t *testing.T) {
	runOutage(t, 1, func(o *outage) {
		const set = "{kind: ConfigSet, name: s, files: [{name: s.yaml, interpolate: true, base: {text: 'size: ${cluster.vars.size}"
		o.apply(set + "'}}]}")
		o.deploy("{name: web, intent: eu, replicas: 6, instances: divide, configSets: [s], failover: {after: 5m}}", "{name: log, intent: eu, configSets: [s]}")
		o.apply(set+"-edited'}}]}",
			"{kind: Cluster, provider: p, name: b, labels: {region: moved}, weight: 9, vars: {size: large}}",
			"{kind: Cluster, provider: p, name: c, labels: {region: eu}, state: draining, vars: {size: large}}",
			"{kind: Cluster, provider: p, name: d, labels: {region: eu}, vars: {size: large}}")
		for _, step := range []struct {
			lost   []string
			served string
		}{
			{[]string{"a"}, "log@a:1 log@b:1 log@c:1 web@b:4 web@c:2"},
			{nil, "log@a:1 log@b:1 log@c:1 web@a:2 web@b:2 web@c:2"},
		} {
			o.cut(step.lost...)
			o.pass(longEnough)
			assert.Equal(o, step.served, o.served())
			for _, target := range o.targets() {
				assert.Equal(o, "size: small\n", target.GetFiles()[0].GetFile().GetText(), "%s on %s", target.GetComponent(), target.GetCluster())
			}
		}
		assert.Len(o, o.events("app.committed"), 1)
		placed := o.events("app.placed")
		require.Len(o, placed, 2)
		assert.Contains(o, placed[0], "because p/a fell silent")
		assert.Contains(o, placed[1], "because p/a returned")
	})
}

func TestAStrandedTargetMovesOnceAClusterCanTakeIt(t *testing.T) {
	runOutage(t, 1, func(o *outage) {
		o.apply("{kind: Intent, name: first, anyOf: [{cluster: a}, {selector: spare}]}")
		o.deploy(pickedWeb)
		o.cut("a")
		o.pass(4 * time.Minute)
		assert.Contains(o, o.status("a"), "it fails over once the cluster has been silent for 5m")
		o.pass(longEnough)
		assert.Equal(o, "web@a:1", o.served())
		o.apply("{kind: Cluster, provider: p, name: f, labels: {spare: 'yes'}}")
		o.pass(2 * time.Minute)
		assert.Equal(o, "web@f:1", o.served())
	})
}

func TestAFailoverDoesNotWaitForARollout(t *testing.T) {
	runOutage(t, 1, func(o *outage) {
		o.deploy(pickedWeb)
		o.apply("{kind: App, name: shop, rollout: {stages: [{name: all, approve: true}]}, components: [{name: web, intent: first, replicas: 2, failover: {after: 5m}}]}")
		o.commit()
		o.cut("a")
		o.pass(longEnough)
		assert.Equal(o, "web@b:1", o.served(), "the successor should get the release that its stage has reached")
		_, err := o.rollouts().ApproveRollout(o.Context(), &berthv1.ApproveRolloutRequest{Name: "shop"})
		require.NoError(o, err)
		o.pass(time.Minute)
		assert.Equal(o, "web@b:2", o.served())
	})
}

func TestACommitKeepsOffALostCluster(t *testing.T) {
	runOutage(t, 1, func(o *outage) {
		o.deploy(dividedWeb)
		o.cut("a")
		o.pass(longEnough)
		o.deploy("{name: web, intent: eu, replicas: 12, instances: divide, failover: {after: 5m}}", "{name: new, intent: first, failover: {after: 5m}}")
		assert.Equal(o, "new@b:1 web@b:6 web@c:6", o.served())
		o.cut()
		o.pass(3 * time.Minute)
		assert.Equal(o, "new@b:1 web@a:4 web@b:4 web@c:4", o.served())
	})
}

func TestAnExclusiveComponentWaitsForAPerson(t *testing.T) {
	for name, decide := range map[string]func(*outage){
		"confirmed down": func(o *outage) { require.NoError(o, o.confirmDown("a")) },
		"deleted":        func(o *outage) { o.deleteCluster("a") },
	} {
		t.Run(name, func(t *testing.T) {
			runOutage(t, 1, func(o *outage) {
				o.deploy("{name: db, intent: first, exclusive: true, failover: {after: 5m}}")
				o.cut("a")
				o.pass(longEnough)
				assert.Equal(o, "db@a:1", o.served())
				assert.Contains(o, o.status("a"), "`berth cluster confirm-down p/a`")
				assert.Empty(o, o.plan().GetGroups())
				decide(o)
				o.pass(time.Minute)
				assert.Equal(o, "db@b:1", o.served())
			})
		})
	}
}

func TestTheBrakeHoldsFailovers(t *testing.T) {
	held := func(o *outage) {
		o.deploy(pickedWeb)
		o.cut("a", "e", "f")
		o.pass(2 * longEnough)
		assert.Equal(o, "web@a:1", o.served())
		assert.Empty(o, o.plan().GetGroups())
		assert.Contains(o, o.status("a"), "failovers are held")
		assert.Equal(o, []string{"3 of the 6 reporting clusters are silent, so the fault may be on Berth's side; nothing fails over"}, o.events("failover.held"))
	}
	t.Run("until few are silent", func(t *testing.T) {
		runOutage(t, 2, func(o *outage) {
			held(o)
			o.cut("a", "e")
			o.pass(4 * time.Minute)
			assert.Equal(o, "web@b:1", o.served())
			assert.Len(o, o.events("failover.resumed"), 1)
		})
	})
	t.Run("while the agents come back one by one", func(t *testing.T) {
		runOutage(t, 1, func(o *outage) {
			held(o)
			o.cut("a")
			o.pass(time.Minute)
			o.cut()
			o.pass(longEnough)
			assert.Equal(o, "web@a:1", o.served())
		})
	})
	t.Run("but not from a cluster that is confirmed down", func(t *testing.T) {
		runOutage(t, 1, func(o *outage) {
			held(o)
			require.NoError(o, o.confirmDown("a"))
			o.pass(90 * time.Second)
			assert.Equal(o, "web@b:1", o.served())
			assert.Empty(o, o.events("failover.resumed"))
		})
	})
	t.Run("but not for one cluster of two", func(t *testing.T) {
		runOutage(t, 1, func(o *outage) {
			o.cut("c", "d", "e", "f")
			o.deploy(pickedWeb)
			o.cut("a", "c", "d", "e", "f")
			o.pass(longEnough)
			assert.Equal(o, "web@b:1", o.served())
		})
	})
}

func TestLosePreviewsAFailover(t *testing.T) {
	runOutage(t, 1, func(o *outage) {
		o.apply("{kind: Intent, name: first, anyOf: [{cluster: a}, {cluster: b}, {cluster: d}]}")
		o.deploy(pickedWeb, "{name: db, intent: first, exclusive: true, failover: {after: 5m}}", "{name: log, intent: first}")
		fleet, err := o.planner().PlanFleet(o.Context(), &berthv1.PlanFleetRequest{Lose: "region=eu", IncludeTargets: true})
		require.NoError(o, err)
		require.Len(o, fleet.GetApps(), 1)
		var steps, warnings []string
		for _, step := range fleet.GetApps()[0].GetTargets() {
			steps = append(steps, step.GetAction()+" "+step.GetTarget().GetComponent()+"@"+step.GetTarget().GetCluster().GetName())
		}
		for _, warning := range fleet.GetWarnings() {
			warnings = append(warnings, warning.GetMessage())
		}
		assert.Equal(o, []string{"remove db@a", "create db@d", "unchanged log@a", "remove web@a", "create web@d"}, steps)
		assert.Equal(o, []string{
			"3 of the 6 reporting clusters would be silent, so nothing would move until they are confirmed down",
			`component "db" of app "shop" is exclusive, and would leave p/a only after a person's confirm-down`,
			`component "log" of app "shop" has no failover, and would stay on p/a`,
		}, warnings)
		o.pass(time.Minute)
		assert.Equal(o, "db@a:1 log@a:1 web@a:1", o.served())

		_, err = o.planner().PlanApp(o.Context(), &berthv1.PlanAppRequest{Name: "shop", Lose: "region=mars"})
		berthtest.WantError(o, err, codes.InvalidArgument, "INVALID_REQUEST", `no cluster matches "region=mars"`)
	})
}
