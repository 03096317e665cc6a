// Package build takes a chart or manifests through a file's overrides to the objects that
// one cluster gets, and says which line caused each field.
//
// The package imports kube, helm, kustomize, value and problem, and does no I/O.
package build

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/helm"
	"github.com/berth-io/berth/server/internal/kube/kustomize"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// Input is one file for one cluster, with its references filled.
type Input struct {
	// Chart renders the file's chart with some values. It is nil for manifests.
	Chart     func(values *value.Value) (*helm.Rendering, error)
	Manifests []*kube.Object
	Namespace string
	// Documents are the base and the overrides, in order: values and patches.
	Documents []Document
	Keep      []kube.Keep
}

// Document is one document of the base or of an override.
type Document struct {
	Value *value.Value
	// Number is how causes and errors refer to the document.
	Number int
}

// PatchError is the failure of one patch.
type PatchError struct {
	Document int
	Err      error
}

func (e *PatchError) Error() string { return e.Err.Error() }
func (e *PatchError) Unwrap() error { return e.Err }

// Result is the objects of one file, and how they came to be.
type Result struct {
	Stream kube.Stream
	// Values is what the documents set over the chart's own values.
	Values   *value.Value
	Warnings problem.List

	in      Input
	values  []Document
	base    kube.Stream // before any patch
	patches []applied
}

// applied is a patch, with the objects before and after it.
type applied struct {
	*kustomize.Patch
	document      int
	before, after kube.Stream
}

// CheckDocument says what is wrong with a document whatever it is applied to.
func CheckDocument(document *value.Value, forChart bool) error {
	switch {
	case kustomize.IsPatch(document):
		return nil
	case document.Kind() != value.Map:
		return problem.NewAt(problem.Invalid, kube.ReasonBadPatch, document.Pos(),
			"an override is a map, and this is %s; a JSON Patch goes under `patch`, beside a `target`", document.Kind())
	case forChart, document.Len() == 0:
		return nil
	}
	return problem.NewAt(problem.Invalid, kube.ReasonBadPatch, document.Pos(), "manifests take no values; an override of them is "+
		"a patch with apiVersion, kind and metadata.name, or {target, patch}, or {add: OBJECT}")
}

// SensitivePaths returns the keys that lead to what a document has for a Secret, or may have.
func SensitivePaths(document *value.Value) [][]string {
	switch {
	case kube.IsSecret(document):
		return kube.SecretFields
	case kube.IsSecret(document.Get("add")), kube.IsSecret(document.Get("target")):
		return [][]string{{"add"}, {"patch"}}
	case kustomize.IsPatch(document):
		return nil
	default:
		return helm.SecretPaths(document)
	}
}

// Run renders the chart with all the values, and then applies the patches in order.
func Run(in Input) (*Result, error) {
	r := &Result{in: in}
	if err := r.sortDocuments(); err != nil {
		return nil, err
	}
	var again []*kube.Object
	if in.Chart == nil {
		r.base.Objects = inNamespace(in.Manifests, in.Namespace)
		if err := kube.Repeats(r.base.Objects, "").Err(kube.ReasonBadManifest); err != nil {
			return nil, err
		}
	} else {
		rendering, err := in.Chart(r.Values)
		if err != nil {
			return nil, err
		}
		r.base, again = kube.Stream{Namespace: in.Namespace, Objects: rendering.Objects}, rendering.Again
		r.Warnings = append(r.Warnings, rendering.Warnings...)
	}
	patched, err := r.applyPatches(r.base, r.patches)
	if err != nil {
		return nil, err
	}
	var unused []kube.Keep
	r.Stream, unused = patched.Mark(in.Keep)
	for _, k := range unused {
		r.Warnings.Add(problem.Pos{}, "keep: %q matches no field", k.Line)
	}
	if again != nil {
		return r, r.checkRepeatable(kube.Stream{Namespace: in.Namespace, Objects: again})
	}
	return r, nil
}

