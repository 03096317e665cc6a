package placement

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		want := roaring.FastAnd(bitmaps...).ToArray()
		require.NotEmpty(t, want, "seed %d", seed)
		require.Equal(t, want, intersectDense(unions), "seed %d", seed)
	}
}

func TestSelectedClustersAreThoseSelected(t *testing.T) {
	eachSatisfiable(t, 50, func(t *testing.T, w world) bool {
		inv := NewInventory(w.clusters(40)...).Apply(w.clusters(10), nil)
		r, err := Resolve(inv, w.intent(1), Options{})
		if err != nil {
			return false
		}
		clusters := r.SelectedClusters()
		require.Len(t, clusters, len(r.Selected))
		for i, id := range r.Selected {
			assert.Same(t, inv.Get(id), clusters[i])
		}
		return true
	})
}
