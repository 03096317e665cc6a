package topology

import (
	"iter"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/tosca"
)

// Listing is some of a deployment's nodes, to be read a page at a time. Gathering them
// all for each page would make a long list take quadratic time.
type Listing struct {
	Total int

	among   []*Node          // in natural order
	belongs func(*Node) bool // nil if all of them do
}

// List lists every node.
func (d *Deployment) List() Listing { return Listing{Total: len(d.nodes), among: d.nodes} }

// ListOfType lists the nodes whose type is t or derives from it.
func (d *Deployment) ListOfType(t *tosca.Type) Listing {
	l := Listing{among: d.nodes, belongs: func(n *Node) bool { return n.Type().DerivesFrom(t) }}
	for used, count := range d.typeCounts {
		if used.DerivesFrom(t) {
			l.Total += count
		}
	}
	return l
}

// ListHosted lists the nodes above host, at any depth.
func (d *Deployment) ListHosted(host *Node) Listing {
	const sortAtMost = 1024
	total := int(host.exit - host.enter - 1)
	if total <= sortAtMost {
		return Listing{Total: total, among: d.Hosted(host)}
	}
	return Listing{Total: total, among: d.nodes, belongs: func(n *Node) bool { return n.IsHostedOn(host) }}
}

// After yields in natural order the nodes whose names follow name, which need not exist.
func (l Listing) After(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		i, found := slices.BinarySearchFunc(l.among, name, func(n *Node, name string) int {
			return sortorder.NaturalCompare(n.Name(), name)
		})
		if found {
			i++
		}
		for _, n := range l.among[i:] {
			if (l.belongs == nil || l.belongs(n)) && !yield(n) {
				return
			}
		}
	}
}
