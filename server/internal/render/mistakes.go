package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// A merge that is allowed may still be far from what its author meant. The checks in this
// file warn of those that almost surely are. They name keys and places, never a value.

const (
	mostWarnings = 1000
	// Looking for near matches is quadratic, so it is left out beyond this many pairs.
	mostComparisons = 1 << 18
)

func (m merger) warn(at value.Place, format string, args ...any) {
	if m.warnings != nil && len(*m.warnings) < mostWarnings {
		m.warnings.Add(at.Pos(), format, args...)
	}
}

// checkNewKey looks at a field of p that the map old lacks.
func (m merger) checkNewKey(f field, p *patch, old *value.Value) {
	if old.Len() == 0 || old.Len()*len(p.fields) > mostComparisons {
		return
	}
	if strings.Contains(f.key, ".") && findVar(old, f.key) != nil {
		m.warn(f.place, "%q is one key, not a path, so it leaves the value at %s as it is; nest the keys to reach that",
			f.key, findVar(old, f.key).Pos())
		return
	}
	near, ok := misspelt(f.key, old.Keys())
	switch {
	case !ok || slices.ContainsFunc(p.fields, func(other field) bool { return other.key == near }):
	case f.patch.op == opDelete:
		m.warn(f.place, "there is no key %q to delete; did you mean %q?", f.key, near)
	case f.patch.isCollection() == (old.Get(near).Kind() >= value.List) || old.Get(near).IsNull():
		m.warn(f.place, "the key %q is new, and overrides nothing; did you mean %q?", f.key, near)
	}
}

func (p *patch) isCollection() bool { return p.op != opSet || p.value.Kind() >= value.List }

// checkOverwrite looks at a patch that takes the place of old without saying $patch: replace.
func (m merger) checkOverwrite(p *patch, old *value.Value) {
	v := p.value
	switch {
	case old.Len() == 0:
		if old.Kind() == value.Double && old.Notation() == value.PlainYAML && value.Equal(old, v) && isVersion(v) != isVersion(old) {
			m.warn(p.place, "this is the same number as the one at %s, so it changes nothing; put a version in quotes", old.Pos())
		}
	case p.op == opMergeKeys:
		m.warn(p.place, "this map replaces the whole list at %s; change its items with $patch: merge, "+
			"or write $patch: replace if that is meant", old.Pos())
	case v.Kind() == value.Null:
		if v.Text() == "" {
			m.warn(p.place, "a key with nothing after it is null, which wipes %s at %s; "+
				"remove the key to keep that, or write null if it is meant", old.Kind(), old.Pos())
		}
	case v.Kind() != old.Kind():
		m.warn(p.place, "%s replaces all of %s at %s; write {$patch: replace, $value: ...} if that is meant",
			v.Kind(), old.Kind(), old.Pos())
	default:
		m.checkListOverwrite(v, old)
	}
}

// checkListOverwrite finds an item that repeats only a part of the item of the same name,
// as if the two would be merged.
func (m merger) checkListOverwrite(list, old *value.Value) {
	if list.Len()*old.Len() > mostComparisons {
		return
	}
	for _, item := range list.Items() {
		if len(item.Entries()) == 0 {
			continue
		}
		name := item.Entries()[max(item.Find("name"), 0)]
		if !isNameKey(name.Key) {
			continue
		}
		i := slices.IndexFunc(old.Items(), func(other *value.Value) bool { return value.Equal(other.Get(name.Key), name.Value) })
		if i < 0 {
			continue
		}
		if was := old.Items()[i]; len(keysMissingFrom(was, item)) == 0 && was.Len() > item.Len() {
			m.warn(item.Place(), "a list replaces the old one whole, so the item at %s loses %q; "+
				"to keep that use {$patch: merge, $key: %s, $items: [...]}, or else {$patch: replace, $items: [...]}",
				was.Pos(), keysMissingFrom(item, was), name.Key)
		}
	}
}

func isNameKey(key string) bool {
	parts := words(key)
	return len(parts) > 0 && slices.Contains([]string{"name", "id", "key", "host", "port", "path"}, parts[len(parts)-1])
}

// keysMissingFrom returns the keys of other that v lacks.
func keysMissingFrom(v, other *value.Value) []string {
	return slices.DeleteFunc(slices.Collect(other.Keys()), func(key string) bool { return v.Get(key) != nil })
}

// checkNewItem looks at an item of $patch: merge that matches none in the list old.
func (m merger) checkNewItem(item keyedItem, p *patch, old *value.Value) {
	if old.Len()*len(p.items) > mostComparisons {
		return
	}
	outcome := "is added as a new one"
	if item.patch.op == opDelete {
		outcome = "deletes nothing"
	}
	for _, other := range old.Items() {
		id := itemID(other, p.match)
		if id == nil || !isNearID(item.id, id) || slices.ContainsFunc(p.items, func(k keyedItem) bool { return value.Equal(k.id, id) }) {
			continue
		}
		m.warn(item.patch.place, "no item has this %s, so it %s; did you mean the one at %s, which differs only in spelling or type?",
			p.matchText(), outcome, other.Pos())
		return
	}
}

func isNearID(id, known *value.Value) bool {
	for i, v := range id.Items() {
		other := known.Items()[i]
		_, isTypo := misspelt(v.Text(), slices.Values([]string{other.Text()}))
		if !isTypo && cmp.Or(v.Text(), v.String()) != cmp.Or(other.Text(), other.String()) {
			return false
		}
	}
	return true
}
