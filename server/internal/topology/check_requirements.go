package topology

import (
	"github.com/berth-io/berth/server/internal/tosca"
)

// checkTargets warns of each `[node, index]` or count that leads nowhere from the last instance of a node.
func (c *compiler) checkTargets(e *evaluator, last scope) {
	for i := range last.node.def.Requirements {
		r := &last.node.def.Requirements[i]
		if last.id < 0 || c.Target(r) == nil || r.TargetIndex == nil && r.Count == nil {
			continue
		}
		// A faulty count is only a warning, since the requirement works without it.
		faults := len(c.faults)
		count, stated := e.relationshipCount(last, r)
		c.demote(faults)
		have := c.Target(r).Scaling().Default
		switch from := last; {
		case count == 0 || r.Optional:
		case stated && count > have:
			c.warnings.Add(r.Place.Pos(), "requirement %q of node %q has a count of %d, but node %q starts with a count of %d",
				r.Name, last.node.Name(), count, r.Target.Name, have)
		case r.TargetIndex != nil && e.evaluate(last, targetIndex(r)).value != nil:
			from.relationship, from.index = r, count-1
			if _, why := e.target(from); why != "" {
				c.warnings.Add(r.Place.Pos(), "%s", why)
			}
		}
	}
}

// demote makes warnings of the faults from that one on.
func (f *findings) demote(first int) {
	f.faults, f.warnings = f.faults[:first], append(f.warnings, f.faults[first:]...)
}

// checkAllocations warns where the requirements on a capability take more of a property than
// the target's instances have together.
func (c *compiler) checkAllocations(e *evaluator, view *View) {
	type resource struct {
		target     *Node
		capability *tosca.CapabilityDef
		property   string
	}
	taken := map[resource]float64{}
	for from, target := range c.edges() {
		r := from.requirement
		for _, a := range r.Allocation {
			if a.Def == nil {
				continue
			}
			s := view.scope(from.source, firstInstance)
			count, _ := e.relationshipCount(s, r)
			s.relationship = r
			each, isAmount := a.Def.Schema.Amount(e.evaluate(s, function{expr: a.Value, kind: "allocation", name: a.Name}).value)
			offered := e.own(view.scope(target, firstInstance), question{capability: r.Capability.Name, name: a.Name}).Value
			capacity, isLimited := a.Def.Schema.Amount(offered)
			if !isAmount || !isLimited {
				continue
			}
			const roundingError = 1e-9
			key, limit := resource{target, r.Capability, a.Name}, capacity*float64(target.Scaling().Default)*(1+roundingError)
			before := taken[key]
			if taken[key] += each * float64(count) * float64(from.source.Scaling().Default); before <= limit && taken[key] > limit {
				c.warnings.Add(a.Value.Pos(), "with requirement %q of node %q, more %s is allocated than capability %q of node %q has, which is %s for each instance",
					r.Name, from.source.Name(), a.Name, r.Capability.Name, target.Name(), Text(offered))
			}
		}
	}
}
