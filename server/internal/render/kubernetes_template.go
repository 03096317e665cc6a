package render

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/build"
	"github.com/berth-io/berth/server/internal/kube/helm"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// A chart cannot be rendered, nor a patch matched, before references are filled. So the
// merged document of such a template is only a map of all that may hold a reference.
const (
	releaseKey   = "release"
	namespaceKey = "namespace"
	objectsKey   = "objects"
	documentsKey = "documents"
)

// kubernetesTemplate is what a Template has besides, if its file is a chart or manifests.
type kubernetesTemplate struct {
	*loaded
	layerOf     []*layer // for each document; nil is the base
	versionSlot int      // where the cluster's version is among the uses
}

func (t *Template) buildKubernetes(layers []*layer) error {
	r := t.file
	k := &kubernetesTemplate{loaded: r.load()}
	base := t.cache.parseDocuments(r.base, true)
	if err := cmp.Or(k.err, base.err); err != nil {
		return err
	}
	t.kubernetes, t.warnings, t.size = k, slices.Concat(k.warnings, base.warnings), t.size+k.size+base.size
	documents := slices.Clone(base.value.Items())
	k.layerOf = make([]*layer, len(documents))
	for _, l := range layers {
		p := l.parseFor(t.cache, r)
		if skipped, ok := l.skipWarnings(p.err); ok {
			t.skipped = append(t.skipped, skipped...)
			continue
		} else if p.err != nil {
			return p.err
		}
		documents, k.layerOf = append(documents, p.value.Items()...), append(k.layerOf, slices.Repeat([]*layer{l}, p.value.Len())...)
		t.layers, t.warnings, t.size = append(t.layers, appliedLayer{layer: l}), append(t.warnings, p.warnings...), t.size+p.size
	}
	objects := make([]*value.Value, len(k.objects))
	for i, o := range k.objects {
		objects[i] = o.Value
	}
	t.merged = value.NewMap([]value.Entry{
		{Key: releaseKey, Value: value.NewString(r.release())}, {Key: namespaceKey, Value: value.NewString(r.Namespace)},
		{Key: objectsKey, Value: value.NewList(objects)}, {Key: documentsKey, Value: value.NewList(documents)},
	})
	return t.findKubernetesReferences()
}

func (t *Template) findKubernetesReferences() (err error) {
	finder := referenceFinder{slots: map[Reference]int{}}
	if t.file.Interpolate {
		var hidden mask
		for _, key := range []string{objectsKey, documentsKey} {
			for i, document := range t.merged.Get(key).Items() {
				for _, tokens := range slices.Concat(t.file.mask, build.SensitivePaths(document)) {
					hidden = append(hidden, append([]string{key, strconv.Itoa(i)}, tokens...))
				}
			}
		}
		t.placeholders, err = finder.find(t.merged, hidden)
	}
	if t.file.Chart != nil {
		t.kubernetes.versionSlot = finder.slot(use{Reference: Reference{Kind: ClusterKubeVersion}, optional: true})
	}
	t.uses = finder.uses
	return err
}

// buildObjects makes the file's objects, given the values of its references.
func (t *Template) buildObjects(values []*value.Value) (*build.Result, error) {
	in, err := t.buildInput(values)
	if err != nil {
		return nil, err
	}
	var skipped problem.List
	for {
		result, err := build.Run(in)
		if err == nil {
			result.Warnings = append(result.Warnings, skipped...)
			return result, nil
		}
		// A patch is found to be broken only now, and its override set may allow that.
		failed, ok := errors.AsType[*build.PatchError](err)
		if !ok || t.kubernetes.layerOf[failed.Document] == nil {
			return nil, err
		}
		l := t.kubernetes.layerOf[failed.Document]
		warnings, ok := l.skipWarnings(failed.Err)
		if !ok {
			return nil, err
		}
		skipped = append(skipped, warnings...)
		in.Documents = slices.DeleteFunc(in.Documents, func(d build.Document) bool { return t.kubernetes.layerOf[d.Number] == l })
	}
}

func (t *Template) buildInput(values []*value.Value) (build.Input, error) {
	r, k := t.file, t.kubernetes
	filled, err := t.fillWith(values)
	if err != nil {
		return build.Input{}, err
	}
	in := build.Input{Namespace: filled.Get(namespaceKey).Text(), Keep: r.keep}
	for i, v := range filled.Get(objectsKey).Items() {
		in.Manifests = append(in.Manifests, k.objects[i].With(v))
	}
	for i, v := range filled.Get(documentsKey).Items() {
		in.Documents = append(in.Documents, build.Document{Value: v, Number: i})
	}
	if k.chart != nil {
		in.Chart = func(chartValues *value.Value) (*helm.Rendering, error) {
			return r.renderChart(k.chart, helm.Input{
				Release: filled.Get(releaseKey).Text(), Namespace: in.Namespace, KubeVersion: values[k.versionSlot].Text(), Values: chartValues,
			})
		}
	}
	return in, checkNamespace(in.Namespace)
}

func (t *Template) renderKubernetes(values []*value.Value) (*File, error) {
	result, err := t.buildObjects(values)
	if err != nil {
		return nil, err
	}
	content, err := result.Stream.Write()
	if err != nil {
		return nil, err
	}
	r := t.file
	file := &File{
		Name: r.Name, Format: Kubernetes, Content: content, Sensitive: r.Sensitive, Warnings: result.Warnings,
		rebuild: &rebuild{template: t, values: values},
	}
	if stable, hasKept := result.Stream.WithoutKept(); hasKept {
		if content, err = stable.Write(); err != nil {
			return nil, err
		}
	}
	file.Hash = hashOf([]byte(content))
	if result.Values.Len() > 0 {
		tree, err := json.Write(result.Values)
		if err != nil {
			return nil, err
		}
		file.Tree = string(tree)
	}
	for i, tokens := range r.mask {
		if !slices.ContainsFunc(result.Stream.Objects, func(o *kube.Object) bool { return r.matches(tokens, o.Value) }) {
			file.Warnings.Add(r.base.pos(), "the sensitive path %q matches nothing in any object, so it hides nothing", r.Sensitive[i])
		}
	}
	return file, nil
}
