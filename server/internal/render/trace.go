package render

import "github.com/berth-io/berth/server/internal/value"

// trace is the history of one place in a document. It exists only where a layer reached:
// anything else is as the layer of the nearest trace above left it. A nil *trace records
// nothing.
type trace struct {
	layer     *layer      // that set or deleted the value; nil is the base
	isDeleted bool        // the layer deleted it,
	deletedAt value.Place // with the directive here
	replaced  []assignment

	attrs   *trace
	keys    map[string]*trace
	items   map[int]*trace
	dropped []droppedItem
}

// assignment is what a layer once made of a place: a value, or nil for a deletion.
type assignment struct {
	layer *layer
	value *value.Value
	place value.Place
}

// droppedItem is the trace of an item that was deleted from a list, and the index it had.
type droppedItem struct {
	index int
	trace *trace
}

// set records that l puts a new value in the place of old. Attributes outlive that.
func (t *trace) set(l *layer, old *value.Value) {
	if t == nil {
		return
	}
	switch {
	case old != nil:
		t.replaced = append(t.replaced, assignment{layer: t.layer, value: old, place: old.Place()})
	case t.isDeleted && t.layer != l:
		t.replaced = append(t.replaced, assignment{layer: t.layer, place: t.deletedAt})
	}
	*t = trace{layer: l, replaced: t.replaced, attrs: t.attrs}
}

// deleted records that l removes old, if there is one, with its attributes.
func (t *trace) deleted(l *layer, old *value.Value, at value.Place) {
	if t == nil || old == nil {
		return
	}
	t.set(l, old)
	t.isDeleted, t.deletedAt, t.attrs = true, at, nil
}

func (t *trace) attributes() *trace {
	if t == nil {
		return nil
	}
	if t.attrs == nil {
		t.attrs = &trace{layer: t.layer}
	}
	return t.attrs
}

func (t *trace) key(key string) *trace {
	if t == nil {
		return nil
	}
	return childTrace(&t.keys, key, t.layer)
}

func (t *trace) item(i int) *trace {
	if t == nil {
		return nil
	}
	return childTrace(&t.items, i, t.layer)
}

func childTrace[K comparable](traces *map[K]*trace, key K, inherited *layer) *trace {
	if *traces == nil {
		*traces = map[K]*trace{}
	}
	if (*traces)[key] == nil {
		(*traces)[key] = &trace{layer: inherited}
	}
	return (*traces)[key]
}

// renumberItems renumbers the traces of a list's items as the nil ones are taken out.
func (t *trace) renumberItems(items []*value.Value) {
	if t == nil {
		return
	}
	before, kept := t.items, 0
	t.items = map[int]*trace{}
	for i, item := range items {
		if item == nil {
			t.dropped = append(t.dropped, droppedItem{index: i, trace: before[i]})
			continue
		}
		if before[i] != nil {
			t.items[kept] = before[i]
		}
		kept++
	}
}

// below returns the trace of a child, made up if no layer reached that.
func (t *trace) below(step value.Step) *trace {
	parent, found := t, t.keys[step.Key]
	switch step.Kind {
	case value.KeyStep:
	case value.IndexStep:
		found = t.items[step.Index]
	case value.AttrStep:
		parent = t.attributes()
		found = parent.keys[step.Key]
	}
	if found == nil {
		return &trace{layer: parent.layer}
	}
	return found
}
