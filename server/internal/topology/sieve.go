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

func sieveOf(name string) sieve { return 1 << (maphash.String(sieveSeed, name) % 64) }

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
		if n.def.Service != "" {
			n.properties = ^sieve(0) // another deployment may expose any name
		}
	}
}

// sieve returns the bit that a node needs in order to answer q, or 0 if any node may.
func (q question) sieve() sieve {
	if q.attribute || q.capability != "" || q.requirement != "" {
		return 0
	}
	return sieveOf(q.name)
}
