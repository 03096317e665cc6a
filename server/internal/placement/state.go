package placement

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// State says whether a cluster takes work.
type State uint8

// The states. Their numbers are stored.
const (
	Ready    State = iota
	Cordoned       // keeps what it has, and gets nothing new
	Draining       // gets nothing, and loses what it has
)

var stateNames = []string{Ready: "ready", Cordoned: "cordoned", Draining: "draining"}

func (s State) String() string { return stateNames[s] }

// ParseState reads a state's name in any letter case. No text means Ready.
func ParseState(text string) (State, error) {
	if text == "" {
		return Ready, nil
	}
	if i := slices.Index(stateNames, strings.ToLower(text)); i >= 0 {
		return State(i), nil
	}
	return Ready, problem.New(problem.Invalid, ReasonInvalidCluster, "the state must be ready, cordoned or draining, not %s%s",
		excerpt(text), problem.DidYouMean(text, slices.Values(stateNames)))
}

// StateSource says who gave a cluster its state.
type StateSource uint8

// The sources of a state.
const (
	StateFromPerson StateSource = iota // a command, or a state written in a file or a request
	StateFromTaints                    // an object of another tool, which also says when it is ready again
	StateOmitted                       // nobody: the file has no state for the cluster
)

// WithState returns a copy of c in a state that a person sets.
func (c *Cluster) WithState(s State) *Cluster { return c.withStates(s, s) }

// Replacing returns c as it is to be stored in the place of another cluster, or of nil. An
// omitted state, capacity or Kubernetes version keeps the stored one.
// Taints never lift a cordon or a drain that a person set.
func (c *Cluster) Replacing(stored *Cluster) *Cluster {
	if stored == nil {
		stored = &Cluster{}
	}
	if c.KubeVersion == "" && stored.KubeVersion != "" {
		c = new(*c)
		c.KubeVersion = stored.KubeVersion
	}
	if c.Capacity == nil && stored.Capacity != nil {
		c = new(*c)
		c.Capacity = stored.Capacity
	}
	switch c.StateSource {
	case StateOmitted:
		return c.withStates(stored.State, stored.manualState())
	case StateFromTaints:
		return c.withStates(max(c.State, stored.manualState()), stored.manualState())
	default:
		return c
	}
}

func (c *Cluster) manualState() State {
	if c.StateSource == StateFromTaints {
		return c.ManualState
	}
	return c.State
}

func (c *Cluster) withStates(state, manual State) *Cluster {
	changed := *c
	changed.State, changed.StateSource, changed.ManualState = state, StateFromPerson, Ready
	if state != manual {
		changed.StateSource, changed.ManualState = StateFromTaints, manual
	}
	return &changed
}
