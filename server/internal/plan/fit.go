package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// mostDescribed bounds the full clusters whose figures a plan gives for one component.
const mostDescribed = 10

// shortage is the refusal of a component that does not fit, which another try may mend.
type shortage struct{ refusal *problem.Error }

func (s shortage) Error() string { return s.refusal.Error() }
func (s shortage) Unwrap() error { return s.refusal }

// HasRequests reports whether any component asks for room.
func (a *App) HasRequests() bool { return slices.ContainsFunc(a.Components, Component.hasRequests) }

func (c Component) hasRequests() bool { return c.Requests.FromTopology || len(c.Requests.Amounts) > 0 }

// sharesOf is assign, within the room that the clusters have.
func (p *planner) sharesOf(c Component) (shares []share, err error) {
	if p.Ledger == nil {
		return p.assign(c)
	}
	if p.fitted == nil {
		p.fitted, err = p.fitAll()
	}
	return p.fitted[c.Name], err
}

// fitAll assigns the components in turn, each in the room that those before it have left. Those
// that do not grow come first, so that what they give up can be used. One that does not fit gets
// one try at the front, since the others may have more clusters to choose from.
func (p *planner) fitAll() (map[string][]share, error) {
	var steady, growing []Component
	for _, c := range slices.SortedFunc(slices.Values(p.App.Components), func(a, b Component) int { return cmp.Compare(a.Name, b.Name) }) {
		if p.grows(c) {
			growing = append(growing, c)
		} else {
			steady = append(steady, c)
		}
	}
	order, promoted, undo := slices.Concat(steady, growing), map[string]bool{}, p.checkpoint()
	fitted := map[string][]share{}
	var firstErr error
	for i := 0; i < len(order); i++ {
		c := order[i]
		shares, err := p.fit(c, fitted)
		_, short := errors.AsType[shortage](err)
		switch firstErr = cmp.Or(firstErr, err); {
		case err == nil:
			fitted[c.Name] = shares
		case !short:
			return nil, err
		case i == 0 || promoted[c.Name]:
			return nil, firstErr
		default:
			undo()
			clear(fitted)
			order, promoted[c.Name], i = slices.Insert(slices.Delete(order, i, i+1), 0, c), true, -1
		}
	}
	return fitted, nil
}

func (p *planner) grows(c Component) bool {
	before, after := p.Committed.Part(c.Name), p.instancesOf(c)
	return c.hasRequests() && (before == nil || !before.Instances.Requests.Covers(after.Requests) || before.Instances.IDs.Len() < after.IDs.Len())
}

// checkpoint returns a function that forgets what assigning has noted since.
func (p *planner) checkpoint() (undo func()) {
	warned, warnings, resolutions := maps.Clone(p.warned), slices.Clip(p.result.Warnings), maps.Clone(p.result.Resolutions)
	return func() {
		p.warned, p.result.Warnings, p.result.Resolutions = maps.Clone(warned), warnings, maps.Clone(resolutions)
	}
}

// fit assigns one component. While its picks are too small to divide it among, it passes over
// the smallest.
func (p *planner) fit(c Component, siblings map[string][]share) ([]share, error) {
	if !c.hasRequests() || p.onlyFailover() && c.Failover == nil {
		return p.assign(c)
	}
	p.room = newRoom(p.Input, c, siblings)
	defer func() { p.room = nil }()
	for undo := p.checkpoint(); ; undo() {
		shares, err := p.assign(c)
		if err == nil {
			return shares, p.checkRoom(c, shares)
		}
		if _, short := errors.AsType[shortage](err); !short || !p.room.askMoreOf(p.resolutions[c.Name].Picks) {
			return nil, err
		}
	}
}

// askMoreOf raises the least that a pick must take to more than the smallest does, and reports
// whether that could change the picks.
func (r *room) askMoreOf(picks []placement.Pick) bool {
	smallest := r.count
	for _, pick := range picks {
		if fits := r.on(r.Inventory.Get(pick.Cluster)).fits; fits >= r.least {
			smallest = min(smallest, fits)
		}
	}
	r.least = smallest + 1
	return smallest < r.count
}

// checkRoom refuses shares that overfill a cluster, and warns of the clusters that were passed over.
func (p *planner) checkRoom(c Component, shares []share) error {
	var overfilled []string
	for _, s := range shares {
		if count := s.instances.Len(); !s.asItIs && count > p.room.on(s.cluster).fits {
			overfilled = append(overfilled, p.room.describe(s.cluster, count))
		}
	}
	if len(overfilled) > 0 {
		return refuseForRoom(c, fmt.Sprintf("intent %q selects too few clusters with room for it", c.Intent), append(overfilled, p.passedOver(c)...))
	}
	for _, figures := range abridged(p.passedOver(c)) {
		p.warn(problem.At(problem.Pos{}, "component %q passes over a cluster: %s", c.Name, figures))
	}
	return nil
}

func (p *planner) passedOver(c Component) (figures []string) {
	for _, cluster := range p.resolutions[c.Name].PassedOver() {
		if !p.silent(cluster.ID) {
			figures = append(figures, p.room.describe(cluster, p.room.count))
		}
	}
	return figures
}

// boundByRoom lowers the most instances that each of a divided component's clusters takes, by
// index, to what it has room for. It warns of those that get less than their share for that.
func (p *planner) boundByRoom(c Component, clusters []*placement.Cluster, most map[int]int) error {
	if p.room == nil {
		return nil
	}
	shares, left := boundedShares(p.App.Name, clusters, p.room.count, most)
	if left > 0 {
		return nil // Room is not what is missing.
	}
	_, left = boundedShares(p.App.Name, clusters, p.room.count, p.room.bound(clusters, most, func(int) int { return 0 }))
	var full []string
	for i, cluster := range clusters {
		if fits := p.room.on(cluster).fits; fits < shares[i] {
			full = append(full, p.room.describe(cluster, shares[i]))
		} else if left > 0 && fits == most[i] {
			full = append(full, p.room.describe(cluster, fits+left))
		}
	}
	if left > 0 {
		why := fmt.Sprintf("no cluster has room for %d of its %s (%s in all)", left, countInstances(p.room.count), p.room.each.Times(left))
		return refuseForRoom(c, why, append(full, p.passedOver(c)...))
	}
	for _, figures := range abridged(full) {
		p.warn(problem.At(problem.Pos{}, "component %q hands on part of a cluster's share: %s", c.Name, figures))
	}
	return nil
}

func refuseForRoom(c Component, why string, figures []string) error {
	refusal := problem.New(problem.Precondition, ReasonCannotPlan, "cannot plan component %q: %s", c.Name, why).With("component", c.Name)
	for _, line := range abridged(figures) {
		refusal.Problems.Add(problem.Pos{}, "%s", line)
	}
	return shortage{refusal}
}

func abridged(figures []string) []string {
	if more := len(figures) - mostDescribed; more > 1 {
		return append(figures[:mostDescribed], fmt.Sprintf("%d more clusters lack room", more))
	}
	return figures
}
