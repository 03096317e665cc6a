package plan

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/topology"
)

// weightedShares divides total among clusters by weight, with the Webster (Sainte-Laguë) method:
// each next instance goes to the cluster with the highest weight/(2*held+1). Since that
// order does not depend on total, a larger total never lowers a share.
func weightedShares(app string, clusters []*placement.Cluster, total int) []int {
	held := make([]int, len(clusters))
	if len(clusters) == 0 {
		return held
	}
	var allWeights uint64
	for _, c := range clusters {
		allWeights += uint64(c.Weight)
	}
	// Rounding each quota of a total this much lower gives a start of that same order
	// which cannot overshoot, so only about one step a cluster is left.
	start := uint64(max(total-(len(clusters)+1)/2, 0))
	queue := make(claims, len(clusters))
	var seed []byte
	for i, c := range clusters {
		held[i] = int((2*uint64(c.Weight)*start + allWeights) / (2 * allWeights))
		total -= held[i]
		seed = appendText(appendText(appendText(seed[:0], app), c.ID.Provider), c.ID.Name)
		queue[i] = claim{cluster: i, weight: uint64(c.Weight), divisor: 2*uint64(held[i]) + 1, lot: xxhash.Sum64(seed)}
	}
	heap.Init(&queue)
	for range total {
		held[queue[0].cluster]++
		queue[0].divisor += 2
		heap.Fix(&queue, 0)
	}
	return held
}

// claim is a cluster's claim on the next instance.
type claim struct {
	weight, divisor uint64
	lot             uint64 // breaks ties, differently for each app
	cluster         int
}

// claims is a heap of fixed size, with the strongest claim first.
type claims []claim

func (c *claims) Len() int      { return len(*c) }
func (c *claims) Swap(i, j int) { (*c)[i], (*c)[j] = (*c)[j], (*c)[i] }
func (c *claims) Push(any)      { panic("claims never grow") }
func (c *claims) Pop() any      { panic("claims never shrink") }

func (c *claims) Less(i, j int) bool {
	a, b := &(*c)[i], &(*c)[j]
	if mine, theirs := a.weight*b.divisor, b.weight*a.divisor; mine != theirs {
		return mine > theirs
	}
	return a.lot < b.lot || a.lot == b.lot && a.cluster < b.cluster
}

// boundedShares is weightedShares for clusters of which some, by index, take at most so many.
// It also returns how many none of them can take.
func boundedShares(app string, clusters []*placement.Cluster, total int, most map[int]int) (counts []int, left int) {
	counts = weightedShares(app, clusters, total)
	full := map[int]bool{}
	for {
		known := len(full)
		for i, bound := range most {
			if counts[i] > bound {
				counts[i], full[i], total = bound, true, total-bound
			}
		}
		if len(full) == len(clusters) {
			return counts, total
		}
		if len(full) == known {
			return counts, 0
		}
		var open []*placement.Cluster
		var at []int
		for i, c := range clusters {
			if !full[i] {
				open, at = append(open, c), append(at, i)
			}
		}
		for i, count := range weightedShares(app, open, total) {
			counts[at[i]] = count
		}
	}
}

// divide gives each cluster its count of the instances. An instance stays where preferred has
// it, unless that cluster has left or holds more than its count. A cordoned cluster keeps to
// those that it has in committed.
func divide(clusters []*placement.Cluster, counts []int, instances topology.IDs, preferred, committed *Part) []topology.IDs {
	given := make([]topology.IDs, len(clusters))
	var cordoned, veterans, newcomers []int
	open := instances
	for i, c := range clusters {
		if c.State == placement.Cordoned {
			given[i] = lowestIDs(within(committed.Target(c.ID).instances(), open), counts[i])
			open, cordoned = open.Minus(given[i]), append(cordoned, i)
		}
	}
	var kept []topology.Range
	remaining := preferred.targets()
	for i, c := range clusters {
		switch before := seek(&remaining, c.ID); {
		case c.State == placement.Cordoned:
		case before == nil:
			newcomers = append(newcomers, i)
		default:
			// After duplicates, every cluster had every instance, so any of them may keep any.
			if preferred.Sharing == Divide {
				given[i] = lowestIDs(within(before.Instances, open), counts[i])
				kept = append(kept, given[i]...)
			}
			veterans = append(veterans, i)
		}
	}
	free := idPool(slices.Clone(open.Minus(joinRanges(kept))))
	for _, i := range slices.Concat(cordoned, veterans, newcomers) {
		if lacking := counts[i] - given[i].Len(); lacking > 0 {
			given[i] = given[i].Union(free.take(lacking))
		}
	}
	return given
}

// within is few.Intersect(many) at a cost that follows few, for one of many clusters.
func within(few, many topology.IDs) topology.IDs {
	if len(few) == 0 {
		return nil
	}
	reaching := func(id topology.ID) int {
		i, _ := slices.BinarySearchFunc(many, id, func(r topology.Range, id topology.ID) int { return cmp.Compare(r.Last, id) })
		return i
	}
	var both topology.IDs
	for i, r := range few {
		near := many[reaching(r.First):min(reaching(r.Last)+1, len(many))]
		if len(few) == 1 && len(near) == 1 && near[0].First <= r.First && r.Last <= near[0].Last {
			return few
		}
		both = append(both, few[i:i+1].Intersect(near)...)
	}
	return both
}

func lowestIDs(ids topology.IDs, count int) topology.IDs {
	if ids.Len() <= count {
		return ids
	}
	pool := idPool(slices.Clone(ids))
	return pool.take(count)
}

// idPool is ids that are being handed out. Unlike topology.IDs it changes in place.
type idPool []topology.Range

// take removes the lowest count ids, of which the pool must have as many.
func (p *idPool) take(count int) (taken topology.IDs) {
	for count > 0 {
		first := &(*p)[0]
		some := min(count, first.Len())
		taken = append(taken, topology.Range{First: first.First, Last: first.First + topology.ID(some) - 1})
		count -= some
		if first.First += topology.ID(some); first.First > first.Last {
			*p = (*p)[1:]
		}
	}
	return taken
}

// joinRanges makes a set of ranges that do not overlap.
func joinRanges(ranges []topology.Range) topology.IDs {
	slices.SortFunc(ranges, func(a, b topology.Range) int { return cmp.Compare(a.First, b.First) })
	var ids topology.IDs
	for _, r := range ranges {
		if last := len(ids) - 1; last >= 0 && ids[last].Last+1 == r.First {
			ids[last].Last = r.Last
		} else {
			ids = append(ids, r)
		}
	}
	return ids
}
