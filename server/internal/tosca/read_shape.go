package tosca

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// textOf returns a scalar as written, and nothing for any other value.
func textOf(v *value.Value) string {
	if !v.IsScalar() {
		return ""
	}
	return v.Text()
}

// firstOf returns the value of the first of keys that is set in v.
func firstOf(v *value.Value, keys ...string) *value.Value {
	for _, key := range keys {
		if found := v.Get(key); !found.IsNull() {
			return found
		}
	}
	return nil
}

// itemsOf returns a list's items, or a lone value as the only item.
func itemsOf(v *value.Value) []*value.Value {
	if v.IsNull() || v.Kind() == value.List {
		return v.Items()
	}
	return []*value.Value{v}
}

// namedItems returns the entries of a map, or of each map in a list. TOSCA asks for one
// form here and the other there, and authors mix them up.
func namedItems(v *value.Value) []value.Entry {
	if v.Kind() == value.Map {
		return v.Entries()
	}
	var entries []value.Entry
	for _, item := range v.Items() {
		entries = append(entries, item.Entries()...)
	}
	return entries
}

// keySet lists the keys that some part of a template may have.
type keySet []string

func keys(words string) keySet { return strings.Fields(words) }

func (k keySet) has(key string) bool { return slices.Contains(k, key) }

func (k keySet) hasAll(v *value.Value) bool {
	return !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !k.has(e.Key) })
}

// section returns the entries of the map that body holds under key, if it holds any.
func (s *scope) section(body *value.Value, key string, of *subject) []value.Entry {
	v := body.Get(key)
	if !v.IsNull() && v.Kind() != value.Map {
		s.fail(v.Place(), "%s of %s must be a map, not %s", key, of, v.Kind())
	}
	return v.Entries()
}

// checkKeys reports a body that is no map, and warns of keys that it should not have.
func (s *scope) checkKeys(body *value.Value, allowed keySet, of *subject) {
	if !body.IsNull() && body.Kind() != value.Map {
		s.fail(body.Place(), "%s must be a map, not %s", of, body.Kind())
	}
	for _, e := range body.Entries() {
		if !allowed.has(e.Key) {
			s.warn(e.Place, "%s has the unknown key %q, which is ignored%s",
				of, e.Key, s.hint(e.Key, "keys of "+of.kind, slices.Values(allowed)))
		}
	}
}

func (s *scope) description(body *value.Value, of *subject) string {
	v := body.Get("description")
	if !v.IsNull() && !v.IsScalar() || s.doc.dialect.is2() && v.IsScalar() && v.Kind() != value.String {
		s.warn(v.Place(), "the description of %s must be text, not %s", of, v.Kind())
	}
	return strings.TrimSpace(textOf(v))
}

func (s *scope) metadata(body *value.Value, of *subject) Metadata {
	v := body.Get("metadata")
	if v.IsScalar() {
		s.warn(v.Place(), "the metadata of %s must be a map, not %s", of, v.Kind())
	}
	var metadata Metadata
	for _, e := range namedItems(v) {
		text := textOf(e.Value)
		if e.Value.Len() > 0 {
			text = e.Value.String()
			s.spendText(len(text), e.Place)
		}
		if s.doc.dialect.is2() && (e.Value.IsNull() || e.Key == "template_name" && e.Value.IsScalar() && e.Value.Kind() != value.String) {
			s.warn(e.Place, "the metadata %q of %s must be text, not %s", e.Key, of, e.Value.Kind())
		}
		if text != "" && s.spend(1, e.Place) {
			metadata = append(metadata, MetadataEntry{Key: e.Key, Value: text})
		}
	}
	return metadata
}
