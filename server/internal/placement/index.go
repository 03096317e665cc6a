package placement

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/tidwall/btree"
)

// An indexKey is something that a cluster has and the index can look up.
type indexKey struct {
	kind       indexKeyKind
	key, value string
}

type indexKeyKind uint8

const (
	isCluster   indexKeyKind = iota // every cluster has this index key
	hasProvider                     // key is the provider
	hasState                        // key is the state; ready clusters are not listed
	hasKey
	hasValue
)

func (t indexKey) compare(u indexKey) int {
	switch {
	case t.kind != u.kind:
		return cmp.Compare(t.kind, u.kind)
	case t.key != u.key:
		return strings.Compare(t.key, u.key)
	}
	return strings.Compare(t.value, u.value)
}

// indexKeysOf yields the index keys of c that other, which may be nil, lacks.
func indexKeysOf(c, other *Cluster) iter.Seq[indexKey] {
	return func(yield func(indexKey) bool) {
		var otherLabels Labels
		if other != nil {
			otherLabels = other.Labels
		} else if !yield(indexKey{kind: isCluster}) || !yield(indexKey{kind: hasProvider, key: c.ID.Provider}) {
			return
		}
		if c.State != Ready && (other == nil || other.State != c.State) && !yield(stateKey(c.State)) {
			return
		}
		for _, l := range c.Labels {
			value, has := otherLabels.Get(l.Key)
			if !has && !yield(indexKey{kind: hasKey, key: l.Key}) {
				return
			}
			if (!has || value != l.Value) && !yield(indexKey{hasValue, l.Key, l.Value}) {
				return
			}
		}
	}
}

func stateKey(s State) indexKey { return indexKey{kind: hasState, key: s.String()} }

// A posting lists the clusters that have an index key. It is never empty.
type posting struct {
	indexKey
	slots slotSet
}

// index is the inverted index, from each index key to its clusters.
type index struct {
	postings *btree.BTreeG[*posting]
}

func (x index) slots(t indexKey) slotSet {
	if p, ok := x.postings.Get(&posting{indexKey: t}); ok {
		return p.slots
	}
	return slotSet{}
}

// each yields the postings of one kind; for hasValue, those of one key.
func (x index) each(kind indexKeyKind, key string) iter.Seq[*posting] {
	return func(yield func(*posting) bool) {
		x.postings.Ascend(&posting{indexKey: indexKey{kind: kind, key: key}}, func(p *posting) bool {
			return p.kind == kind && (kind != hasValue || p.key == key) && yield(p)
		})
	}
}

// known yields the providers, the label keys, or the values of one key.
func (x index) known(kind indexKeyKind, key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for p := range x.each(kind, key) {
			name := p.key
			if kind == hasValue {
				name = p.value
			}
			if !yield(name) {
				return
			}
		}
	}
}

// named returns the clusters that r asks for or, if it is negated, rules out.
func (x index) named(r *requirement) union {
	var u union
	switch r.op {
	case opExists, opAbsent:
		u.add(x.slots(indexKey{kind: hasKey, key: r.key}))
	case opIn, opNotIn:
		for _, value := range r.values {
			u.add(x.slots(indexKey{hasValue, r.key, value}))
		}
	case opGreater, opLess:
		for p := range x.each(hasValue, r.key) {
			if r.names(p.value) {
				u.add(p.slots)
			}
		}
	}
	return u
}

// match returns the clusters of a provider, or of all, that s selects.
// The caller must not change the bitmap.
func (x index) match(provider string, s Selector) *roaring.Bitmap {
	var wanted, unwanted []union
	for i := range s.requirements {
		if r := &s.requirements[i]; r.negated() {
			unwanted = append(unwanted, x.named(r))
		} else {
			wanted = append(wanted, x.named(r))
		}
	}
	if provider != "" || len(wanted) == 0 {
		wanted = append(wanted, x.scope(provider))
	}
	// Starting from the rarest keeps every intermediate result small.
	slices.SortFunc(wanted, func(a, b union) int { return cmp.Compare(a.size, b.size) })
	if len(wanted)+len(unwanted) == 1 {
		return wanted[0].bitmap()
	}
	slots := intersect(wanted)
	for _, u := range unwanted {
		slots = u.filter(slots, true)
	}
	return roaring.BitmapOf(slots...)
}

func (x index) scope(provider string) union {
	var u union
	if provider == "" {
		u.add(x.slots(indexKey{kind: isCluster}))
	} else {
		u.add(x.slots(indexKey{kind: hasProvider, key: provider}))
	}
	return u
}

// without returns a less b, which may be a itself.
func without(a, b *roaring.Bitmap) *roaring.Bitmap {
	if b.IsEmpty() {
		return a
	}
	return roaring.AndNot(a, b)
}

// indexChanges gathers what a batch does to each posting, so that each is rewritten once.
type indexChanges map[indexKey]*postingChange

type postingChange struct {
	added, removed []slot
}

// record notes that the cluster in a slot was before and is now after. Either may be nil.
func (changes indexChanges) record(s slot, before, after *Cluster) {
	if before != nil {
		for t := range indexKeysOf(before, after) {
			change := changes.of(t)
			change.removed = append(change.removed, s)
		}
	}
	if after != nil {
		for t := range indexKeysOf(after, before) {
			change := changes.of(t)
			change.added = append(change.added, s)
		}
	}
}

func (changes indexChanges) of(t indexKey) *postingChange {
	change := changes[t]
	if change == nil {
		change = &postingChange{}
		changes[t] = change
	}
	return change
}

func (x index) apply(changes indexChanges) index {
	next := index{fork(x.postings)}
	changed := make([]*posting, 0, len(changes))
	for t, change := range changes {
		changed = append(changed, &posting{indexKey: t, slots: x.slots(t).flip(change.added, change.removed)})
	}
	// In order, each insertion follows a path that the last one left in the cache.
	slices.SortFunc(changed, func(a, b *posting) int { return a.compare(b.indexKey) })
	for _, p := range changed {
		if p.slots.size == 0 {
			next.postings.Delete(p)
		} else {
			next.postings.Set(p)
		}
	}
	return next
}

// newTree returns a tree with small nodes, since a change copies each node on its path.
func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{Degree: 16, NoLocks: true})
}

// fork returns a tree that can be changed without changing t. Copy writes to its
// receiver, and t may be in use elsewhere, so it is called on a copy of t's header.
func fork[T any](t *btree.BTreeG[T]) *btree.BTreeG[T] {
	header := *t
	return header.Copy()
}
