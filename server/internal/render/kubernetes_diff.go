package render

import (
	"slices"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/build"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// rebuild is enough to make a file's objects again. Only a file that changed needs them,
// to say why, and a fleet's worth would take too much memory to keep.
type rebuild struct {
	template *Template
	values   []*value.Value
}

// diffObjects compares two streams by object and field. One that is missing has no objects.
func diffObjects(name string, before, after *File) []Change {
	old, current, err := kube.ReadDifferent(before.Content, after.Content)
	m, maskErr := parseMask(slices.Concat(before.Sensitive, after.Sensitive))
	if err != nil || maskErr != nil {
		return []Change{{File: name, Kind: FileChanged}}
	}
	found := kube.Diff(old, current, m.redact)
	var causes *build.Causes
	if len(found) > 0 && before.Format == Kubernetes && after.rebuild != nil {
		if result, err := after.rebuild.template.buildObjects(after.rebuild.values); err == nil {
			earlier, _ := json.Read("", before.Tree, json.Options{Limits: limits.None()}) // nil if it had no values
			causes = result.Causes(earlier, m.redact)
		}
	}
	changes := make([]Change, len(found))
	for i, c := range found {
		changes[i] = Change{File: name, Kind: Changed, Object: c.Object.String(), Path: c.Path, Pointer: c.Pointer, Old: c.Old, New: c.New}
		if c.Added {
			changes[i].Kind = Added
		} else if c.Removed {
			changes[i].Kind = Removed
		}
		if causes != nil {
			changes[i].Cause = causes.Of(c.Object, c.Field).String()
		}
	}
	return changes
}

// diffWhole reports a file that came or went: by its objects, if it has any.
func diffWhole(f *File, kind ChangeKind) (changes []Change) {
	if f.Format == Kubernetes && kind == FileAdded {
		changes = diffObjects(f.Name, &File{}, f)
	} else if f.Format == Kubernetes {
		changes = diffObjects(f.Name, f, &File{})
	}
	if len(changes) == 0 {
		return []Change{{File: f.Name, Kind: kind}}
	}
	return changes
}

// explainObjects explains nothing of a file that fails to render: it has no objects.
func (t *Template) explainObjects(resolve Resolver) ([]Explanation, problem.List) {
	values, err := t.lookUp(resolve)
	if err != nil {
		return nil, problem.Of(err)
	}
	result, err := t.buildObjects(values)
	if err != nil {
		return nil, problem.Of(err)
	}
	var explanations []Explanation
	for _, e := range result.Explain(t.file.mask.redact) {
		var origins []Origin
		for _, s := range e.Settings {
			var from assignment
			if s.Document != build.NoDocument {
				from.layer = t.kubernetes.layerOf[s.Document]
			}
			o := from.origin(nil)
			o.Pos, o.Value, o.Deleted, o.ChartValue = s.Pos, s.Value, s.Deleted, s.Key
			origins = append(origins, o)
		}
		var path value.Path
		for _, token := range e.Tokens() {
			path = path.Key(token)
		}
		last := len(origins) - 1
		explanations = append(explanations, Explanation{Object: e.Object.String(), Field: e.Path, Path: path, Winner: origins[last], Replaced: origins[:last]})
	}
	return explanations, result.Warnings
}
