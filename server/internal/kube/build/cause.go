package build

import (
	"slices"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// NoDocument is the Document of what the chart or the manifests say themselves.
const NoDocument = -1

// Cause is the line that gave a field its value.
type Cause struct {
	Document int
	Pos      problem.Pos
	// Key is the chart's value that the line sets, if it sets one.
	Key string
	// Unset says that Key is no longer set, so that there is no line.
	Unset bool
}

// String gives "values.yaml:4 (image.tag)" or "patch.yaml:12".
func (c Cause) String() string {
	pos := problem.Pos{File: c.Pos.File, Line: c.Pos.Line}
	switch {
	case c.Unset:
		return c.Key + " is no longer set"
	case c.Key != "":
		return pos.String() + " (" + c.Key + ")"
	default:
		return pos.String()
	}
}

// effect is a patch or a value, and the fields that would be otherwise without it.
type effect struct {
	changes []kube.Change
	cause   func(kube.Field) Cause
}

// reaches reports whether e changes all of a field or, with orPart, any of it.
func (e effect) reaches(id kube.ID, field kube.Field, orPart bool) bool {
	return slices.ContainsFunc(e.changes, func(c kube.Change) bool {
		return c.Object == id && (c.Holds(field) || orPart && field.Holds(c.Field))
	})
}

// Causes finds what caused the fields of a result.
type Causes struct {
	result          *Result
	redact          kube.Redact
	patches, values []effect
}

// mostTrials bounds the renderings that one search for causes may take.
const mostTrials = 200

// Causes prepares to say why the objects differ from those of earlier values, which are
// nil to ask why they are as they are.
//
// Nothing records which value a template turned into which field. So each value that
// differs is put back in turn, to see which fields change with it.
func (r *Result) Causes(earlier *value.Value, redact kube.Redact) *Causes {
	c := &Causes{result: r, redact: redact}
	for _, p := range r.patches {
		c.patches = append(c.patches, effect{
			changes: kube.Diff(p.before, p.after, redact),
			cause:   func(field kube.Field) Cause { return Cause{Document: p.document, Pos: p.PosOf(field)} },
		})
	}
	if r.in.Chart == nil {
		return c
	}
	paths := differentValues(nil, earlier, r.Values)
	for _, keys := range paths[:min(len(paths), mostTrials)] {
		changes, ok := r.try(restore(r.Values, earlier, keys), redact)
		if !ok { // the chart requires the value, so another one is tried instead of none
			changes, _ = r.try(kube.With(r.Values, other(valueAt(r.Values, keys)), keys...), redact)
		}
		c.values = append(c.values, effect{changes: changes, cause: func(kube.Field) Cause { return r.causeOfValue(keys) }})
	}
	// Of the values that a field depends on, the one with the fewest effects says the most:
	// ingress.host rather than ingress.enabled.
	slices.SortStableFunc(c.values, func(a, b effect) int { return a.breadth() - b.breadth() })
	return c
}

func (e effect) breadth() (breadth int) {
	const wholeObject = 1000
	for _, c := range e.changes {
		if breadth++; c.Path == "" {
			breadth += wholeObject
		} else if c.Added {
			breadth += len(c.New)
		}
	}
	return breadth
}

// try returns how the chart's objects differ from those that it gives with other values.
func (r *Result) try(values *value.Value, redact kube.Redact) ([]kube.Change, bool) {
	rendering, err := r.in.Chart(values)
	if err != nil {
		return nil, false
	}
	tried, _ := kube.Stream{Namespace: r.base.Namespace, Objects: rendering.Objects}.Mark(r.in.Keep)
	actual, _ := r.base.Mark(r.in.Keep)
	return kube.Diff(tried, actual, redact), true
}

func other(v *value.Value) *value.Value {
	switch v.Kind() {
	case value.Bool:
		return value.NewBool(!v.Bool())
	case value.Int:
		return value.NewInt(v.Int() + 1)
	default:
		return value.NewString(v.Text() + "x")
	}
}

// differentValues returns the keys that lead to each value that a and b do not share.
func differentValues(keys []string, a, b *value.Value) (paths [][]string) {
	isTable := func(v *value.Value) bool { return v == nil || v.Kind() == value.Map }
	switch {
	case value.Equal(a, b):
		return nil
	case !isTable(a) || !isTable(b):
		return [][]string{keys}
	}
	all := slices.AppendSeq(slices.Collect(a.Keys()), b.Keys())
	slices.Sort(all)
	for _, key := range slices.Compact(all) {
		paths = append(paths, differentValues(append(slices.Clip(keys), key), a.Get(key), b.Get(key))...)
	}
	return paths
}

func valueAt(v *value.Value, keys []string) *value.Value {
	for _, key := range keys {
		v = v.Get(key)
	}
	return v
}

// restore returns values with what keys lead to as it is in earlier, which may lack it.
func restore(values, earlier *value.Value, keys []string) *value.Value {
	if was := valueAt(earlier, keys); was != nil {
		return kube.With(values, was, keys...)
	}
	parent, last := keys[:len(keys)-1], keys[len(keys)-1]
	rest := slices.DeleteFunc(slices.Clone(valueAt(values, parent).Entries()), func(e value.Entry) bool { return e.Key == last })
	if len(rest) == 0 && len(parent) > 0 && valueAt(earlier, parent) == nil {
		return restore(values, earlier, parent)
	}
	return kube.With(values, value.NewMap(rest), parent...)
}

func (r *Result) causeOfValue(keys []string) Cause {
	var path value.Path
	for _, key := range keys {
		path = path.Key(key)
	}
	for _, d := range slices.Backward(r.values) {
		if v := valueAt(d.Value, keys); v != nil && valueAt(r.Values, keys) != nil {
			return Cause{Document: d.Number, Pos: v.Pos(), Key: path.String()}
		}
	}
	return Cause{Document: NoDocument, Key: path.String(), Unset: true}
}

// Of returns the cause of a field: the last patch that set it, or else the value that it
// depends on, or else its place in the manifests or the chart. An object that is in neither
// any more has the zero Cause.
func (c *Causes) Of(id kube.ID, field kube.Field) Cause {
	for _, e := range slices.Backward(c.patches) {
		if e.reaches(id, field, false) {
			return e.cause(field)
		}
	}
	cause, _ := c.beforePatches(id, field)
	return cause
}

func (c *Causes) beforePatches(id kube.ID, field kube.Field) (Cause, bool) {
	for _, orPart := range []bool{false, field.Path != ""} {
		for _, e := range c.values {
			if e.reaches(id, field, orPart) {
				return e.cause(field), true
			}
		}
	}
	switch o := find(c.result.base, id); {
	case o == nil:
		return Cause{}, false
	case o.Template != "":
		return Cause{Document: NoDocument, Pos: o.Pos()}, true
	default:
		_, v := kube.Approach(o.Value, field.Path)
		return Cause{Document: NoDocument, Pos: v.Pos()}, true
	}
}
