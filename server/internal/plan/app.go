package plan

import (
	"slices"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/rollout"
)

// The reasons for which this package refuses.
const (
	ReasonInvalidApp  problem.Reason = "INVALID_APP"
	ReasonCannotPlan  problem.Reason = "CANNOT_PLAN"
	ReasonStalePlan   problem.Reason = "STALE_PLAN"
	ReasonRemovesMore problem.Reason = "TOO_MANY_REMOVED"
)

// App ties components to the intents that place them and the config sets that configure them.
type App struct {
	Name       string
	Deployment string // empty if no component is a node
	Components []Component
	// Follow places the current release again whenever the clusters change.
	Follow bool
	// Protect keeps the app from being deleted or pruned.
	Protect bool
	// Rollout is nil if a commit reaches all clusters at once.
	Rollout *rollout.Policy
}

// Component is a part of an app that is placed as a whole: one node's stack, or some replicas.
type Component struct {
	// Name is the node's, if it has one.
	Name       string
	Node       string
	Replicas   int // of a component that is no node
	Requests   quantity.Requests
	Intent     string
	Sharing    Sharing
	ConfigSets []string
	// DependsOn names the components that must be healthy before this one changes.
	DependsOn []string
	// Exclusive says that it must never run twice.
	Exclusive bool
	// Failover is how long a cluster may be silent before the component leaves it; nil for ever.
	Failover *time.Duration
}

// ChangesInSteps reports whether a cluster may go on being served a target after a commit has replaced it.
func (a *App) ChangesInSteps() bool {
	return a.Rollout != nil || slices.ContainsFunc(a.Components, func(c Component) bool {
		return len(c.DependsOn) > 0 || c.Exclusive || c.Failover != nil
	})
}

// Sharing says how a component's instances go to its clusters.
type Sharing string

// The ways of sharing.
const (
	Duplicate Sharing = "duplicate" // every instance on each cluster
	Divide    Sharing = "divide"    // each instance on one cluster, by weight
)

// Validate returns all that is wrong with the app by itself.
func (a *App) Validate() error {
	var problems problem.List
	fault := func(format string, args ...any) {
		problems.Add(problem.Pos{}, "app %q "+format, append([]any{a.Name}, args...)...)
	}
	if a.Deployment == "" && slices.ContainsFunc(a.Components, func(c Component) bool { return c.Node != "" }) {
		fault("needs a deployment")
	}
	if len(a.Components) == 0 {
		fault("needs at least one component")
	}
	names := map[string]bool{}
	for i, c := range a.Components {
		switch {
		case c.Name == "" || c.Intent == "":
			fault("needs a node and an intent in components[%d], or a name in place of the node", i)
		case names[c.Name] && c.Node != "":
			fault("has two components for node %q", c.Node)
		case names[c.Name]:
			fault("has two components named %q", c.Name)
		case c.Node != "" && c.Name != c.Node:
			fault("has both a name and a node in components[%d]; a node names its component", i)
		case c.Node != "" && c.Replicas != 0:
			fault("has replicas in components[%d], whose node has its own count; scale the node", i)
		case c.Node == "" && c.Requests.FromTopology:
			fault("takes its requests from the topology in components[%d], which is no node; write them out", i)
		case c.Replicas < 0:
			fault("has a negative number of replicas in components[%d]", i)
		}
		names[c.Name] = true
		if c.Sharing != Duplicate && c.Sharing != Divide {
			fault("has instances %q in components[%d]; write %s or %s", c.Sharing, i, Duplicate, Divide)
		}
		if sets := slices.Sorted(slices.Values(c.ConfigSets)); len(slices.Compact(sets)) < len(c.ConfigSets) {
			fault("lists a config set twice in components[%d]", i)
		}
	}
	for _, text := range a.rolloutProblems() {
		fault("%s", text)
	}
	return problems.Err(ReasonInvalidApp)
}
