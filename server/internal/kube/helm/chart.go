// Package helm renders a chart as `helm template --include-crds --skip-tests` does, with
// Helm's own loader, engine and rules for values.
//
// It leaves out the parts of Helm that reach a cluster or a registry, and Helm's check of a
// schema, which fetches references. The package imports kube, sandbox, value, problem and
// limits, and does no I/O.
package helm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/sandbox"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Schema returns each way in which values break a chart's values.schema.json.
type Schema func(values *value.Value) error

// CompileSchema reads a JSON Schema, without following a reference out of it.
type CompileSchema func(file, data string) (Schema, error)

// Chart is a loaded chart. It is immutable, and safe for concurrent use.
type Chart struct {
	// Size is the bytes of its files, unpacked.
	Size int

	root *chart.Chart
	// labels names each template and other file in messages.
	labels map[*common.File]string
	// parts is keyed by a chart's Chart.yaml, which the copies that Helm makes of it share.
	parts map[*common.File]part
	crds  map[output][]*kube.Object
}

// part is what Berth keeps beside the chart or one of its dependencies.
type part struct {
	pos    problem.Pos // of Chart.yaml
	values *value.Value
	schema Schema
}

func (c *Chart) partOf(of *chart.Chart) part { return c.parts[of.Raw[0]] }

func badChart(pos problem.Pos, format string, args ...any) error {
	return problem.NewAt(problem.Invalid, kube.ReasonBadChart, pos, format, args...)
}

const (
	chartFile = "Chart.yaml"
	// mostCharts counts a dependency once for each of its aliases.
	mostCharts = 1000
)

// Load reads a chart from its files, or from a folder that holds only its archive.
func Load(folder *kube.Folder, lim limits.Limits, compile CompileSchema) (*Chart, error) {
	l := &loading{compile: compile, limits: lim, Chart: Chart{labels: map[*common.File]string{}, parts: map[*common.File]part{}}}
	files, label := folder.Files, folder.Name
	var err error
	if name := folder.Paths()[0]; len(files) == 1 && name != chartFile {
		label = folder.Label(name)
		files, err = l.unpack(label, files[name])
	} else {
		l.Size = folder.Size()
	}
	if err == nil {
		l.root, err = l.load(label, files)
	}
	if err != nil {
		return nil, err
	}
	pos := l.partOf(l.root).pos
	if l.root.Metadata.Type == "library" {
		return nil, badChart(pos, "a library chart has no objects; make it a dependency of another chart")
	}
	for _, wanted := range l.root.Metadata.Dependencies {
		if !slices.ContainsFunc(l.root.Dependencies(), func(c *chart.Chart) bool { return c.Name() == wanted.Name }) {
			return nil, badChart(pos, "the dependency %q is not in charts/, and Berth fetches nothing; run `helm dependency build`", wanted.Name)
		}
	}
	if countCharts(l.root) > mostCharts {
		return nil, tooManyCharts(pos)
	}
	l.readCRDs()
	return &l.Chart, nil
}

func tooManyCharts(pos problem.Pos) error {
	return problem.NewAt(problem.Exhausted, problem.ReasonLimitExceeded, pos, "a chart has at most %d dependencies, aliases included", mostCharts)
}

func countCharts(c *chart.Chart) int {
	count := 1
	for _, dependency := range c.Dependencies() {
		uses := 0
		for _, wanted := range c.Metadata.Dependencies {
			if wanted.Name == dependency.Name() {
				uses++
			}
		}
		count = min(count+max(uses, 1)*countCharts(dependency), mostCharts+1)
	}
	return count
}

type loading struct {
	Chart
	compile CompileSchema
	limits  limits.Limits
}

// load reads one chart and then its dependencies. Helm's loader would read those itself,
// but in no fixed order, and with a new allowance for each archive within an archive.
func (l *loading) load(label string, files map[string]string) (*chart.Chart, error) {
	p := part{pos: problem.Pos{File: path.Join(label, chartFile)}}
	if _, found := files[chartFile]; !found {
		return nil, badChart(problem.Pos{File: label}, "this is no chart: it has no %s", chartFile)
	}
	if len(l.parts) > mostCharts {
		return nil, tooManyCharts(p.pos)
	}
	own, dependencies := splitDependencies(files)
	var buffered []*archive.BufferedFile
	for _, name := range own {
		data, err := l.prepare(&p, name, path.Join(label, name), files[name])
		if err != nil {
			return nil, err
		}
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: []byte(data)})
	}
	c, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, badChart(p.pos, "%s", secretsIn(p.values).Scrub(err.Error()))
	}
	l.parts[c.Raw[0]] = p
	for _, file := range slices.Concat(c.Templates, c.Files) {
		l.labels[file] = path.Join(label, file.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		label, files := path.Join(label, "charts", name), dependencies[name]
		if packed, isFile := files[""]; isFile {
			if files, err = l.unpack(label, packed); err != nil {
				return nil, err
			}
		}
		dependency, err := l.load(label, files)
		if err != nil {
			return nil, err
		}
		c.AddDependency(dependency)
	}
	return c, nil
}

// splitDependencies returns the names of a chart's own files, Chart.yaml first, and the
// files of each entry of charts/. An archive's one file has the empty name.
func splitDependencies(files map[string]string) (own []string, dependencies map[string]map[string]string) {
	own, dependencies = []string{chartFile}, map[string]map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		below, isBelow := strings.CutPrefix(name, "charts/")
		entry, within, _ := strings.Cut(below, "/")
		switch {
		case name == chartFile:
		case !isBelow || path.Ext(name) == ".prov":
			own = append(own, name)
		case strings.IndexAny(entry, "_.") == 0, within == "" && path.Ext(entry) != ".tgz":
		case dependencies[entry] == nil:
			dependencies[entry] = map[string]string{within: files[name]}
		default:
			dependencies[entry][within] = files[name]
		}
	}
	return own, dependencies
}

// prepare returns a file as Helm is to see it. Berth's reader looks at each YAML file
// first, since it has limits and says where an error is.
func (l *loading) prepare(p *part, name, label, data string) (_ string, err error) {
	data = strings.TrimPrefix(data, text.BOM)
	isTemplate := strings.HasPrefix(name, "templates/")
	isYAML := slices.Contains([]string{chartFile, "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}, name)
	if isYAML || isTemplate && text.IsWide(data) {
		if data, err = text.Decode(label, data); err != nil {
			return "", err
		}
	}
	switch {
	case isTemplate:
		return sandbox.Instrument(label, data)
	case name == "values.schema.json" && strings.TrimSpace(data) != "":
		p.schema, err = l.compile(label, data)
	case isYAML:
		var documents []*value.Value
		if documents, _, err = kube.ReadDocuments(label, data, l.limits); name == "values.yaml" {
			p.values = MergeValues(documents...)
		}
	}
	return data, err
}
