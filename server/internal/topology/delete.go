package topology

import (
	"iter"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
)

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
