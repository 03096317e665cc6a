package render

import (
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// children yields the attributes of v, and then its entries or items.
func children(v *value.Value) iter.Seq2[value.Step, *value.Value] {
	return func(yield func(value.Step, *value.Value) bool) {
		for _, e := range v.Attrs().Entries() {
			if !yield(value.Step{Kind: value.AttrStep, Key: e.Key}, e.Value) {
				return
			}
		}
		for _, e := range v.Entries() {
			if !yield(value.Step{Kind: value.KeyStep, Key: e.Key}, e.Value) {
				return
			}
		}
		for i, item := range v.Items() {
			if !yield(value.Step{Kind: value.IndexStep, Index: i}, item) {
				return
			}
		}
	}
}

// childAt returns the child of v that step leads to, or nil.
func childAt(v *value.Value, step value.Step) *value.Value {
	switch {
	case step.Kind == value.AttrStep:
		return v.Attrs().Get(step.Key)
	case step.Kind == value.KeyStep:
		return v.Get(step.Key)
	case step.Index < len(v.Items()):
		return v.Items()[step.Index]
	default:
		return nil
	}
}

// changeFunc returns what a child becomes, which is the child itself if nothing changes.
type changeFunc func(value.Step, *value.Value) (*value.Value, error)

// mapChildren returns v with each child changed. It copies v only if a child did change.
func mapChildren(v *value.Value, change changeFunc) (*value.Value, error) {
	attrs, err := mapEntries(v.Attrs(), value.AttrStep, change)
	if err != nil {
		return nil, err
	}
	if v.Kind() == value.List {
		v, err = mapItems(v, change)
	} else {
		v, err = mapEntries(v, value.KeyStep, change)
	}
	if err != nil {
		return nil, err
	}
	return v.WithAttrs(attrs), nil
}

func mapEntries(v *value.Value, kind value.StepKind, change changeFunc) (*value.Value, error) {
	var entries []value.Entry
	for i, e := range v.Entries() {
		changed, err := change(value.Step{Kind: kind, Key: e.Key}, e.Value)
		if err != nil {
			return nil, err
		}
		if changed != e.Value {
			if entries == nil {
				entries = slices.Clone(v.Entries())
			}
			entries[i].Value = changed
		}
	}
	if entries == nil {
		return v, nil
	}
	return value.NewMap(entries).At(v.Place()), nil
}

func mapItems(v *value.Value, change changeFunc) (*value.Value, error) {
	var items []*value.Value
	for i, item := range v.Items() {
		changed, err := change(value.Step{Kind: value.IndexStep, Index: i}, item)
		if err != nil {
			return nil, err
		}
		if changed != item {
			if items == nil {
				items = slices.Clone(v.Items())
			}
			items[i] = changed
		}
	}
	if items == nil {
		return v, nil
	}
	return value.NewList(items).At(v.Place()), nil
}
