package placement

import (
	"math/bits"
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
	folded  *foldedSet
	flipped []slot // sorted
	size    int
}

const maxFlipped = 32

type foldedSet struct {
	*roaring.Bitmap
	// dense is the same set, one bit to a slot, if it is common enough for that to be
	// small. Testing a bit is several times quicker than merging roaring's sorted arrays.
	dense []uint64
}

func fold(b *roaring.Bitmap) *foldedSet {
	const slotsPerMember = 128
	f := &foldedSet{Bitmap: b}
	if !b.IsEmpty() && uint64(b.Maximum()) < slotsPerMember*b.GetCardinality() {
		f.dense = b.ToDense()
	}
	return f
}

// flip returns s with some slots added, which it must lack, and others removed, which it must hold.
func (s slotSet) flip(added, removed []slot) slotSet {
	s.size += len(added) - len(removed)
	s.flipped = slices.Concat(s.flipped, added, removed)
	slices.Sort(s.flipped)
	s.flipped = dropPairs(s.flipped)
	if len(s.flipped) > maxFlipped {
		s.folded, s.flipped = fold(s.bitmap()), nil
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
		return s.folded.Bitmap
	}
	b := s.folded.Clone()
	for _, flipped := range s.flipped {
		if !b.CheckedRemove(flipped) {
			b.Add(flipped)
		}
	}
	return b
}

// toggle flips marks[i] for each slots[i] that s holds. slots is sorted.
func (s slotSet) toggle(slots []slot, marks []uint8) {
	switch {
	case s.folded == nil:
	case s.folded.dense != nil:
		words := s.folded.dense
		for i, x := range slots {
			if word := int(x / 64); word < len(words) {
				marks[i] ^= uint8(words[word] >> (x % 64) & 1)
			}
		}
	default:
		for i, x := range slots {
			if s.folded.Contains(x) {
				marks[i] ^= 1
			}
		}
	}
	for _, flipped := range s.flipped {
		if i, found := slices.BinarySearch(slots, flipped); found {
			marks[i] ^= 1
		}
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

// intersect returns, in order, the slots that all of unions hold. The rarest comes first.
func intersect(unions []union) []slot {
	if len(unions) > 1 && !slices.ContainsFunc(unions, union.isSparse) {
		return intersectDense(unions)
	}
	slots := unions[0].bitmap().ToArray()
	for _, u := range unions[1:] {
		slots = u.filter(slots, false)
	}
	return slots
}

func (u union) isSparse() bool {
	return len(u.sets) == 0 || slices.ContainsFunc(u.sets, func(s slotSet) bool { return s.folded == nil || s.folded.dense == nil })
}

// A block is a stretch of a dense set, small enough for the stack.
type block [512]uint64

// intersectDense takes 64 slots at a step.
func intersectDense(unions []union) (slots []slot) {
	var common, other block
	for from, end := 0, unions[0].words(); from < end; from += len(common) {
		unions[0].copyTo(&common, from)
		for _, u := range unions[1:] {
			u.copyTo(&other, from)
			for i := range common {
				common[i] &= other[i]
			}
		}
		for i, word := range &common {
			for ; word != 0; word &= word - 1 {
				slots = append(slots, slot((from+i)*64+bits.TrailingZeros64(word)))
			}
		}
	}
	return slots
}

// words returns how many words it takes to hold a dense union.
func (u union) words() (count int) {
	for _, s := range u.sets {
		count = max(count, len(s.folded.dense))
		if len(s.flipped) > 0 {
			count = max(count, int(s.flipped[len(s.flipped)-1]/64)+1)
		}
	}
	return count
}

// copyTo sets b to the words of a dense union that start at from.
func (u union) copyTo(b *block, from int) {
	clear(b[:])
	for _, s := range u.sets {
		words := s.folded.dense[min(from, len(s.folded.dense)):]
		for i := range min(len(words), len(b)) {
			b[i] ^= words[i]
		}
		for _, flipped := range s.flipped {
			if i := int(flipped/64) - from; 0 <= i && i < len(b) {
				b[i] ^= 1 << (flipped % 64)
			}
		}
	}
}

// filter keeps, in place, the sorted slots that u holds or, if negated, those that it lacks.
func (u union) filter(slots []slot, negated bool) []slot {
	const mostTestedSingly = 8
	sets := u.sets
	if len(sets) > mostTestedSingly {
		sets = []slotSet{{folded: fold(u.bitmap())}}
	}
	marks := make([]uint8, len(slots))
	for _, s := range sets {
		s.toggle(slots, marks)
	}
	var invert uint8
	if negated {
		invert = 1
	}
	kept := 0
	for i, x := range slots { // with no branch, which would be mispredicted half the time
		slots[kept] = x
		kept += int(marks[i] ^ invert)
	}
	return slots[:kept]
}
