package kube

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// Field is a place in an object. The zero Field is the whole object.
type Field struct {
	// Path names list items by their keys: spec.containers[app].ports[containerPort=80].
	Path string
	// Pointer is the same place as a JSON Pointer, with indexes.
	Pointer string
}

// Holds reports whether other is f, or lies within it.
func (f Field) Holds(other Field) bool {
	rest, ok := strings.CutPrefix(other.Path, f.Path)
	return ok && (f.Path == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (f Field) key(key string) Field {
	step := value.Path{}.Key(key)
	return Field{Path: strings.TrimPrefix(f.Path+"."+step.String(), "."), Pointer: f.Pointer + step.Pointer()}
}

// item returns the field of a list's item, named by its key if the list has one.
func (f Field) item(i int, key string, item *value.Value) Field {
	label := strconv.Itoa(i)
	switch key {
	case "":
	case "name":
		label = item.Get(key).Canonical()
	default:
		label = key + "=" + item.Get(key).Canonical()
	}
	return Field{Path: f.Path + "[" + label + "]", Pointer: f.Pointer + "/" + strconv.Itoa(i)}
}

// listKeys are the fields by which Kubernetes tells the items of its lists apart. They are
// tried on any list, so that those of custom resources are compared as well.
var listKeys = []string{"name", "mountPath", "containerPort", "port", "devicePath", "ip", "topologyKey", "host", "path", "key", "type"}

// listKey returns the field that each item has, and no two of one list share, or nothing.
func listKey(lists ...[]*value.Value) string {
	for _, key := range listKeys {
		if !slices.ContainsFunc(lists, func(items []*value.Value) bool { return !isKeyedBy(items, key) }) {
			return key
		}
	}
	return ""
}

func isKeyedBy(items []*value.Value, key string) bool {
	seen := map[string]bool{}
	for _, item := range items {
		id := item.Get(key)
		if !id.IsScalar() || seen[id.Canonical()] {
			return false
		}
		seen[id.Canonical()] = true
	}
	return true
}

func itemWith(list *value.Value, key string, id *value.Value) *value.Value {
	if i := slices.IndexFunc(list.Items(), func(item *value.Value) bool { return value.Equal(item.Get(key), id) }); i >= 0 {
		return list.Items()[i]
	}
	return nil
}

// children yields the entries or items of v, which is at f.
func (f Field) children(v *value.Value) iter.Seq2[Field, *value.Value] {
	return func(yield func(Field, *value.Value) bool) {
		for _, e := range v.Entries() {
			if !yield(f.key(e.Key), e.Value) {
				return
			}
		}
		key := listKey(v.Items())
		for i, item := range v.Items() {
			if !yield(f.item(i, key, item), item) {
				return
			}
		}
	}
}

// Leaves yields each scalar of v, each list of scalars, and each empty list or map.
func Leaves(v *value.Value) iter.Seq2[Field, *value.Value] {
	return func(yield func(Field, *value.Value) bool) { Field{}.leaves(v, yield) }
}

func (f Field) leaves(v *value.Value, yield func(Field, *value.Value) bool) bool {
	if len(v.Entries()) == 0 && !slices.ContainsFunc(v.Items(), func(item *value.Value) bool { return item.Len() > 0 }) {
		return yield(f, v)
	}
	for below, child := range f.children(v) {
		if !below.leaves(child, yield) {
			return false
		}
	}
	return true
}

// Approach follows path from v as far as v has it, and returns that field and its value.
func Approach(v *value.Value, path string) (Field, *value.Value) {
	var at Field
	for found := true; found && at.Path != path; {
		found = false
		for below, child := range at.children(v) {
			if found = below.Holds(Field{Path: path}); found {
				at, v = below, child
				break
			}
		}
	}
	return at, v
}

var pointerUnescapes = strings.NewReplacer("~1", "/", "~0", "~")

// Tokens returns the keys and indexes that lead to the field.
func (f Field) Tokens() []string { return tokensOf(f.Pointer) }

func tokensOf(pointer string) []string {
	tokens := strings.Split(pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = pointerUnescapes.Replace(token)
	}
	return tokens
}

// childAt returns the child of v that a key, or an index in decimal, names.
func childAt(v *value.Value, token string) *value.Value {
	if v.Kind() != value.List {
		return v.Get(token)
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < v.Len() {
		return v.Items()[i]
	}
	return nil
}

// replace returns v with what tokens lead to changed, or v if they lead nowhere.
func replace(v *value.Value, tokens []string, change func(*value.Value) *value.Value) *value.Value {
	if len(tokens) == 0 {
		return change(v)
	}
	return mapChildren(v, func(token string, child *value.Value) *value.Value {
		if token != tokens[0] {
			return child
		}
		return replace(child, tokens[1:], change)
	})
}
