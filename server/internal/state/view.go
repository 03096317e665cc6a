package state

import (
	"sync"
	"sync/atomic"
)

// View is an index over one table, brought up to date from each commit's changes.
// It is built outside the write queue, by its first reader or in the background.
type View[V any] struct {
	slot  int
	empty func() V
}

// viewRule is a View with its types erased, so that a snapshot can hold all of them.
type viewRule struct {
	table  tableID
	update func(previous any, changes []item) any
}

// views is fixed after start-up.
var views []viewRule

// newView declares a view, as a package variable. update must leave previous as it is.
// It is given each name at most once, and may be told of deletions that previous lacks.
func newView[T, V any](table *Table[T], empty func() V, update func(previous V, put []Record[T], deleted []string) V) *View[V] {
	views = append(views, viewRule{table: table.id, update: func(previous any, changes []item) any {
		base, ok := previous.(V)
		if !ok {
			base = empty()
		}
		latest := make(map[string]int, len(changes))
		for i, change := range changes {
			latest[change.name] = i
		}
		put := make([]Record[T], 0, len(latest))
		var deleted []string
		for i, change := range changes {
			switch {
			case latest[change.name] != i:
			case change.record == nil:
				deleted = append(deleted, change.name)
			default:
				put = append(put, table.record(change))
			}
		}
		return update(base, put, deleted)
	}})
	return &View[V]{slot: len(views) - 1, empty: empty}
}

// Get returns the view at s.
func (v *View[V]) Get(s *Snapshot) V {
	if built, ok := s.views[v.slot].value(v.slot).(V); ok {
		return built
	}
	return v.empty()
}

// viewCell is a view at one snapshot: the cell before it, plus changes.
type viewCell struct {
	owner atomic.Pointer[Snapshot] // the builder that may still add changes

	mu       sync.Mutex
	built    atomic.Bool
	previous *viewCell
	changes  []item
	result   any
}

func (c *viewCell) value(slot int) any {
	if c == nil {
		return nil
	}
	if c.built.Load() {
		return c.result
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.built.Load() {
		c.owner.Store(nil)
		c.result = views[slot].update(c.previous.value(slot), c.changes)
		c.previous, c.changes = nil, nil
		c.built.Store(true)
	}
	return c.result
}

func (b *builder) noteForViews(o op) {
	for slot, rule := range views {
		if rule.table != o.table {
			continue
		}
		cell := b.views[slot]
		if cell == nil || cell.owner.Load() != b.Snapshot {
			cell = &viewCell{previous: cell}
			cell.owner.Store(b.Snapshot)
			b.views[slot] = cell
		}
		cell.changes = append(cell.changes, item{name: o.name, record: o.record})
	}
}
