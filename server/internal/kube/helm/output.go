package helm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// outputReader turns the text of templates into objects. Given the same text again, it
// returns the same objects, which is how two renderings are found equal.
type outputReader struct {
	known map[output][]*kube.Object
}

// readCRDs parses once what all renderings share, and what is often most of their text.
func (c *Chart) readCRDs() {
	c.crds = map[output][]*kube.Object{}
	for _, crd := range c.crdsOf(c.root) {
		// An error matters only if the chart that has the file is enabled, so it waits until then.
		if objects, err := parseOutput(crd); err == nil {
			c.crds[crd] = objects
		}
	}
}

func (c *Chart) crdsOf(root *chart.Chart) (outputs []output) {
	for _, crd := range root.CRDObjects() {
		outputs = append(outputs, output{label: c.labels[crd.File], text: string(crd.File.Data), isCRD: true})
	}
	return outputs
}

func (r *outputReader) read(outputs []output, namespace string) (all []*kube.Object, warnings problem.List, err error) {
	for _, out := range outputs {
		objects, found := r.known[out]
		if !found {
			if objects, err = parseOutput(out); err != nil {
				return nil, nil, err
			}
			r.known[out] = objects
		}
		all = append(all, objects...)
	}
	// `helm template` prints these, so they pass, though a cluster would not take them.
	for _, o := range all {
		if err := kube.CheckObject(o.Value); err != nil {
			warnings.Add(o.Pos(), "%s", problem.Of(err)[0].Message)
		}
	}
	notHooks := slices.DeleteFunc(slices.Clone(all), func(o *kube.Object) bool { return o.Annotation(release.HookAnnotation) != "" })
	return all, append(warnings, kube.Repeats(notHooks, namespace)...), nil
}

// parseOutput holds to the default limits even for a stored chart: its output is new input.
func parseOutput(out output) (objects []*kube.Object, err error) {
	texts := []string{out.text}
	if !out.isCRD {
		texts = splitOutput(out.text)
	}
	for i, text := range texts {
		documents, _, err := kube.ReadDocuments("", text+"\n", limits.Default())
		if problem.ClassOf(err) == problem.Invalid {
			fault := problem.Of(err)[0]
			return nil, badChart(problem.Pos{File: out.label}, "in document %d of its output, at line %d: %s", i+1, fault.Pos.Line, fault.Message)
		} else if err != nil {
			return nil, err
		}
		for _, document := range documents {
			if document.Kind() != value.Map {
				return nil, badChart(problem.Pos{File: out.label}, "document %d of its output is %s, and no Kubernetes object", i+1, document.Kind())
			}
			if document.Len() == 0 || isLeftOut(document) {
				continue
			}
			for _, o := range kube.ObjectsOf(document) {
				o.Template = out.label
				objects = append(objects, o)
			}
		}
	}
	return objects, nil
}

// splitOutput cuts a template's output as Helm does, which forgives "---apiVersion: v1".
func splitOutput(text string) (documents []string) {
	byName := releaseutil.SplitManifests(text)
	for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
		documents = append(documents, byName[name])
	}
	return documents
}

var lifecycleHooks = []release.HookEvent{
	release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade,
	release.HookPreRollback, release.HookPostRollback, release.HookPreDelete, release.HookPostDelete,
}

// isLeftOut is true of a test, and of a hook that Helm does not know.
func isLeftOut(document *value.Value) bool {
	hooks := document.Get("metadata").Get("annotations").Get(release.HookAnnotation)
	return hooks != nil && slices.ContainsFunc(strings.Split(hooks.Text(), ","), func(hook string) bool {
		return !slices.Contains(lifecycleHooks, release.HookEvent(strings.ToLower(strings.TrimSpace(hook))))
	})
}
