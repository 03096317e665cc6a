package placement

import (
	"cmp"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// A score ranks a cluster in weighted rendezvous hashing: the lowest cost wins.
//
// Saved placements rest on these numbers, so they can never change. They are computed in
// integers, because floating-point logarithms differ between processors.
type score struct {
	hash uint64
	cost uint64
}

func scoreOf(intent string, c *Cluster) score {
	hash := rendezvousHash(intent, c.ID)
	return score{hash: hash, cost: rendezvousCost(hash, c.Weight)}
}

func (d score) compare(other score) int {
	if d.cost != other.cost {
		return cmp.Compare(d.cost, other.cost)
	}
	return cmp.Compare(other.hash, d.hash)
}

// rendezvousHash is xxHash64 of the intent's name, the provider and the cluster's name,
// with a zero byte between them.
func rendezvousHash(intent string, id ClusterID) uint64 {
	key := append(make([]byte, 0, 128), intent...)
	key = append(append(key, 0), id.Provider...)
	key = append(append(key, 0), id.Name...)
	return xxhash.Sum64(key)
}

// rendezvousCost is -log2(hash/2^64)/weight, in fixed point. It is exponentially
// distributed, which gives each cluster a chance to win in proportion to its weight.
// Among equal weights it never rises with the hash, so there the hash alone decides.
func rendezvousCost(hash uint64, weight uint32) uint64 {
	const fractionBits, spareBits = 32, 24
	whole := bits.LeadingZeros64(hash | 1)
	mantissa := (hash | 1) << whole // in [1, 2), with 63 bits of fraction
	var fraction uint64
	for range fractionBits { // Each squaring gives one more bit of the logarithm.
		square, _ := bits.Mul64(mantissa, mantissa)
		bit := square >> 63
		fraction, mantissa = fraction<<1|bit, square<<(1-bit)
	}
	logarithm := uint64(whole+1)<<fractionBits - fraction
	return logarithm << spareBits / uint64(weight)
}
