package topology

import (
	"cmp"
	"iter"

	"github.com/berth-io/berth/server/internal/tosca"
)

// sieve is a set of property names, which may hold more than it was given. It lets a lookup
// pass a host that cannot answer without reading that host's template, which in a large
// deployment is never in the processor's cache.
type sieve uint64

const (
	sieveBits = 63
	// otherNames stands for every name that no node of the deployment knows.
	otherNames sieve = 1 << sieveBits
)

func (d *Deployment) sieveOf(name string) sieve { return cmp.Or(d.sieves[name], otherNames) }

func (d *Deployment) sieveOfAll(names iter.Seq[string]) sieve {
	var s sieve
	for name := range names {
		s |= d.sieves[name]
	}
	return s
}

// nameSieves gives each name a bit of its own if there are enough, and otherwise a pair of bits.
func (d *Deployment) nameSieves() {
	d.sieves = map[string]sieve{}
	var names []string
	add := func(more iter.Seq[string]) {
		for name := range more {
			if _, known := d.sieves[name]; !known {
				d.sieves[name], names = 0, append(names, name)
			}
		}
	}
	seen := map[*tosca.Type]bool{}
	for _, n := range d.nodes {
		if !seen[n.Type()] {
			seen[n.Type()] = true
			add(n.Type().Properties.Names())
		}
		add(assignedNames(n.def.Properties))
	}
	for i, name := range names {
		if d.sieves[name] = 1 << (i % sieveBits); len(names) > sieveBits {
			d.sieves[name] |= 1 << ((i + 1 + i/sieveBits) % sieveBits)
		}
	}
}

// fillSieves notes the properties that each node assigns or declares.
func (d *Deployment) fillSieves() {
	d.nameSieves()
	declared := map[*tosca.Type]sieve{}
	for _, n := range d.nodes {
		if _, known := declared[n.Type()]; !known {
			declared[n.Type()] = d.sieveOfAll(n.Type().Properties.Names())
		}
		n.properties = declared[n.Type()] | d.sieveOfAll(assignedNames(n.def.Properties))
		if n.assigned = n.def.Properties; n.def.Service != "" {
			n.properties, n.assigned = ^sieve(0), nil // another deployment may expose any name
		}
	}
}

// plainProperty answers the commonest question at once: that for a property which the
// nearest node to know its name assigns as a literal.
func (d *Deployment) plainProperty(n *Node, name string) (Lookup, bool) {
	for needed := d.sieveOf(name); n != nil && n.properties&needed != needed; {
		n = n.host
	}
	if n == nil {
		return Lookup{}, true
	}
	a := n.assigned.Get(name)
	if a == nil || a.Value.Op != tosca.Literal {
		return Lookup{}, false
	}
	return Lookup{Value: a.Value.Value, Source: Source{Origin: FromTemplate, Node: n, Expr: a.Value, place: a.Value.Place}}, true
}

// sieve returns the bits that a node needs in order to answer q, or 0 if any node may.
func (q question) sieve(d *Deployment) sieve {
	if q.attribute || q.capability != "" || q.requirement != "" {
		return 0
	}
	return d.sieveOf(q.name)
}
