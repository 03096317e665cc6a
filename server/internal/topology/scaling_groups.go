package topology

import (
	"iter"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// Scaling is how many instances a node may have, and has when it is loaded.
type Scaling struct {
	Min, Default int
	Max          int // tosca.Unbounded if only the server's limit bounds it
}

// scalingGroup is the nodes that always have the same ids: a governor, and those that take
// their counts from it. A stack is a group with the groups nested in it.
type scalingGroup struct {
	governor   *Node
	members    []*Node         // in natural order, the governor among them
	nested     []*scalingGroup // of the scalable nodes that members host
	scaling    Scaling
	scalable   bool
	hasDefault bool // the default was stated, here or on a host
}

// Scaling returns the node's bounds and its default number of instances.
func (n *Node) Scaling() Scaling { return n.group.scaling }

// Governor returns the node whose counts n has, which may be n itself.
func (n *Node) Governor() *Node { return n.group.governor }

// Scalable reports whether n can be asked to scale.
func (n *Node) Scalable() bool { return n.group.scalable && n.group.governor == n }

// Stack returns n, the nodes hosted on it and the nodes linked to any of these, in
// natural order. Shared and substitutable nodes keep their own counts and are left out.
func (d *Deployment) Stack(n *Node) []*Node {
	var stack []*Node
	if n.Governor() == n {
		for g := range n.group.all() {
			stack = append(stack, g.members...)
		}
		return inNaturalOrder(stack)
	}
	above := d.dependants(n)
	for seen := (map[*Node]bool{n: true}); len(above) > 0; {
		next := above[len(above)-1]
		above = above[:len(above)-1]
		if !seen[next] {
			seen[next], stack, above = true, append(stack, next), append(above, d.dependants(next)...)
		}
	}
	return inNaturalOrder(append(stack, n))
}

// dependants returns the nodes that get new instances whenever n does, for being hosted
// on it or linked to it.
func (d *Deployment) dependants(n *Node) []*Node {
	var nodes []*Node
	for i := n.enter + 1; i < n.exit; i = d.preorder[i].exit {
		if guest := d.preorder[i]; guest.group == n.group || guest.Scalable() {
			nodes = append(nodes, guest)
		}
	}
	for i := range n.def.Requirements {
		r := &n.def.Requirements[i]
		if target := d.Target(r); target != nil && ownsTarget(r) && target.group == n.group && !n.IsHostedOn(target) {
			nodes = append(nodes, target)
		}
	}
	for _, e := range d.inbound()[n] {
		if e.isAttachment() && e.source.group == n.group {
			nodes = append(nodes, e.source)
		}
	}
	return nodes
}

// all yields g and the groups nested in it, at any depth.
func (g *scalingGroup) all() iter.Seq[*scalingGroup] {
	return func(yield func(*scalingGroup) bool) {
		for pending := []*scalingGroup{g}; len(pending) > 0; pending = pending[1:] {
			if !yield(pending[0]) {
				return
			}
			pending = append(pending, pending[0].nested...)
		}
	}
}

// ownsTarget reports whether each instance of the source has a target of its own.
func ownsTarget(r *tosca.Requirement) bool {
	if r.Is("local_storage") {
		return true
	}
	if !r.Is("network") && !r.Is("assignment") {
		return false
	}
	return isAssignable(r.CapabilityType) || r.Capability != nil && isAssignable(r.Capability.Type)
}

func isAssignable(capability *tosca.Type) bool {
	return derivesFrom(capability, "yorc.capabilities.openstack.FIPConnectivity") ||
		derivesFrom(capability, "yorc.capabilities.Assignable")
}

// isAttachment reports whether e is Alien4Cloud's link, from a volume to its owner.
func (e edge) isAttachment() bool {
	return e.requirement.Is("attachment") &&
		(derivesFrom(e.source.Type(), "tosca.nodes.BlockStorage") || derivesFrom(e.source.Type(), "tosca.nodes.Storage.BlockStorage"))
}

type grouper struct {
	*compiler
	owners   map[*Node][]*Node      // of each linked node
	scalable map[*tosca.Type]string // each node type's Scalable capability, or ""
	visited  []bool                 // by rank
	counts   *evaluator
	view     *View
}

func (c *compiler) formGroups() {
	g := grouper{
		compiler: c, owners: map[*Node][]*Node{}, scalable: map[*tosca.Type]string{},
		visited: make([]bool, len(c.nodes)), counts: c.evaluator(), view: c.AsLoaded(),
	}
	g.counts.counting = true
	for e, target := range c.edges() {
		owner, linked := e.source, target
		if e.isAttachment() {
			owner, linked = target, e.source
		} else if !ownsTarget(e.requirement) {
			continue
		}
		if owner != linked && !owner.IsHostedOn(linked) {
			g.owners[linked] = append(g.owners[linked], owner)
		}
	}
	for _, n := range c.preorder {
		g.groupOf(n)
	}
	for _, n := range c.nodes {
		n.group.members = append(n.group.members, n)
	}
}

// groupOf returns the group of n, or nil if links lead in a circle back to n.
func (g *grouper) groupOf(n *Node) *scalingGroup {
	if !g.visited[n.rank] {
		g.visited[n.rank] = true
		n.group = g.choose(n)
	}
	return n.group
}

func (g *grouper) choose(n *Node) *scalingGroup {
	if n.def.Substitutable {
		return g.newGroup(n)
	}
	var below *scalingGroup
	if n.host != nil {
		below = g.groupOf(n.host)
	}
	if owner := g.soleOwner(n); owner != nil && (below == nil || below == owner || !below.scalable) {
		return owner
	}
	capability := g.scalableCapability(n.Type())
	if capability == "" && n.def.Count == nil {
		if below != nil {
			return below
		}
		return g.newGroup(n)
	}
	own := g.newGroup(n)
	g.size(own, capability, below)
	if below != nil {
		below.nested = append(below.nested, own)
	}
	return own
}

func (g *grouper) newGroup(governor *Node) *scalingGroup {
	formed := &scalingGroup{governor: governor, scaling: Scaling{Min: 1, Default: 1, Max: 1}}
	g.groups = append(g.groups, formed)
	return formed
}

// soleOwner returns the group that links n, or nil if none or several do.
func (g *grouper) soleOwner(n *Node) *scalingGroup {
	var sole *scalingGroup
	for _, owner := range g.owners[n] {
		linking := g.groupOf(owner)
		if linking == nil || sole != nil && linking != sole {
			return nil
		}
		sole = linking
	}
	return sole
}

func (g *grouper) scalableCapability(t *tosca.Type) string {
	name, known := g.scalable[t]
	if known {
		return name
	}
	for def := range t.Capabilities.All() {
		if derivesFrom(def.Type, "tosca.capabilities.Scalable") {
			name = def.Name
			break
		}
	}
	g.scalable[t] = name
	return name
}

// size gives a group the counts that its governor states.
func (g *grouper) size(own *scalingGroup, capability string, below *scalingGroup) {
	n, scaling := own.governor, Scaling{Max: tosca.Unbounded}
	known := true // a faulty count is no reason to doubt the others
	at := scope{view: g.view, site: site{node: n}, id: firstInstance}
	place := n.def.Place.Pos()
	stated := func(name string, into *int) bool {
		count := g.counts.own(at, question{capability: capability, name: name})
		known = known && count.Source.Waits != alreadyReported
		return g.readCount(n, name, count, into)
	}
	if capability != "" {
		scaling = own.scaling
		stated("min_instances", &scaling.Min)
		stated("max_instances", &scaling.Max)
		own.hasDefault = stated("default_instances", &scaling.Default)
		if assigned := n.def.Capability(capability); assigned != nil {
			place = assigned.Place.Pos()
		}
	}
	if n.def.Count != nil {
		count := g.counts.read(at, function{expr: n.def.Count, kind: "count"}, nil)
		own.hasDefault = g.readCount(n, "count", count, &scaling.Default) || own.hasDefault
	}
	switch {
	case own.hasDefault:
	case below != nil && below.hasDefault:
		scaling.Default, own.hasDefault = below.scaling.Default, true
	case capability == "":
		scaling.Default = 1
	default:
		scaling.Default = scaling.Min
	}
	own.scaling, own.scalable = scaling, true
	if known {
		g.checkScaling(n, scaling, place)
	}
}

func (g *grouper) checkScaling(n *Node, scaling Scaling, place problem.Pos) {
	switch {
	case scaling.Min > scaling.Max:
		g.faults.Add(place, "node %q has min_instances %d, above its max_instances %d", n.Name(), scaling.Min, scaling.Max)
	case scaling.Default > g.limits.Instances:
		g.exceeded = limits.Instances.Exceeded(place, "instances of a node", g.limits.Instances)
	case scaling.Default < scaling.Min || scaling.Default > scaling.Max:
		g.warnings.Add(place, "node %q starts with a count of %d, outside its min_instances %d and max_instances %d",
			n.Name(), scaling.Default, scaling.Min, scaling.Max)
	}
}

// readCount stores a stated number of instances, and reports whether there was one.
func (g *grouper) readCount(n *Node, name string, stated Lookup, into *int) bool {
	v, pos := stated.Value, stated.Source.Pos()
	switch {
	case stated.Source.Waits == alreadyReported:
	case stated.Source.Waits != "":
		g.warnings.Add(pos, "%s of node %q is ignored, since it is not known on loading: %s", name, n.Name(), stated.Source.Waits)
	case v == nil || v == empty:
	case v.Kind() == value.Uint:
		*into = int(min(v.Uint(), uint64(tosca.Unbounded)))
		return true
	case v.Kind() != value.Int:
		g.faults.Add(pos, "%s of node %q is %s, but must be a whole number", name, n.Name(), v.Kind())
	case v.Int() < 0:
		g.faults.Add(pos, "%s of node %q is %d, but cannot be negative", name, n.Name(), v.Int())
	default:
		*into = int(min(v.Int(), int64(tosca.Unbounded)))
		return true
	}
	return false
}
