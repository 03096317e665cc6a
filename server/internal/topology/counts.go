package topology

import (
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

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
	if capability == "" && n.def.Count == nil && n.def.Occurrences == nil {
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
	// Every Compute has a Scalable capability, so its bounds give way unless the template sets them.
	if bounds := n.def.Occurrences; bounds != nil && n.def.Capability(capability) == nil {
		scaling.Min, scaling.Max = bounds.Min, bounds.Max
	}
	if n.def.Count != nil {
		count := g.counts.read(at, function{expr: n.def.Count, kind: "count"}, nil)
		own.hasDefault = g.readCount(n, "count", count, &scaling.Default) || own.hasDefault
	}
	switch {
	case own.hasDefault:
	case below != nil && below.hasDefault:
		scaling.Default, own.hasDefault = below.scaling.Default, true
	case n.def.Occurrences != nil:
		scaling.Default = min(max(1, scaling.Min), scaling.Max)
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
