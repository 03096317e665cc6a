package topology

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
)

// everyID is what a node or a relationship that is gone loses.
var everyID = IDs{{0, math.MaxInt64 - 1}}

// Update works out what becomes of the state when next replaces the deployment. Nodes
// that remain keep their instances, as far as their bounds and their stacks allow. The warnings
// say where they cannot, and where something that is running is removed or moved.
func (v *View) Update(next *Deployment) (Changes, problem.List) {
	u := v.update(next)
	return u.Changes, u.warnings
}

type update struct {
	Changes
	before   *View
	next     *Deployment
	pools    map[*scalingGroup]Pool // of next
	moved    map[*Node]bool         // of before
	warnings problem.List
}

func (v *View) update(next *Deployment) *update {
	u := &update{
		Changes: Changes{Pools: map[string]*Pool{}, Gone: map[string]IDs{}},
		before:  v, next: next, pools: map[*scalingGroup]Pool{}, moved: map[*Node]bool{},
	}
	for _, n := range v.preorder {
		u.leave(n)
	}
	for _, g := range next.groups {
		if _, done := u.pools[g]; !done {
			u.inherit(g)
		}
		u.enter(g)
	}
	u.warnOfRunningNodes()
	return u
}

// leave notes what a node of the deployment before loses, whatever its new stack is.
func (u *update) leave(n *Node) {
	now := u.next.Find(n.Name())
	if now == nil {
		u.lose(u.before.Deployment, n, everyID)
		u.Pools[n.Name()] = &Pool{Next: u.before.pool(n.group).Next}
		return
	}
	if n.Governor() == n {
		u.forget(n)
	}
	isLinked := n.Governor() != n && now.Governor() != now
	u.moved[n] = n.host.nameOrNone() != now.host.nameOrNone() || u.moved[n.host] || isLinked && n.Governor().Name() != now.Governor().Name()
	kept := map[string]bool{}
	for _, r := range u.next.Relationships(now) {
		kept[r.Key()] = true
	}
	for _, r := range u.before.Relationships(n) {
		if !kept[r.Key()] {
			u.Gone[r.Key()] = everyID
		}
	}
}

func (u *update) forget(n *Node) {
	if _, stored := u.before.State.Pool(n.Name()); stored {
		u.Pools[n.Name()] = nil
	}
}

func (n *Node) nameOrNone() string {
	if n == nil {
		return ""
	}
	return n.Name()
}

// history returns the node whose instances g takes over, which is its governor or else its
// first remaining member, and an id above all that its members ever had.
func (u *update) history(g *scalingGroup) (predecessor *Node, next ID) {
	predecessor = u.before.Find(g.governor.Name())
	for _, member := range g.members {
		if old := u.before.Find(member.Name()); old != nil {
			predecessor, next = cmp.Or(predecessor, old), max(next, u.before.pool(old.group).Next)
		} else if departed, ok := u.before.State.Pool(member.Name()); ok {
			next = max(next, departed.Next)
		}
	}
	return predecessor, next
}

// inherit gives g the pool that it had, brought within its bounds.
func (u *update) inherit(g *scalingGroup) {
	predecessor, next := u.history(g)
	if predecessor == nil {
		u.start(g)
		return
	}
	had, s := u.before.pool(predecessor.group), g.scaling
	// A default outside the bounds is only warned of, so it must outlast an update too.
	count := min(max(had.IDs.Len(), min(s.Min, s.Default)), max(s.Max, s.Default))
	if !predecessor.group.scalable {
		count = s.Default
	}
	added := Span(next, count-had.IDs.Len())
	u.pools[g] = Pool{
		IDs: had.IDs.Minus(had.IDs.Last(had.IDs.Len() - count)).Union(added), Next: next + ID(added.Len()),
		DefaultChanged: count != s.Default && (had.DefaultChanged || predecessor.Scaling().Default != s.Default),
	}
}

// start numbers the instances of a new group. The new groups nested in it start at the same
// id, so that each instance has a host of its own.
func (u *update) start(g *scalingGroup) {
	var first ID
	var fresh []*scalingGroup
	for pending := []*scalingGroup{g}; len(pending) > 0; pending = pending[1:] {
		if predecessor, next := u.history(pending[0]); predecessor == nil {
			first, fresh, pending = max(first, next), append(fresh, pending[0]), append(pending, pending[0].nested...)
		}
	}
	for _, g := range fresh {
		u.pools[g] = Pool{IDs: Span(first, g.scaling.Default), Next: first + ID(g.scaling.Default)}
	}
}

// enter stores the pool of g, and notes what that does to its members.
func (u *update) enter(g *scalingGroup) {
	pool := u.pools[g]
	var changed []*Node
	for _, n := range g.members {
		old := u.before.Find(n.Name())
		if old == nil {
			u.comeBack(n, pool)
			continue
		}
		had := u.before.Instances(old)
		if lost := had.Minus(pool.IDs); lost != nil {
			u.Gone[n.Name()] = lost
			for _, r := range u.before.Relationships(old) {
				u.Gone[r.Key()] = u.Gone[r.Key()].Union(lost)
			}
		}
		if !slices.Equal(had, pool.IDs) {
			changed = append(changed, old)
		}
	}
	if !slices.ContainsFunc(changed, u.before.hasReports) {
		changed = changed[:min(1, len(changed))] // nothing runs yet, so one warning does for the stack
	}
	for _, old := range changed {
		u.warnings.Add(u.next.Find(old.Name()).def.Place.Pos(), "the instances of node %q change from %s to %s, to fit the counts of %q",
			old.Name(), u.before.Instances(old).abridged(), pool.IDs.abridged(), g.governor.Name())
	}
	if initial := g.initialPool(); pool.Next != initial.Next || !slices.Equal(pool.IDs, initial.IDs) {
		u.Pools[g.governor.Name()] = &pool
	}
	u.warnings = append(u.warnings, defaultWarning(u.before.ID, g, pool)...)
}

// comeBack drops the record that a node left behind, if it was ever here.
func (u *update) comeBack(n *Node, pool Pool) {
	departed, ok := u.before.State.Pool(n.Name())
	if u.forget(n); ok && len(pool.IDs) > 0 && pool.IDs[0].First < departed.Next {
		u.warnings.Add(n.def.Place.Pos(), "node %q comes back into the stack of %q and shares its ids %s, which it may have had before; its instances start anew",
			n.Name(), n.Governor().Name(), pool.IDs.abridged())
	}
}
