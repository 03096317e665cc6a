package topology

import (
	"iter"
	"math"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
)

// everyID is what a node that is gone loses.
var everyID = IDs{{0, math.MaxInt64 - 1}}

// Update works out what becomes of the state when next replaces the deployment. Nodes
// that remain keep their instances, as far as their bounds and their stacks allow; each
// stack that does not earns a warning.
func (v *View) Update(next *Deployment) (Changes, problem.List) {
	changes := Changes{Pools: map[string]*Pool{}, Gone: map[string]IDs{}}
	for _, g := range v.groups {
		if _, stored := v.State.Pool(g.governor.Name()); stored {
			changes.Pools[g.governor.Name()] = nil
		}
	}
	for _, n := range v.nodes {
		if next.Find(n.Name()) == nil {
			changes.Gone[n.Name()] = everyID
		}
	}
	var warnings problem.List
	for _, g := range next.groups {
		pool := v.inherit(g)
		if initial := g.initialPool(); pool.Next != initial.Next || !slices.Equal(pool.IDs, initial.IDs) {
			changes.Pools[g.governor.Name()] = &pool
		}
		warned := false
		for _, n := range g.members {
			old := v.Find(n.Name())
			if old == nil {
				continue
			}
			had := v.Instances(old)
			if lost := had.Minus(pool.IDs); lost != nil {
				changes.Gone[n.Name()] = lost
			}
			if !warned && !slices.Equal(had, pool.IDs) {
				warned = true
				warnings.Add(n.def.Place.Pos(), "the instances of node %q change from %s to %s, to fit the counts of %q",
					n.Name(), had.abridged(), pool.IDs.abridged(), g.governor.Name())
			}
		}
	}
	return changes, warnings
}

// inherit returns the pool of a group of the next deployment: the one that its governor
// had, or else the one that its first remaining member had, brought within its bounds.
func (v *View) inherit(g *scalingGroup) Pool {
	predecessor := v.Find(g.governor.Name())
	var next ID
	for _, member := range g.members {
		if old := v.Find(member.Name()); old != nil {
			next = max(next, v.pool(old.group).Next)
			if predecessor == nil {
				predecessor = old
			}
		}
	}
	if predecessor == nil {
		return g.initialPool()
	}
	ids, s := v.Instances(predecessor), g.scaling
	// A default outside the bounds is only warned of, so it must outlast an update too.
	count := min(max(ids.Len(), min(s.Min, s.Default)), max(s.Max, s.Default))
	if !predecessor.group.scalable {
		count = s.Default
	}
	added := Span(next, count-ids.Len())
	return Pool{IDs: ids.Minus(ids.Last(ids.Len() - count)).Union(added), Next: next + ID(added.Len())}
}

// Without returns the deployment without n, and the nodes that went. If other nodes need
// n it refuses, unless cascade says to delete those too, and those that need them.
func (d *Deployment) Without(n *Node, cascade bool) (*Deployment, []*Node, error) {
	requiredBy := d.requiredBy()
	gone, seen := []*Node{n}, map[*Node]bool{n: true}
	for i := 0; i < len(gone); i++ {
		for _, user := range requiredBy[gone[i]] {
			if !seen[user] {
				seen[user], gone = true, append(gone, user)
			}
		}
		if !cascade && len(gone) > 1 {
			return nil, nil, problem.New(problem.Precondition, problem.ReasonInUse,
				"node %q is needed by %s; delete those first, or ask for a cascade",
				n.Name(), abridge(quotedNames(inNaturalOrder(gone[1:])), ", ")).With("kind", "node").With("name", n.Name())
		}
	}
	removed := slices.Concat(d.removed, Names(gone))
	slices.SortFunc(removed, sortorder.NaturalCompare)
	next, _, err := compile(d.template, removed, limits.None())
	return next, inNaturalOrder(gone), err
}

// requiredBy lists, for each node, those that require it or name it in a function.
func (d *Deployment) requiredBy() map[*Node][]*Node {
	requiredBy := map[*Node][]*Node{}
	for e, target := range d.edges() {
		requiredBy[target] = append(requiredBy[target], e.source)
	}
	lister := functionLister{}
	for _, n := range d.nodes {
		expressions := []*tosca.Expr{n.def.Count}
		for _, f := range lister.of(n) {
			expressions = append(expressions, f.expr)
		}
		for def := range namedNodes(expressions) {
			named := d.compiled(def)
			requiredBy[named] = append(requiredBy[named], n)
		}
	}
	return requiredBy
}

// namedNodes yields the nodes that expressions name, at any depth. It uses up the slice.
func namedNodes(expressions []*tosca.Expr) iter.Seq[*tosca.Node] {
	return func(yield func(*tosca.Node) bool) {
		for ; len(expressions) > 0; expressions = expressions[1:] {
			x := expressions[0]
			if x == nil {
				continue
			}
			expressions = append(expressions, x.Args...)
			if x.Ref == nil {
				continue
			}
			for _, step := range x.Ref.Steps {
				expressions = append(expressions, step.Index)
			}
			if x.Ref.Entity == tosca.Named && !yield(x.Ref.Node) {
				return
			}
		}
	}
}
