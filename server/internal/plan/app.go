package plan

import (
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
)

// The reasons for which this package refuses.
const (
	ReasonInvalidApp  problem.Reason = "INVALID_APP"
	ReasonCannotPlan  problem.Reason = "CANNOT_PLAN"
	ReasonStalePlan   problem.Reason = "STALE_PLAN"
	ReasonRemovesMore problem.Reason = "TOO_MANY_REMOVED"
)

// App ties a deployment's nodes to the intents that place them and the config sets
// that configure them.
type App struct {
	Name       string
	Deployment string
	Components []Component
}

// Component is one node's whole stack.
type Component struct {
	Node       string
	Intent     string
	Sharing    Sharing
	ConfigSets []string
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
	if a.Deployment == "" {
		fault("needs a deployment")
	}
	if len(a.Components) == 0 {
		fault("needs at least one component")
	}
	nodes := map[string]bool{}
	for i, c := range a.Components {
		if c.Node == "" || c.Intent == "" {
			fault("needs a node and an intent in components[%d]", i)
		} else if nodes[c.Node] {
			fault("has two components for node %q", c.Node)
		}
		nodes[c.Node] = true
		if c.Sharing != Duplicate && c.Sharing != Divide {
			fault("has instances %q in components[%d]; write %s or %s", c.Sharing, i, Duplicate, Divide)
		}
		if sets := slices.Sorted(slices.Values(c.ConfigSets)); len(slices.Compact(sets)) < len(c.ConfigSets) {
			fault("lists a config set twice in components[%d]", i)
		}
	}
	return problems.Err(ReasonInvalidApp)
}
