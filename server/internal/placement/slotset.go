package placement

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A slot is a cluster's number in the index. It lasts as long as the cluster does.
type slot = uint32

// slotSet is an immutable set of slots: a bitmap, with a few slots flipped.
//
// Changing a shared bitmap means copying it, at a cost that grows with the inventory.
// So changes gather in flipped and are folded in now and then. A set that has always been
// small, such as that of a label value which one cluster has, has no bitmap at all.
type slotSet struct {
	folded  *roaring.Bitmap
	flipped []slot // sorted
	size    int
}

const maxFlipped = 32

// flip returns s with some slots added, which it must lack, and others removed, which it must hold.
func (s slotSet) flip(added, removed []slot) slotSet {
	s.size += len(added) - len(removed)
	s.flipped = slices.Concat(s.flipped, added, removed)
	slices.Sort(s.flipped)
	s.flipped = dropPairs(s.flipped)
	if len(s.flipped) > maxFlipped {
		s.folded, s.flipped = s.bitmap(), nil
	}
	return s
}

// dropPairs removes from a sorted list the slots that were flipped and flipped back.
func dropPairs(slots []slot) []slot {
	kept := slots[:0]
	for _, s := range slots {
		if last := len(kept) - 1; last >= 0 && kept[last] == s {
			kept = kept[:last]
		} else {
			kept = append(kept, s)
		}
	}
	return kept
}

// bitmap returns the set as a bitmap, which the caller must not change.
func (s slotSet) bitmap() *roaring.Bitmap {
	switch {
	case s.folded == nil:
		return roaring.BitmapOf(s.flipped...)
	case len(s.flipped) == 0:
		return s.folded
	}
	b := s.folded.Clone()
	for _, flipped := range s.flipped {
		flipIn(b, flipped)
	}
	return b
}

// within returns, as a new bitmap, the slots of s that scope holds too.
func (s slotSet) within(scope *roaring.Bitmap) *roaring.Bitmap {
	b := roaring.New()
	if s.folded != nil {
		b = roaring.And(s.folded, scope)
	}
	for _, flipped := range s.flipped {
		if scope.Contains(flipped) {
			flipIn(b, flipped)
		}
	}
	return b
}

func flipIn(b *roaring.Bitmap, s slot) {
	if !b.CheckedRemove(s) {
		b.Add(s)
	}
}

// union is the slots of several sets that share none, not yet merged into one bitmap.
type union struct {
	sets []slotSet
	size int
}

func (u *union) add(s slotSet) {
	if s.size > 0 {
		u.sets = append(u.sets, s)
		u.size += s.size
	}
}

// bitmap returns the union as a bitmap, which the caller must not change.
func (u union) bitmap() *roaring.Bitmap {
	if len(u.sets) == 1 {
		return u.sets[0].bitmap()
	}
	var bitmaps []*roaring.Bitmap
	var loose []slot
	for _, s := range u.sets {
		if s.folded == nil {
			loose = append(loose, s.flipped...)
		} else {
			bitmaps = append(bitmaps, s.bitmap())
		}
	}
	slices.Sort(loose)
	return roaring.FastOr(append(bitmaps, roaring.BitmapOf(loose...))...)
}

// within returns, as a new bitmap, the slots of u that scope holds too.
func (u union) within(scope *roaring.Bitmap) *roaring.Bitmap {
	// Cutting a few large sets down before merging them is quicker than the reverse.
	const fewSets = 8
	if len(u.sets) == 0 || len(u.sets) > fewSets {
		return roaring.And(u.bitmap(), scope)
	}
	b := u.sets[0].within(scope)
	for _, s := range u.sets[1:] {
		b.Or(s.within(scope))
	}
	return b
}
