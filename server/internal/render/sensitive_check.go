package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// A sensitive pointer that matches nothing may leave its secret in the open, so it is a warning.

// dropMatched returns the indexes in pointers, of the file's Sensitive, that match nothing in v.
func (r *setFile) dropMatched(pointers []int, v *value.Value) []int {
	return slices.DeleteFunc(pointers, func(i int) bool { return r.matches(r.mask[i], v) })
}

// matches also holds where it cannot yet tell: below a reference, and for * in what is empty.
func (r *setFile) matches(tokens []string, v *value.Value) bool {
	if len(tokens) == 0 || tokens[0] == "*" && v.Len() == 0 && !v.IsScalar() ||
		r.Interpolate && v.Kind() == value.String && strings.Contains(v.Text(), "${") {
		return true
	}
	for step, child := range children(v) {
		if (tokens[0] == "*" || tokens[0] == pointerToken(step)) && r.matches(tokens[1:], child) {
			return true
		}
	}
	return false
}

// unmatchedSensitive warns of the pointers that match nothing in any layer of the file,
// nor in the override sets that apply to other clusters.
func (t *Template) unmatchedSensitive(elsewhere []*Overrides) (warnings problem.List) {
	pointers := slices.Clone(t.unmatched)
	for _, o := range elsewhere {
		for _, l := range o.layersOf(t.file) {
			if len(pointers) == 0 {
				return nil
			}
			if v, err := (merger{layer: l}).applyAll(l.parseFor(t.cache, t.file).patches, t.merged, nil); err == nil {
				pointers = t.file.dropMatched(pointers, v)
			}
		}
	}
	for _, i := range pointers {
		advice := ""
		if near, ok := nearPointer(t.file.mask[i], t.merged, t.file.mask); ok {
			advice = fmt.Sprintf("; did you mean %q?", near)
		}
		warnings.Add(t.file.base.pos(), "the sensitive path %q matches nothing, so it hides nothing%s", t.file.Sensitive[i], advice)
	}
	return warnings
}

// nearPointer finds a pointer into v that is spelt like tokens, or else ends as they do.
func nearPointer(tokens []string, v *value.Value, m mask) (string, bool) {
	if path, ok := followNear(tokens, v); ok {
		return path.Pointer(), true
	}
	path, ok := findKey(tokens[len(tokens)-1], v, m)
	return path.Pointer(), ok
}

// followNear mends misspelt keys, and adds a * that was left out for a list.
func followNear(tokens []string, v *value.Value) (value.Path, bool) {
	if len(tokens) == 0 {
		return nil, true
	}
	near, _ := problem.Nearest(tokens[0], v.Keys())
	for step, child := range children(v) {
		key, rest := pointerToken(step), tokens[1:]
		switch {
		case tokens[0] == key, near != "" && near == key && v.Get(tokens[0]) == nil:
		case tokens[0] == "*":
			key = "*"
		case step.Kind == value.IndexStep:
			key, rest = "*", tokens
		default:
			continue
		}
		if path, ok := followNear(rest, child); ok {
			return append(value.Path{}.Key(key), path...), true
		}
	}
	return nil, false
}

// findKey returns the first path to a key like name that is not already hidden.
func findKey(name string, v *value.Value, m mask) (value.Path, bool) {
	for step, child := range children(v) {
		below := m.below(step)
		if below.hidesAll() {
			continue
		}
		if _, isTypo := misspelt(name, slices.Values([]string{step.Key})); step.Kind != value.IndexStep && (isTypo || step.Key == name) {
			return value.Path{step}, true
		}
		if path, ok := findKey(name, child, below); ok {
			if step.Kind == value.IndexStep {
				step = value.Step{Key: "*"}
			}
			return append(value.Path{step}, path...), true
		}
	}
	return nil, false
}
