package topology

import (
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
)

// ReasonCycle is the reason for which a deployment has no order of creation.
const ReasonCycle problem.Reason = "DEPENDENCY_CYCLE"

// Order returns the nodes in waves, each in natural order. A node is in the first wave that
// follows the targets of all its requirements. The error lists the cycles that prevent that.
func (d *Deployment) Order() ([][]*Node, error) {
	waves, cycles := d.order()
	if len(cycles) > 0 {
		return nil, &problem.Error{Class: problem.Precondition, Reason: ReasonCycle, Problems: cycles}
	}
	return waves, nil
}

func (d *Deployment) order() (waves [][]*Node, cycles problem.List) {
	waitsFor, users := make([]int32, len(d.nodes)), make([][]*Node, len(d.nodes)) // by rank
	for e, target := range d.edges() {
		if target != e.source { // instances of one node may be each other's peers
			waitsFor[e.source.rank]++
			users[target.rank] = append(users[target.rank], e.source)
		}
	}
	waits := func(n *Node) bool { return waitsFor[n.rank] > 0 }
	for wave := slices.DeleteFunc(slices.Clone(d.nodes), waits); len(wave) > 0; {
		var next []*Node
		for _, n := range wave {
			for _, user := range users[n.rank] {
				if waitsFor[user.rank]--; !waits(user) {
					next = append(next, user)
				}
			}
		}
		waves, wave = append(waves, wave), inNaturalOrder(next)
	}
	return waves, d.cycles(waits)
}

// cycles follows the nodes that still wait. Each waits for another, so every path ends in a cycle.
func (d *Deployment) cycles(waits func(*Node) bool) (cycles problem.List) {
	blocked := map[*Node]edge{}
	for e, target := range d.edges() {
		if blocked[e.source].source == nil && target != e.source && waits(target) {
			blocked[e.source] = e
		}
	}
	next := func(n *Node) *Node { return d.Target(blocked[n].requirement) }
	reachedFrom := map[*Node]*Node{}
	for _, start := range d.nodes {
		n := start
		for ; waits(n) && reachedFrom[n] == nil; n = next(n) {
			reachedFrom[n] = start
		}
		if reachedFrom[n] == start {
			cycles.Add(blocked[n].requirement.Place.Pos(), "node %q requires itself, so there is no order of creation: %s needs %[1]q",
				n.Name(), abridge(quotedNames(cycleFrom(n, next)), " needs "))
		}
	}
	return cycles
}

func cycleFrom(first *Node, next func(*Node) *Node) []*Node {
	cycle := []*Node{first}
	for n := next(first); n != first; n = next(n) {
		cycle = append(cycle, n)
	}
	return cycle
}

// checkOrder warns of cycles, unless the template is refused: a cycle of hosts would be named twice.
func (c *compiler) checkOrder() {
	if len(c.faults) == 0 {
		_, cycles := c.order()
		c.warnings = append(c.warnings, cycles...)
	}
}
