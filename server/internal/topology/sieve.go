package topology

import (
	"hash/maphash"
	"iter"

	"github.com/berth-io/berth/server/internal/tosca"
)

// sieve is a Bloom filter of property names. It lets a lookup pass a host that cannot
// answer without reading that host's template, which in a large deployment is never in
// the processor's cache.
type sieve uint64

var sieveSeed = maphash.MakeSeed()

// sieveOf sets two bits: with one, every twentieth name would collide with one of a few others.
func sieveOf(name string) sieve {
	hash := maphash.String(sieveSeed, name)
	return 1<<(hash%64) | 1<<(hash/64%64)
}

func sieveOfAll(names iter.Seq[string]) sieve {
	var s sieve
	for name := range names {
		s |= sieveOf(name)
	}
	return s
}

// fillSieves notes the properties that each node assigns or declares.
func (d *Deployment) fillSieves() {
	declared := map[*tosca.Type]sieve{}
	for i := range d.slots {
		n := &d.slots[i]
		if n.def == nil {
			continue
		}
		if _, known := declared[n.Type()]; !known {
			declared[n.Type()] = sieveOfAll(n.Type().Properties.Names())
		}
		n.properties = declared[n.Type()] | sieveOfAll(assignedNames(n.def.Properties))
		if n.assigned = n.def.Properties; n.def.Service != "" {
			n.properties, n.assigned = ^sieve(0), nil // another deployment may expose any name
		}
	}
}

// plainProperty answers the commonest question at once: that for a property which the
// nearest node to know its name assigns as a literal.
func (n *Node) plainProperty(name string) (Lookup, bool) {
	for needed := sieveOf(name); n != nil && n.properties&needed != needed; {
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
func (q question) sieve() sieve {
	if q.attribute || q.capability != "" || q.requirement != "" {
		return 0
	}
	return sieveOf(q.name)
}
