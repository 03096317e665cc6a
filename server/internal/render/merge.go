package render

import (
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// merger applies the patches of one layer. It copies only the maps and lists that lie on
// the way to a change, and shares all else with its inputs, which it never alters.
//
// Each method takes the trace of its target, which is nil unless an explanation is wanted.
type merger struct {
	layer    *layer
	warnings *problem.List // may be nil
}

func (m merger) applyAll(patches []*patch, v *value.Value, t *trace) (*value.Value, error) {
	for _, p := range patches {
		var err error
		if v, err = m.apply(p, v, t); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// apply returns what old, which may be absent, becomes. That is nil if it is deleted.
func (m merger) apply(p *patch, old *value.Value, t *trace) (*value.Value, error) {
	if p.op == opDelete {
		t.deleted(m.layer, old, p.place)
		return nil, nil
	}
	if p.op == opReplace || p.op == opReplaceValue {
		t.deleted(m.layer, old, p.place)
		old = nil
	}
	attrs, attrsTrace := old.Attrs(), t.attributes()
	var v *value.Value
	var err error
	if p.attrs != nil {
		if attrs, err = m.apply(p.attrs, attrs, attrsTrace); err != nil {
			return nil, err
		}
		if attrs.Len() == 0 {
			attrs = nil
		}
	}
	switch p.op {
	case opSet, opReplaceValue:
		m.checkOverwrite(p, old)
		t.set(m.layer, old)
		v = p.value
	case opAppend, opMergeItems:
		v, err = m.changeList(p, old, t)
	default:
		v, err = m.mergeKeys(p, old, t)
	}
	if err != nil {
		return nil, err
	}
	if p.op == opReplaceValue && attrs == nil {
		return v, nil // with the attributes that $value has
	}
	return v.WithAttrs(attrs), nil
}

func (m merger) mergeKeys(p *patch, old *value.Value, t *trace) (*value.Value, error) {
	if old.Kind() != value.Map {
		m.checkOverwrite(p, old)
		t.set(m.layer, old)
		old = value.NewMap(nil).At(p.place)
	}
	var entries []value.Entry
	sameKeys := true
	for _, f := range p.fields {
		i := old.Find(f.key)
		var before *value.Value
		if i >= 0 {
			before = old.Entries()[i].Value
		} else {
			m.checkNewKey(f, p, old)
		}
		after, err := m.apply(f.patch, before, t.key(f.key))
		if err != nil {
			return nil, err
		}
		if after == before {
			continue
		}
		sameKeys = sameKeys && before != nil && after != nil
		if entries == nil {
			entries = append(make([]value.Entry, 0, old.Len()+len(p.fields)), old.Entries()...)
		}
		if i >= 0 {
			entries[i].Value = after
		} else {
			entries = append(entries, value.Entry{Key: f.key, Value: after, Place: f.place, Typed: f.typed})
		}
	}
	if entries == nil {
		return old, nil
	}
	if sameKeys {
		return old.WithValues(entries), nil
	}
	entries = slices.DeleteFunc(entries, func(e value.Entry) bool { return e.Value == nil })
	return value.NewMap(entries).At(old.Place()), nil
}

func (m merger) changeList(p *patch, old *value.Value, t *trace) (*value.Value, error) {
	if old.IsNull() {
		t.set(m.layer, old)
		old = value.NewList(nil).At(p.place)
	}
	if old.Kind() != value.List {
		return nil, badOverride(p.place.Pos(), "this directive needs a list, but the value to change, from %s, is %s",
			old.Pos(), old.Kind())
	}
	if p.op == opMergeItems {
		return m.mergeItems(p, old, t)
	}
	for i := range p.value.Len() {
		t.item(old.Len()+i).set(m.layer, nil)
	}
	return value.NewList(slices.Concat(old.Items(), p.value.Items())).At(old.Place()), nil
}
