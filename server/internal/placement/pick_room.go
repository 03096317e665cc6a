package placement

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// withoutRoom returns the pool's unselected clusters that lack room, or nil if room is not counted.
func (p *picker) withoutRoom(pool []group) *roaring.Bitmap {
	if p.options.Lacks == nil {
		return nil
	}
	full := roaring.New()
	for _, g := range pool {
		for _, e := range g.members {
			if !p.selected.Contains(e.slot) && p.options.Lacks(e.Cluster) > 0 {
				full.Add(e.slot)
			}
		}
	}
	return full
}

// bestWithRoom is best, but for the clusters in full. It notes those that it would have picked.
func (p *picker) bestWithRoom(pool []group, among, full *roaring.Bitmap, n int) []candidate {
	if full == nil || full.IsEmpty() {
		return p.best(pool, among, n)
	}
	if among == nil {
		among = roaring.New()
		for _, g := range pool {
			among.Or(g.eligible)
		}
	}
	picks, passed := p.best(pool, without(among, full), n), roaring.And(among, full)
	for _, c := range p.best(pool, passed, size(passed)) {
		if len(picks) < n || compareCandidates(c, picks[n-1]) < 0 {
			p.passedOver.Add(c.slot)
		}
	}
	return picks
}

// leastFull returns the n clusters in full that lack the least. They are a pool's last resort,
// since only the caller can tell whether the picks have room enough between them.
func (p *picker) leastFull(pool []group, full *roaring.Bitmap, n int) []candidate {
	if full == nil || n <= 0 {
		return nil
	}
	candidates := slices.Concat(p.best(pool, roaring.And(full, p.saved), size(full)), p.best(pool, without(full, p.saved), size(full)))
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Compare(p.options.Lacks(a.Cluster), p.options.Lacks(b.Cluster))
	})
	return candidates[:min(n, len(candidates))]
}

// PassedOver returns, in order, the clusters that would have been picked if they had room.
func (r *Resolution) PassedOver() (clusters []*Cluster) {
	for _, e := range r.inv.sorted(without(&r.passedOver, r.selected)) {
		clusters = append(clusters, e.Cluster)
	}
	return clusters
}
