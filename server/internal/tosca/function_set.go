package tosca

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var setFunctions = []*function{
	{name: "has_entry", min: 2, max: 2, byType: true, apply: membership(entriesOf, lone, hasAll)},
	{name: "has_all_entries", min: 2, max: 2, byType: true, apply: membership(entriesOf, itemsOf, hasAll)},
	{name: "has_any_entry", min: 2, max: 2, byType: true, apply: membership(entriesOf, itemsOf, hasAny)},
	{name: "has_key", min: 2, max: 2, apply: membership(keysOf, lone, hasAll)},
	{name: "has_all_keys", min: 2, max: 2, apply: membership(keysOf, itemsOf, hasAll)},
	{name: "has_any_key", min: 2, max: 2, apply: membership(keysOf, itemsOf, hasAny)},
	{name: "union", min: 1, max: Unbounded, apply: distinct(func(int, int) bool { return true })},
	{name: "intersection", min: 1, max: Unbounded, apply: distinct(hasAll)},
}

func hasAll(found, of int) bool { return found == of }

func hasAny(found, _ int) bool { return found > 0 }

func lone(v *value.Value) []*value.Value { return []*value.Value{v} }

func entriesOf(v *value.Value, s *Schema) ([]*value.Value, *Schema, error) {
	if v.IsScalar() {
		return nil, nil, needs("a list or a map", v)
	}
	entries := slices.Clip(v.Items())
	for _, e := range v.Entries() {
		entries = append(entries, e.Value)
	}
	return entries, s.ofEntries(), nil
}

func keysOf(v *value.Value, _ *Schema) ([]*value.Value, *Schema, error) {
	if v.Kind() != value.Map {
		return nil, nil, needs("a map", v)
	}
	var names []*value.Value
	for key := range v.Keys() {
		names = append(names, value.NewString(key))
	}
	return names, &Schema{Type: primitives["string"]}, nil
}

// membership makes a test of how many of the wanted values the first argument has.
func membership(
	members func(*value.Value, *Schema) ([]*value.Value, *Schema, error),
	wanted func(*value.Value) []*value.Value,
	enough func(found, of int) bool,
) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		have, schema, err := members(c.args[0], c.schema)
		if err != nil {
			return nil, err
		}
		want := wanted(c.args[1])
		return value.NewBool(enough(countHeld(have, want, schema), len(want))), nil
	}
}

func holds(have []*value.Value, v *value.Value, s *Schema) bool {
	return slices.ContainsFunc(have, func(held *value.Value) bool { return equal(v, held, s) })
}

// countHeld counts the wanted values that are among those had.
func countHeld(have, want []*value.Value, s *Schema) int {
	byPrint := map[string][]*value.Value{}
	for _, v := range have {
		key := fingerprint(v, s)
		byPrint[key] = append(byPrint[key], v)
	}
	count := 0
	for _, v := range want {
		if holds(byPrint[fingerprint(v, s)], v, s) {
			count++
		}
	}
	return count
}

// fingerprint is the same for values that are equal, and seldom for others.
func fingerprint(v *value.Value, s *Schema) string {
	if !v.IsScalar() {
		var parts []string
		for _, item := range v.Items() {
			parts = append(parts, fingerprint(item, s.entrySchema()))
		}
		for _, e := range v.Entries() {
			parts = append(parts, e.Key+fingerprint(e.Value, s.at(e.Key)))
		}
		if v.Kind() == value.Map {
			slices.Sort(parts)
		}
		return strings.Join(parts, ",")
	}
	switch s.base() {
	case stringType, bytesType:
		return v.Text()
	case booleanType:
		return asBoolean(v, true).Canonical()
	case versionType:
		return strings.Trim(strings.ReplaceAll(v.Text(), "0", ""), ".-")
	case timestampType:
		t, _ := parseTimestamp(v.Text())
		return t.UTC().String()
	}
	f, ok := floatOf(v)
	if s.base() == scalarType && s.Type.units != nil {
		amount, err := s.Type.units.amount(v)
		f, ok = float64(float32(amount)), err == nil
	}
	if !ok {
		return v.Canonical()
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

// distinct makes a function that lists each item of its arguments once, if enough of them have it.
func distinct(enough func(found, of int) bool) func(call) (*value.Value, error) {
	type member struct {
		item        *value.Value
		lists, last int
	}
	return func(c call) (*value.Value, error) {
		var members []*member
		schema, byPrint := c.schema.entrySchema(), map[string][]*member{}
		for i, list := range c.args {
			if !isList(list) {
				return nil, needs("a list", list)
			}
			for _, item := range list.Items() {
				key := fingerprint(item, schema)
				at := slices.IndexFunc(byPrint[key], func(m *member) bool { return equal(m.item, item, schema) })
				if at < 0 {
					m := &member{item: item, lists: 1, last: i}
					members, byPrint[key] = append(members, m), append(byPrint[key], m)
				} else if m := byPrint[key][at]; m.last != i {
					m.lists, m.last = m.lists+1, i
				}
			}
		}
		items := []*value.Value{}
		for _, m := range members {
			if enough(m.lists, len(c.args)) {
				items = append(items, m.item)
			}
		}
		return value.NewList(items), nil
	}
}
