package render

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/build"
	"github.com/berth-io/berth/server/internal/kube/helm"
	"github.com/berth-io/berth/server/internal/kube/kustomize"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// Kubernetes is the format of a chart's or manifests' file: one YAML stream of objects.
const Kubernetes format.Format = "kubernetes"

// Folder is a tree of uploaded files.
type Folder = kube.Folder

// KubernetesSpec makes a file from a chart, whose values are then the file's base, or from manifests.
type KubernetesSpec struct {
	Chart, Manifests *Folder
	Release          string // empty means the config set's name
	Namespace        string
	Keep             []string
}

func (k KubernetesSpec) folder() *Folder { return cmp.Or(k.Chart, k.Manifests) }

// checkKubernetes checks the options of a file, if it has any of a KubernetesSpec.
func (r *setFile) checkKubernetes() error {
	switch {
	case r.Chart != nil && r.Manifests != nil:
		return problem.BadRequest("a file has a chart or manifests, not both")
	case r.Chart == nil && (r.Release != "" || len(r.Keep) > 0):
		return problem.BadRequest("release and keep are for a file that has a chart")
	case r.folder() == nil && r.Namespace != "":
		return problem.BadRequest("namespace is for a file that has a chart or manifests")
	case r.folder() == nil:
		return nil
	case r.Manifests != nil && r.Base.Data != "":
		return problem.BadRequest("manifests take no base; a base is a chart's values")
	case r.BaseFormat != "" || r.Format != "" || r.SortKeys || r.Schema.Data != "":
		return problem.BadRequest("a chart or manifests render to a stream of objects, and take no format, baseFormat, sortKeys or schema")
	}
	for _, line := range r.Keep {
		keep, err := kube.ParseKeep(line)
		if err != nil {
			return err
		}
		r.keep = append(r.keep, keep)
	}
	r.baseFormat, r.format = Kubernetes, Kubernetes
	return r.folder().Check()
}

func (k KubernetesSpec) digest() string {
	if k.folder() == nil {
		return ""
	}
	parts := []string{fmt.Sprint(k.Chart != nil), k.folder().Name, k.folder().Entry}
	for _, name := range k.folder().Paths() {
		parts = append(parts, name, k.folder().Files[name])
	}
	return digest(parts...)
}

// release is the name that the chart is rendered under. A request may name no config set.
func (r *setFile) release() string { return cmp.Or(r.Release, r.set, "release-name") }

// sharedWork holds loaded charts, built manifests and renderings of charts for all callers.
// Each takes milliseconds to make, so a caller that has no Cache needs them kept as well:
// the clusters of a plan that differ only in their patches share one rendering.
var sharedWork = NewCache(64 << 20)

// loaded is a file's chart or manifests.
type loaded struct {
	chart    *helm.Chart
	objects  []*kube.Object
	warnings problem.List
	err      error
	size     int
}

func (l *loaded) memory() int { return l.size }

func (r *setFile) load() *loaded {
	lim := r.base.limits
	return cached(sharedWork, func() string { return digest("folder", r.folderID(), fmt.Sprint(lim)) }, func() *loaded {
		l := &loaded{}
		if r.Manifests != nil {
			l.objects, l.warnings, l.err = kustomize.Build(r.Manifests, lim)
			l.size = memoryOf(l.objects)
			return l
		}
		l.chart, l.err = helm.Load(r.Chart, lim, func(file, data string) (helm.Schema, error) {
			compiled, err := compileSchema(Source{Name: file, Data: data}, lim)
			l.size += len(data) * schemaGrowth
			return func(values *value.Value) error { return compiled.check(values, nil) }, err
		})
		if l.err == nil {
			const chartGrowth = 6
			l.size += chartGrowth * l.chart.Size
		}
		return l
	})
}

func memoryOf(objects []*kube.Object) (size int) {
	for _, o := range objects {
		count, text := measure(o.Value)
		size += count*valueOverhead + 2*text
	}
	return size
}

// chartRendering is the outcome of rendering a chart.
type chartRendering struct {
	*helm.Rendering
	err error
}

func (c chartRendering) memory() int {
	if c.err != nil {
		return valueOverhead
	}
	return memoryOf(c.Objects) + memoryOf(c.Again)
}

// renderChart renders a chart, unless the same values did before.
func (r *setFile) renderChart(chart *helm.Chart, in helm.Input) (*helm.Rendering, error) {
	key := digest("chart", r.folderID(), in.Release, in.Namespace, in.KubeVersion, value.SortKeys(in.Values).String())
	outcome, known := sharedWork.get(key).(chartRendering)
	if !known {
		// An invalid value is refused with its line, which the key does not cover.
		if outcome.Rendering, outcome.err = chart.Render(in); problem.ClassOf(outcome.err) != problem.Invalid {
			sharedWork.put(key, outcome)
		}
	}
	return outcome.Rendering, outcome.err
}

// parseDocuments reads a chart's values or an override of objects.
func (c *Cache) parseDocuments(d *document, forChart bool) *parsed {
	return cached(c, func() string { return digest("documents", d.id(), fmt.Sprint(forChart)) }, func() *parsed {
		documents, warnings, err := kube.ReadDocuments(d.Name, d.Data, d.limits)
		documents = kube.Flatten(documents)
		for _, document := range documents {
			err = cmp.Or(err, build.CheckDocument(document, forChart))
		}
		return &parsed{value: value.NewList(documents), warnings: warnings, err: err, size: c.estimateMemory(d, documents)}
	})
}

// mayBePatch spares most overrides a second parse.
var mayBePatch = regexp.MustCompile(`\b(apiVersion|target)\b`)

// hasPatch reports whether the layer patches Kubernetes objects, to which $patch means
// something else than to a configuration file.
func (l *layer) hasPatch(c *Cache) bool {
	if l.isText() && !mayBePatch.MatchString(l.Data) {
		return false
	}
	for _, document := range c.parseDocuments(l.document, true).value.Items() {
		if kustomize.IsPatch(document) {
			return true
		}
	}
	return false
}
