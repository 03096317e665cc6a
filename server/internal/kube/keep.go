package kube

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// KeepAnnotation lists, as a JSON array of JSON Pointers, the fields of an object that are
// to be set only when it is created.
const KeepAnnotation = "berth.io/keep"

// kept stands for a kept value wherever objects are compared, hashed or explained.
const kept = "<kept>"

// Keep is one line of a file's keep list: "Secret shop/db data.password".
type Keep struct {
	Line string

	kind, name string // empty for every object; the name may have wildcards
	path       string // as a plan prints it, or a JSON Pointer
}

var keepLine = regexp.MustCompile(`^(?:([A-Z]\w*) +(\S+) +)?((?:[^\s"]|"(?:\\.|[^"\\])*")+)$`)

// ParseKeep reads a line of a keep list.
func ParseKeep(line string) (Keep, error) {
	parts := keepLine.FindStringSubmatch(strings.TrimSpace(line))
	if parts == nil {
		return Keep{}, problem.BadRequest(`keep: %q must be a kind, a name and a path, such as "Secret db data.password"`, line)
	}
	k := Keep{Line: line, kind: parts[1], name: parts[2], path: parts[3]}
	if _, err := path.Match(k.name, ""); err != nil {
		return Keep{}, problem.BadRequest("keep: %q is no pattern for a name; use * for any text", k.name)
	}
	if IsIdentity(strings.ReplaceAll(strings.TrimPrefix(k.path, "/"), "/", ".")) {
		return Keep{}, problem.BadRequest("keep: %s cannot be kept, because it says which object this is", k.path)
	}
	return k, nil
}

// IsIdentity reports whether a path holds a part of an object's ID.
func IsIdentity(path string) bool {
	return slices.Contains([]string{"", "apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, path)
}

// pointerIn returns where the line applies to an object, if it does.
func (k Keep) pointerIn(id ID, v *value.Value) (string, bool) {
	name := id.Name
	if strings.Contains(k.name, "/") {
		name = id.Namespace + "/" + name
	}
	if named, _ := path.Match(k.name, name); k.kind != "" && (k.kind != id.Kind || !named) {
		return "", false
	}
	if strings.HasPrefix(k.path, "/") {
		return k.path, ShowAt(v, k.path) != ""
	}
	field, _ := Approach(v, k.path)
	return field.Pointer, field.Path == k.path
}

// Mark returns the stream with KeepAnnotation on each object that lines apply to, and the
// lines that apply to none.
func (s Stream) Mark(lines []Keep) (marked Stream, unused []Keep) {
	marked = Stream{Namespace: s.Namespace, Objects: slices.Clone(s.Objects)}
	unused = slices.Clone(lines)
	for i, o := range s.Objects {
		var pointers []string
		for _, k := range lines {
			if pointer, ok := k.pointerIn(o.ID.In(s.Namespace), o.Value); ok {
				pointers, unused = append(pointers, pointer), slices.DeleteFunc(unused, func(u Keep) bool { return u == k })
			}
		}
		if pointers != nil {
			list, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(append(pointers, o.keptPointers()...))))) // strings always marshal
			marked.Objects[i] = o.With(With(o.Value, value.NewString(string(list)), "metadata", "annotations", KeepAnnotation))
		}
	}
	return marked, unused
}

func (o *Object) keptPointers() (pointers []string) {
	if list := o.Annotation(KeepAnnotation); list == "" || json.Unmarshal([]byte(list), &pointers) != nil {
		return nil
	}
	return slices.DeleteFunc(pointers, func(pointer string) bool { return !strings.HasPrefix(pointer, "/") })
}

// WithoutKept returns the stream with one fixed text in the place of each kept value, and
// whether it has any.
func (s Stream) WithoutKept() (stable Stream, found bool) {
	stable = Stream{Namespace: s.Namespace, Objects: slices.Clone(s.Objects)}
	for i, o := range s.Objects {
		v := o.Value
		for _, pointer := range o.keptPointers() {
			v = replace(v, tokensOf(pointer), func(old *value.Value) *value.Value { return value.NewString(kept).At(old.Place()) })
		}
		stable.Objects[i], found = o.With(v), found || v != o.Value
	}
	return stable, found
}
