package kube

import (
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// Change is one difference between two streams. It holds no sensitive value.
type Change struct {
	Object ID
	Field  // zero if the whole object came or went
	// Added and Removed are both false for a value that changed.
	Added, Removed bool
	Old, New       string // each on one line; empty where there is none, and for a whole object
}

// Diff returns how after differs from before, in the order in which objects are written.
// The order of objects and of keys makes no difference, and neither do kept values.
func Diff(before, after Stream, redact Redact) []Change {
	before, _ = before.WithoutKept()
	after, _ = after.WithoutKept()
	// A chart may have one object twice, once as a hook.
	old := map[ID][]*Object{}
	for _, o := range before.Sorted() {
		id := o.ID.In(before.Namespace)
		old[id] = append(old[id], o)
	}
	var d differ
	for _, o := range after.Sorted() {
		d.object = o.ID.In(after.Namespace)
		if len(old[d.object]) == 0 {
			d.changes = append(d.changes, Change{Object: d.object, Added: true})
			continue
		}
		was := old[d.object][0].Value
		if old[d.object] = old[d.object][1:]; was != o.Value {
			d.compare(Field{}, side{was, redact.Apply(was)}, side{o.Value, redact.Apply(o.Value)})
		}
	}
	for id, left := range old {
		for range left {
			d.changes = append(d.changes, Change{Object: id, Removed: true})
		}
	}
	slices.SortStableFunc(d.changes, func(a, b Change) int { return compareIDs(a.Object, b.Object) })
	return d.changes
}

// side is a value of one of the objects, and what may be shown of it.
type side struct{ actual, shown *value.Value }

func (s side) get(key string) side { return side{s.actual.Get(key), s.shown.Get(key)} }

func (s side) item(i int) side {
	if i < 0 {
		return side{}
	}
	return side{s.actual.Items()[i], s.shown.Items()[i]}
}

type differ struct {
	object  ID
	changes []Change
}

func (d *differ) compare(at Field, old, current side) {
	kind := old.actual.Kind()
	switch {
	case value.Equal(old.actual, current.actual):
	case kind != current.actual.Kind() || kind < value.List || isHidden(old.shown) || isHidden(current.shown):
		d.add(at, old.shown, current.shown)
	case kind == value.List:
		d.compareItems(at, old, current)
	default:
		keys := slices.AppendSeq(slices.Collect(old.actual.Keys()), current.actual.Keys())
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if was, now := old.get(key), current.get(key); !value.Equal(was.actual, now.actual) {
				d.compare(at.key(key), was, now)
			}
		}
	}
}

func (d *differ) add(at Field, old, current *value.Value) {
	d.changes = append(d.changes, Change{
		Object: d.object, Field: at, Added: old == nil, Removed: current == nil, Old: Show(old), New: Show(current),
	})
}

func (d *differ) compareItems(at Field, old, current side) {
	// A hidden key must not name an item, so the key is found in what may be shown.
	key := listKey(old.shown.Items(), current.shown.Items())
	if slices.ContainsFunc(slices.Concat(old.shown.Items(), current.shown.Items()), func(item *value.Value) bool { return isHidden(item.Get(key)) }) {
		key = ""
	}
	var pairs []pair
	if key == "" {
		pairs = pairByContent(old.actual.Items(), current.actual.Items())
	} else {
		pairs = pairByKey(old.actual.Items(), current.actual.Items(), key)
		d.compareOrder(at, old, key, pairs)
	}
	for _, p := range pairs {
		was, now := old.item(p.old), current.item(p.current)
		if now.actual == nil {
			d.compare(at.item(p.old, key, was.actual), was, now)
		} else {
			d.compare(at.item(p.current, key, now.actual), was, now)
		}
	}
}

// compareOrder reports items that changed places, as two lists of their keys. Order
// matters to Kubernetes: init containers run in it, and variables refer to earlier ones.
func (d *differ) compareOrder(at Field, old side, key string, pairs []pair) {
	var order []int
	for _, p := range pairs {
		if p.old >= 0 && p.current >= 0 {
			order = append(order, p.old)
		}
	}
	keys := func(order []int) *value.Value {
		var names []*value.Value
		for _, i := range order {
			names = append(names, old.item(i).actual.Get(key))
		}
		return value.NewList(names)
	}
	if !slices.IsSorted(order) {
		d.add(at, keys(slices.Sorted(slices.Values(order))), keys(order))
	}
}

// pair is the indexes of an item before and after, with -1 where it is missing.
type pair struct{ old, current int }

func pairByKey(old, current []*value.Value, key string) (pairs []pair) {
	left := make(map[string]int, len(old))
	for i, item := range old {
		left[item.Get(key).Canonical()] = i
	}
	for j, item := range current {
		i, found := left[item.Get(key).Canonical()]
		if delete(left, item.Get(key).Canonical()); !found {
			i = -1
		}
		pairs = append(pairs, pair{i, j})
	}
	for i, item := range old {
		if _, gone := left[item.Get(key).Canonical()]; gone {
			pairs = append(pairs, pair{i, -1})
		}
	}
	return pairs
}

// pairByContent pairs what lies between the items that stayed, so that one item put in or
// taken out is one change, and not a shift of all that follow.
func pairByContent(old, current []*value.Value) (pairs []pair) {
	var next pair
	for _, stayed := range append(commonItems(old, current), pair{len(old), len(current)}) {
		for next.old < stayed.old || next.current < stayed.current {
			p := pair{-1, -1}
			if next.old < stayed.old {
				p.old, next.old = next.old, next.old+1
			}
			if next.current < stayed.current {
				p.current, next.current = next.current, next.current+1
			}
			pairs = append(pairs, p)
		}
		next = pair{stayed.old + 1, stayed.current + 1}
	}
	return pairs
}

// commonItems returns a longest common subsequence, or none of lists too long for its table.
func commonItems(old, current []*value.Value) (common []pair) {
	const largestTable = 1 << 22
	if len(old)*len(current) > largestTable {
		return nil
	}
	longest := make([][]int32, len(old)+1) // of old[i:] and current[j:]
	for i := len(old); i >= 0; i-- {
		longest[i] = make([]int32, len(current)+1)
		for j := len(current) - 1; j >= 0 && i < len(old); j-- {
			longest[i][j] = max(longest[i+1][j], longest[i][j+1])
			if value.Equal(old[i], current[j]) {
				longest[i][j] = longest[i+1][j+1] + 1
			}
		}
	}
	for i, j := 0, 0; i < len(old) && j < len(current); {
		switch {
		case value.Equal(old[i], current[j]):
			common, i, j = append(common, pair{i, j}), i+1, j+1
		case longest[i+1][j] >= longest[i][j+1]:
			i++
		default:
			j++
		}
	}
	return common
}