// sortDocuments tells values from patches.
func (r *Result) sortDocuments() error {
	var values []*value.Value
	for _, d := range r.in.Documents {
		if err := CheckDocument(d.Value, r.in.Chart != nil); err != nil {
			return err
		}
		if kustomize.IsPatch(d.Value) {
			patch, err := kustomize.ParsePatch(d.Value)
			if err != nil {
				return &PatchError{Document: d.Number, Err: err}
			}
			r.patches = append(r.patches, applied{Patch: patch, document: d.Number})
			continue
		}
		if d.Value.Get("apiVersion") != nil && d.Value.Get("kind") != nil {
			r.Warnings.Add(d.Value.Pos(), "this has no metadata.name, so it is taken for the chart's values and not for a patch")
		}
		r.values, values = append(r.values, d), append(values, d.Value)
	}
	r.Values = helm.MergeValues(values...)
	return nil
}

// applyPatches returns s with the patches applied, and notes in each what it did.
func (r *Result) applyPatches(s kube.Stream, patches []applied) (kube.Stream, error) {
	for i, p := range patches {
		after, err := p.Apply(s)
		if err != nil {
			return s, &PatchError{Document: p.document, Err: err}
		}
		if r.in.Chart == nil {
			after.Objects = inNamespace(after.Objects, r.in.Namespace)
		}
		patches[i].before, patches[i].after, s = s, after, after
	}
	return s, nil
}

// inNamespace writes a namespace into the objects that need one and name none.
func inNamespace(objects []*kube.Object, namespace string) []*kube.Object {
	placed := slices.Clone(objects)
	for i, o := range objects {
		if o.ID.In(namespace) != o.ID {
			placed[i] = o.With(kube.With(o.Value, value.NewString(namespace).At(o.Value.Place()), "metadata", "namespace"))
		}
	}
	return placed
}

// checkRepeatable refuses what differs from a second rendering and is not kept. Patches
// come first, since one may set a random field to a fixed value.
func (r *Result) checkRepeatable(again kube.Stream) error {
	patched, err := r.applyPatches(again, slices.Clone(r.patches))
	if err != nil {
		return err
	}
	patched, _ = patched.Mark(r.in.Keep)
	changes := kube.Diff(patched, r.Stream, nil)
	if len(changes) == 0 {
		return nil
	}
	for _, c := range changes {
		o := find(r.Stream, c.Object)
		if o == nil {
			o = find(patched, c.Object)
		}
		if kube.IsIdentity(c.Path) || c.Added || c.Removed {
			what := strings.TrimSuffix("a "+c.Object.Kind+"'s "+c.Path, "'s ")
			return problem.NewAt(problem.Invalid, kube.ReasonRandom, o.Pos(), "%s comes and goes, or has another name, each time "+
				"that the chart is rendered, so the plan would never stop changing; fix it with a value, or delete it with a patch", what)
		}
	}
	return problem.NewAt(problem.Invalid, kube.ReasonRandom, find(r.Stream, changes[0].Object).Pos(),
		"%s has another %s each time that the chart is rendered, so the plan would never stop changing. Fix it with a value, or "+
			"have it set only when the object is created, by adding to the file:\n%s", changes[0].Object, changes[0].Path, keepList(changes))
}

// keepList returns the YAML that keeps the changed fields, or as many as an RPC's status holds.
func keepList(changes []kube.Change) string {
	const longest = 900
	list := "keep:"
	for i, c := range changes {
		line := c.Object.String() + " " + c.Path
		if strings.Contains(line, ": ") || strings.Contains(line, " #") {
			line = strconv.Quote(line)
		}
		if i > 0 && len(list)+len(line) > longest {
			return fmt.Sprintf("%s\n  # and %d more, which are listed once these are kept", list, len(changes)-i)
		}
		list += "\n  - " + line
	}
	return list
}

func find(s kube.Stream, id kube.ID) *kube.Object {
	for _, o := range s.Objects {
		if o.ID.In(s.Namespace) == id {
			return o
		}
	}
	return nil
}
