package placement

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

// The sets span several blocks, end at different places, and have flips past their ends.
func TestDenseIntersectionAgreesWithRoaring(t *testing.T) {
	const slots = 3 * 64 * len(block{})
	for seed := range uint64(20) {
		w := newWorld(seed, 1)
		var unions []union
		var bitmaps []*roaring.Bitmap
		for range 2 + w.IntN(2) {
			var u union
			for half := range 1 + w.IntN(2) { // even slots, and then odd ones
				var members []slot
				for s, end := half, slots/2+w.IntN(slots/2); s < end; s += 2 + 2*w.IntN(3) {
					members = append(members, slot(s))
				}
				u.add(slotSet{}.flip(members, nil).flip([]slot{slot(slots + 64*w.IntN(2) + half)}, members[len(members)-9:]))
			}
			unions, bitmaps = append(unions, u), append(bitmaps, u.bitmap())
		}
		if got, want := intersectDense(unions), roaring.FastAnd(bitmaps...).ToArray(); len(want) == 0 || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d slots, want %d, or other ones", seed, len(got), len(want))
		}
	}
}

func TestSelectedClustersAreThoseSelected(t *testing.T) {
	eachSatisfiable(t, 50, func(t *testing.T, w world) bool {
		inv := NewInventory(w.clusters(40)...).Apply(w.clusters(10), nil)
		r, err := Resolve(inv, w.intent(1), Options{})
		if err == nil && !slices.EqualFunc(r.Selected, r.SelectedClusters(), func(id ClusterID, c *Cluster) bool { return inv.Get(id) == c }) {
			t.Fatalf("the clusters are not those of %v", r.Selected)
		}
		return err == nil
	})
}
