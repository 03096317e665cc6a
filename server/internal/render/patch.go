package render

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// The keys of a directive.
const (
	patchKey        = "$patch"
	itemsKey        = "$items"
	matchKey        = "$key"
	valueKey        = "$value"
	escapedPatchKey = "$$patch"
)

type operation uint8

const (
	opSet          operation = iota // a scalar or list takes the old value's place
	opMergeKeys                     // a plain map
	opReplace                       // $patch: replace, with keys
	opReplaceValue                  // $patch: replace, with $items or $value
	opDelete                        // $patch: delete
	opAppend                        // $patch: append
	opMergeItems                    // $patch: merge
)

var directives = []string{"delete", "replace", "append", "merge"}

// patch is a value of an override with its directives understood, so that whatever is wrong
// with them is found when the override is stored.
type patch struct {
	op     operation
	place  value.Place
	attrs  *patch
	value  *value.Value // what opSet or opReplaceValue sets, or the list that opAppend adds
	fields []field      // of opMergeKeys and opReplace
	match  []string     // the fields by which opMergeItems finds an item
	items  []keyedItem
}

type field struct {
	key   string
	place value.Place
	typed bool // as in value.Entry
	patch *patch
}

type keyedItem struct {
	id    *value.Value // the list of its values for the fields to match
	patch *patch
}

func badOverride(pos problem.Pos, format string, args ...any) error {
	return problem.NewAt(problem.Invalid, ReasonBadOverride, pos, format, args...)
}

func compilePatches(documents []*value.Value) ([]*patch, error) {
	var patches []*patch
	for _, v := range documents {
		if v.Kind() != value.Map {
			return nil, badOverride(v.Pos(), "an override must be a map, and this is %s", v.Kind())
		}
		if v.Len() == 0 && v.Attrs().Len() == 0 {
			continue
		}
		p, err := compilePatch(v)
		if err != nil {
			return nil, err
		}
		if p.op == opDelete {
			return nil, badOverride(v.Pos(), "$patch: delete cannot remove the whole document; $patch: replace empties it")
		}
		patches = append(patches, p)
	}
	return patches, nil
}

func compilePatch(v *value.Value) (*patch, error) {
	p := &patch{place: v.Place()}
	var err error
	if v.Attrs().Len() > 0 {
		if p.attrs, err = compilePatch(v.Attrs()); err != nil {
			return nil, err
		}
		if p.attrs.op == opAppend || p.attrs.op == opMergeItems || p.attrs.op == opReplaceValue {
			return nil, badOverride(v.Pos(), "attributes are a map, so they take no directive for lists")
		}
	}
	switch {
	case v.Kind() != value.Map:
		p.value, err = literal(v.WithAttrs(nil))
	case v.Get(patchKey) == nil:
		p.op = opMergeKeys
		err = p.compileFields(v)
	default:
		err = p.compileDirective(v)
	}
	return p, err
}

func (p *patch) compileFields(v *value.Value) error {
	p.fields = make([]field, 0, v.Len())
	for _, e := range v.Entries() {
		if e.Key == patchKey {
			continue
		}
		child, err := compilePatch(e.Value)
		if err != nil {
			return err
		}
		p.fields = append(p.fields, field{key: unescape(e.Key), place: e.Place, typed: e.Typed, patch: child})
	}
	return nil
}

func (p *patch) compileDirective(v *value.Value) error {
	directive := v.Get(patchKey)
	switch directive.Text() {
	case "replace":
		return p.compileReplace(v)
	case "delete":
		p.op = opDelete
		return checkKeys(v)
	case "append":
		p.op = opAppend
		items, err := itemsOf(v, itemsKey)
		if err == nil {
			p.value, err = literal(items)
		}
		return err
	case "merge":
		p.op = opMergeItems
		return p.compileItems(v)
	}
	return badOverride(directive.Pos(), "unknown directive: $patch is delete, replace, append or merge, "+
		"and $$patch is a literal key%s", problem.DidYouMean(directive.Text(), slices.Values(directives)))
}

func (p *patch) compileReplace(v *value.Value) (err error) {
	if whole := cmp.Or(v.Get(valueKey), v.Get(itemsKey)); whole != nil && v.Len() == 2 {
		p.op = opReplaceValue
		p.value, err = literal(whole)
		return err
	}
	p.op = opReplace
	return p.compileFields(v)
}

// checkKeys requires a directive to have exactly the given keys beside $patch.
func checkKeys(v *value.Value, keys ...string) error {
	name := v.Get(patchKey).Text()
	for _, e := range v.Entries() {
		if e.Key != patchKey && !slices.Contains(keys, e.Key) {
			return badOverride(e.Pos(), "$patch: %s takes no key %q%s", name, e.Key,
				problem.DidYouMean(e.Key, slices.Values(keys)))
		}
	}
	for _, key := range keys {
		if v.Get(key) == nil {
			return badOverride(v.Pos(), "$patch: %s needs the key %s", name, key)
		}
	}
	return nil
}

func itemsOf(directive *value.Value, keys ...string) (*value.Value, error) {
	if err := checkKeys(directive, keys...); err != nil {
		return nil, err
	}
	items := directive.Get(itemsKey)
	if items.Kind() != value.List {
		return nil, badOverride(items.Pos(), "$items must be a list, and this is %s", items.Kind())
	}
	return items, nil
}

// literal returns v, in which no directive may stand, with its $$patch keys unescaped.
func literal(v *value.Value) (*value.Value, error) {
	if v.Get(patchKey) != nil {
		return nil, badOverride(v.Pos(), "a directive cannot stand inside a list that is taken as it is; "+
			"put the list under $patch: merge, or write $$patch for a literal key")
	}
	v, err := mapChildren(v, func(_ value.Step, child *value.Value) (*value.Value, error) { return literal(child) })
	if err != nil {
		return nil, err
	}
	attrs := v.Attrs()
	if attrs.Get(patchKey) != nil {
		return nil, badOverride(v.Pos(), "a directive cannot stand inside a list that is taken as it is")
	}
	return unescapeKeys(v).WithAttrs(unescapeKeys(attrs)), nil
}
