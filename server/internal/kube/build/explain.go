package build

import (
	"github.com/berth-io/berth/server/internal/kube"
)

// Explanation says how one field of an object got its value.
type Explanation struct {
	Object kube.ID
	kube.Field
	// Settings has what the chart or the manifests gave the field, and then each patch that
	// changed it. The last one holds.
	Settings []Setting
}

// Setting is what one line made of a field.
type Setting struct {
	Cause
	Value   string // on one line, and never sensitive
	Deleted bool
}

// Explain returns an explanation for each scalar and each list of scalars, and for each
// field and object that a patch deleted.
func (r *Result) Explain(redact kube.Redact) (explanations []Explanation) {
	c := r.Causes(nil, redact)
	final, _ := r.Stream.WithoutKept()
	for _, o := range final.Sorted() {
		id := o.ID.In(final.Namespace)
		for field, v := range kube.Leaves(redact.Apply(o.Value)) {
			e := c.explain(id, field)
			if len(e.Settings) == 0 { // Berth's own annotation
				e.Settings = []Setting{{Cause: Cause{Document: NoDocument, Pos: o.Pos()}}}
			}
			last := &e.Settings[len(e.Settings)-1]
			last.Value, last.Deleted = kube.Show(v), false
			explanations = append(explanations, e)
		}
	}
	for _, patch := range c.patches {
		for _, change := range patch.changes {
			if !change.Removed {
				continue
			}
			if e := c.explain(change.Object, change.Field); e.Settings[len(e.Settings)-1].Deleted {
				explanations = append(explanations, e)
			}
		}
	}
	return explanations
}

func (c *Causes) explain(id kube.ID, field kube.Field) Explanation {
	e := Explanation{Object: id, Field: field}
	if cause, found := c.beforePatches(id, field); found {
		if setting := c.setting(cause, c.result.base, id, field); !setting.Deleted {
			e.Settings = append(e.Settings, setting)
		}
	}
	for i, patch := range c.patches {
		if patch.reaches(id, field, field.Path != "") {
			e.Settings = append(e.Settings, c.setting(patch.cause(field), c.result.patches[i].after, id, field))
		}
	}
	return e
}

// setting returns what a field is in one of the streams on the way to the result.
func (c *Causes) setting(cause Cause, s kube.Stream, id kube.ID, field kube.Field) Setting {
	o := find(s, id)
	if o == nil {
		return Setting{Cause: cause, Deleted: true}
	}
	if field.Path == "" {
		return Setting{Cause: cause, Value: id.String()}
	}
	reached, v := kube.Approach(c.redact.Apply(o.Value), field.Path)
	if reached.Path != field.Path {
		return Setting{Cause: cause, Deleted: true}
	}
	return Setting{Cause: cause, Value: kube.Show(v)}
}
