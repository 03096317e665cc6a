package render

import (
	"fmt"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// compileItems reads a $patch: merge.
func (p *patch) compileItems(v *value.Value) error {
	items, err := itemsOf(v, matchKey, itemsKey)
	if err != nil {
		return err
	}
	names := v.Get(matchKey).Items()
	if len(names) == 0 {
		names = []*value.Value{v.Get(matchKey)}
	}
	for _, name := range names {
		if name.Kind() != value.String {
			return badOverride(name.Pos(), "$key must be the name of a field, or a list of names, and this is %s", name.Kind())
		}
		p.match = append(p.match, name.Text())
	}
	for _, item := range items.Items() {
		compiled, err := compileItem(item, p.match)
		if err != nil {
			return err
		}
		p.items = append(p.items, compiled)
	}
	return nil
}

func compileItem(item *value.Value, match []string) (keyedItem, error) {
	for _, name := range match {
		if item.Get(name) == nil {
			return keyedItem{}, badOverride(item.Pos(), "each item of $patch: merge must be a map with the field %q", name)
		}
	}
	id, err := literal(itemID(item, match))
	if err != nil {
		return keyedItem{}, err
	}
	if item.Get(patchKey).Text() == "delete" {
		return keyedItem{id: id, patch: &patch{op: opDelete, place: item.Place()}}, checkKeys(item, match...)
	}
	p, err := compilePatch(item)
	return keyedItem{id: id, patch: p}, err
}

// itemID returns the list of an item's values for the fields to match, or nil if it lacks one.
func itemID(item *value.Value, match []string) *value.Value {
	values := make([]*value.Value, len(match))
	for i, name := range match {
		if values[i] = item.Get(name); values[i] == nil {
			return nil
		}
	}
	return value.NewList(values)
}

// identity is the same text for equal values, and differs otherwise.
func identity(v *value.Value) string { return value.SortKeys(v).String() }

// matchText names the fields to match, for a message.
func (p *patch) matchText() string {
	if len(p.match) == 1 {
		return fmt.Sprintf("%q", p.match[0])
	}
	return fmt.Sprintf("%q", p.match)
}

func (m merger) mergeItems(p *patch, old *value.Value, t *trace) (*value.Value, error) {
	items := slices.Clone(old.Items())
	matches := make(map[string][]int, len(items))
	for i, item := range items {
		if id := itemID(item, p.match); id != nil {
			matches[identity(id)] = append(matches[identity(id)], i)
		}
	}
	earlier := map[string]*patch{}
	for _, item := range p.items {
		id := identity(item.id)
		found := matches[id]
		if first := earlier[id]; first != nil && first.op != opDelete {
			m.warn(item.patch.place, "this item has the same %s as the one at line %d, so it changes that one instead of being another; "+
				"to keep both, give $key a list of the fields that tell them apart", p.matchText(), first.place.Pos().Line)
		} else if first == nil && len(found) == 0 {
			m.checkNewItem(item, p, old)
		}
		earlier[id] = item.patch
		switch {
		case len(found) > 1:
			return nil, badOverride(item.patch.place.Pos(), "%d items of the list have this item's %s, the first two at %s and %s; "+
				"give $key a list of the fields that tell them apart", len(found), p.matchText(), items[found[0]].Pos(), items[found[1]].Pos())
		case len(found) == 0 && item.patch.op == opDelete:
			continue
		case len(found) == 0:
			found, items = []int{len(items)}, append(items, nil)
			matches[id] = found
		}
		i := found[0]
		var err error
		if items[i], err = m.apply(item.patch, items[i], t.item(i)); err != nil {
			return nil, err
		}
		if items[i] == nil {
			delete(matches, id)
		}
	}
	t.renumberItems(items)
	items = slices.DeleteFunc(items, func(item *value.Value) bool { return item == nil })
	return value.NewList(items).At(old.Place()), nil
}
