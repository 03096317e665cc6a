package placement

import "slices"

// entry is a cluster with its place in the index.
type entry struct {
	*Cluster
	// ID is the cluster's, at hand: following the pointer would miss the CPU's cache.
	ID   ClusterID
	slot slot
	// rank never falls along the natural order, so that sorting compares names only
	// where two ranks are equal.
	rank uint64
}

func compareEntries(a, b *entry) int {
	switch {
	case a.rank < b.rank:
		return -1
	case a.rank > b.rank:
		return 1
	}
	return a.ID.Compare(b.ID)
}

const fanOut = 64

type (
	slotLeaf   [fanOut]*entry
	slotBranch [fanOut]*slotLeaf
)

// slotTable finds an entry by its slot. It is a trie, so that a copy shares with the
// original every node that it has not changed.
type slotTable struct {
	branches []*slotBranch
	used     slot      // slots below this have been given out
	free     *freeSlot // those given back
}

type freeSlot struct {
	slot slot
	next *freeSlot
}

func (t *slotTable) get(s slot) *entry {
	return t.branches[s/fanOut/fanOut][s/fanOut%fanOut][s%fanOut]
}

// slotEditor changes a copy of a slotTable, copying each node before its first change.
type slotEditor struct {
	slotTable
	original []*slotBranch
}

func (t *slotTable) edit() slotEditor {
	e := slotEditor{slotTable: *t, original: t.branches}
	e.branches = slices.Clone(t.branches)
	return e
}

func (e *slotEditor) take() slot {
	if reused := e.free; reused != nil {
		e.free = reused.next
		return reused.slot
	}
	e.used++
	return e.used - 1
}

func (e *slotEditor) release(s slot) {
	e.set(s, nil)
	e.free = &freeSlot{s, e.free}
}

func (e *slotEditor) set(s slot, to *entry) {
	i, j := int(s/fanOut/fanOut), s/fanOut%fanOut
	if i == len(e.branches) {
		e.branches = append(e.branches, nil)
	}
	var sharedBranch *slotBranch
	var sharedLeaf *slotLeaf
	if i < len(e.original) {
		sharedBranch = e.original[i]
		sharedLeaf = sharedBranch[j]
	}
	branch := unshare(&e.branches[i], sharedBranch)
	unshare(&branch[j], sharedLeaf)[s%fanOut] = to
}

// unshare makes *node safe to change: it creates it, or copies it if it is the shared one.
func unshare[T any](node **T, shared *T) *T {
	switch *node {
	case nil:
		*node = new(T)
	case shared:
		*node = new(*shared)
	}
	return *node
}
