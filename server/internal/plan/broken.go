package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/topology"
)

// Breakage is one fault that keeps files from being rendered, with all the clusters that have it.
type Breakage struct {
	Component string
	Problem   problem.Problem
	Clusters  []placement.ClusterID

	// context is what the first such error said before its problems.
	context string
}

type breakages struct {
	list     []*Breakage
	byFault  map[fault]*Breakage
	clusters map[placement.ClusterID]bool
}

// fault is equal for the same mistake on different clusters.
type fault struct {
	component, what string
	pos             problem.Pos
}

func (b *breakages) add(component string, cluster placement.ClusterID, err error) {
	if b.clusters == nil {
		b.byFault, b.clusters = map[fault]*Breakage{}, map[placement.ClusterID]bool{}
	}
	b.clusters[cluster] = true
	missing, _ := errors.AsType[*render.MissingReferencesError](err)
	for i, found := range problem.Of(err) {
		key := fault{component, found.Message, found.Pos}
		if missing != nil && i < len(missing.Missing) {
			key.what = missing.Missing[i].Written // Its message names the cluster.
		}
		known := b.byFault[key]
		if known == nil {
			known = &Breakage{Component: component, Problem: found, context: contextOf(err)}
			b.byFault[key], b.list = known, append(b.list, known)
		}
		known.Clusters = slices.Compact(append(known.Clusters, cluster))
	}
}

// Refusal returns the error of a plan with broken clusters, for a caller that will not leave
// them as they are. It is nil if there are none.
func (r *Result) Refusal() error {
	if len(r.Broken) == 0 {
		return nil
	}
	first := r.Broken[0]
	refusal := problem.New(problem.Precondition, ReasonCannotPlan, "%s",
		strings.TrimSpace(fmt.Sprintf("cannot plan component %q on cluster %s: %s", first.Component, first.Clusters[0], first.context)))
	for _, b := range r.Broken {
		// Further lines of a message are there to be copied, so nothing goes after them.
		sentence, _, _ := strings.Cut(b.Problem.Message, "\n")
		refusal.Problems.Add(b.Problem.Pos, "%s (on %s)%s", sentence, nameClusters(b.Clusters, 10), b.Problem.Message[len(sentence):])
	}
	return refusal
}

// CannotPlan says where err arose. The request was fine, so it is what is stored that must change.
func CannotPlan(what string, err error) error {
	refusal := problem.New(problem.Precondition, ReasonCannotPlan, "%s", strings.TrimSpace("cannot plan "+what+": "+contextOf(err)))
	refusal.Problems = problem.Of(err)
	return refusal
}

func contextOf(err error) string {
	if cause, ok := errors.AsType[*problem.Error](err); ok && len(cause.Problems) > 0 {
		return cause.Message
	}
	return ""
}

// aroundBroken changes a component's shares so that each broken cluster stays as it is,
// and whatever would have moved to one stays where it is.
func (p *planner) aroundBroken(c Component, ideal []share) []share {
	committed := p.Committed.Part(c.Name)
	var shares, refused []share
	for _, s := range ideal {
		if p.broken.clusters[s.cluster.ID] {
			refused = append(refused, s)
		} else {
			shares = append(shares, s)
		}
	}
	var broken, leaving []share
	for _, t := range committed.targets() {
		s := share{cluster: p.Inventory.Get(t.Cluster), instances: t.Instances, group: t.Group, asItIs: p.broken.clusters[t.Cluster]}
		if s.asItIs {
			broken = append(broken, s)
		} else if s.cluster != nil && !p.resolutions[c.Name].Has(t.Cluster) {
			leaving = append(leaving, s)
		}
	}
	if c.Sharing == Divide {
		shares = p.keepInstances(c, shares, leaving, broken, refused)
	} else {
		shares = append(shares, p.keepTargets(c, leaving, refused)...)
	}
	shares = append(shares, broken...)
	slices.SortFunc(shares, func(a, b share) int { return a.cluster.ID.Compare(b.cluster.ID) })
	return shares
}

// keepTargets returns a leaving cluster for each broken one that would have taken its place.
func (p *planner) keepTargets(c Component, leaving, refused []share) (kept []share) {
	for _, newcomer := range refused {
		// A cluster that the intent requires replaces none that is merely draining.
		i := slices.IndexFunc(leaving, func(s share) bool { return s.cluster.State != placement.Draining || s.group > 0 && newcomer.group > 0 })
		if i >= 0 && p.Committed.Part(c.Name).Target(newcomer.cluster.ID) == nil {
			leaving[i].instances = within(leaving[i].instances, p.Instances[c.Name].IDs)
			kept, leaving = append(kept, leaving[i]), slices.Delete(leaving, i, i+1)
		}
	}
	return kept
}

// keepInstances gives what broken clusters would have taken back to the clusters that have it,
// and what none has to the clusters that are ready.
func (p *planner) keepInstances(c Component, shares, leaving, broken, refused []share) []share {
	var stuck, homeless topology.IDs
	for _, s := range broken {
		stuck = stuck.Union(s.instances)
	}
	for _, s := range refused {
		homeless = homeless.Union(s.instances.Minus(stuck))
	}
	takeBack := func(s share) topology.IDs {
		had := p.Committed.Part(c.Name).Target(s.cluster.ID).instances().Intersect(homeless)
		homeless = homeless.Minus(had)
		return had
	}
	var ready []*placement.Cluster
	var at []int
	for i, s := range shares {
		if shares[i].instances = s.instances.Minus(stuck).Union(takeBack(s)); s.cluster.State == placement.Ready {
			ready, at = append(ready, s.cluster), append(at, i)
		}
	}
	for _, s := range leaving {
		if s.instances = takeBack(s); len(s.instances) > 0 {
			shares = append(shares, s)
		}
	}
	most := p.room.bound(ready, map[int]int{}, func(i int) int { return shares[at[i]].instances.Len() })
	counts, _ := boundedShares(p.App.Name, ready, homeless.Len(), most)
	for i, ids := range divide(ready, counts, homeless, nil, nil) {
		shares[at[i]].instances, homeless = shares[at[i]].instances.Union(ids), homeless.Minus(ids)
	}
	if len(homeless) > 0 {
		p.warn(problem.At(problem.Pos{}, "instances %s of component %q run nowhere, since the clusters that could take them are broken", homeless, c.Name))
	}
	return shares
}
