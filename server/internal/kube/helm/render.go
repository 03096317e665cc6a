package helm

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/kube/sandbox"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// DefaultKubeVersion is for a cluster whose version is not known. Helm's own default moves
// with its libraries, and upgrading Berth must not change what a fleet is served.
const DefaultKubeVersion = "v1.36.0"

// Input is all that a rendering depends on, besides the chart.
type Input struct {
	Release     string
	Namespace   string // empty means "default"
	KubeVersion string // empty means DefaultKubeVersion
	Values      *value.Value
}

// Rendering is what a chart gives for one Input.
type Rendering struct {
	Objects []*kube.Object
	// Again is a second rendering, if one can differ from the first. Otherwise it is nil.
	Again    []*kube.Object
	Warnings problem.List
}

// CheckRelease refuses a name that Helm would not give a release.
func CheckRelease(name string) error {
	if chartutil.ValidateReleaseName(name) != nil {
		return problem.BadRequest(`%q cannot name a Helm release; set release to at most 53 lower-case letters, digits, "-" and "."`, name)
	}
	return nil
}

// Render runs the chart's templates. It runs them twice if they use chance or the clock.
func (c *Chart) Render(in Input) (*Rendering, error) {
	if err := CheckRelease(in.Release); err != nil {
		return nil, err
	}
	outputs, report, err := c.run(in, nil)
	if err != nil {
		return nil, err
	}
	r, reader := &Rendering{}, &outputReader{known: maps.Clone(c.crds)}
	if r.Objects, r.Warnings, err = reader.read(outputs, in.Namespace); err != nil {
		return nil, err
	}
	for _, pos := range report.Lookups {
		r.Warnings.Add(pos, "lookup finds nothing, because Berth reads no cluster")
	}
	if report.Random {
		if outputs, _, err = c.run(in, report); err != nil {
			return nil, err
		}
		if r.Again, _, err = reader.read(outputs, in.Namespace); err != nil {
			return nil, err
		}
		if slices.Equal(r.Objects, r.Again) { // only a test or the notes were random
			r.Again = nil
		}
	}
	return r, nil
}

// output is the text that one template made, or that of one file in crds/.
type output struct {
	label, text string
	isCRD       bool
}

func (c *Chart) run(in Input, earlier *sandbox.Report) ([]output, *sandbox.Report, error) {
	root := clone(c.root)
	values, err := c.prepareValues(root, in)
	if err != nil {
		return nil, nil, err
	}
	labels := map[string]string{}
	c.labelTemplates(root, labels)
	var texts map[string]string
	report, err := sandbox.Run(earlier, func(functions template.FuncMap) (err error) {
		texts, err = engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), root, values)
		return err
	})
	if err != nil {
		return nil, nil, c.describe(err, labels, in)
	}
	outputs := c.crdsOf(root)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			outputs = append(outputs, output{label: labels[name], text: texts[name]})
		}
	}
	return outputs, report, nil
}

// clone copies the parts of a chart that Helm changes when it settles the dependencies.
func clone(c *chart.Chart) *chart.Chart {
	copied := new(*c)
	copied.Metadata = new(*c.Metadata)
	copied.Metadata.Dependencies = slices.Clone(c.Metadata.Dependencies)
	for i, dependency := range c.Metadata.Dependencies {
		copied.Metadata.Dependencies[i] = new(*dependency)
	}
	copied.SetDependencies()
	for _, dependency := range c.Dependencies() {
		copied.AddDependency(clone(dependency))
	}
	return copied
}

// prepareValues settles which dependencies root has, and returns what its templates see.
func (c *Chart) prepareValues(root *chart.Chart, in Input) (common.Values, error) {
	pos := c.partOf(root).pos
	version, err := common.ParseKubeVersion(cmp.Or(in.KubeVersion, DefaultKubeVersion))
	if err != nil {
		return nil, problem.BadRequest("%q is no Kubernetes version, such as v1.34.2", in.KubeVersion)
	}
	if wanted := root.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		if in.KubeVersion == "" {
			return nil, badChart(pos, "the chart needs Kubernetes %s, and without a cluster's kubeVersion Berth assumes %s", wanted, version.Version)
		}
		return nil, badChart(pos, "the chart needs Kubernetes %s, and the cluster has %s", wanted, version.Version)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	release := common.ReleaseOptions{Name: in.Release, Namespace: cmp.Or(in.Namespace, "default"), Revision: 1, IsInstall: true}

	given := toTable(in.Values)
	var values common.Values
	if err = chartutil.ProcessDependencies(root, given); err == nil {
		const skipSchema = true
		values, err = util.ToRenderValuesWithSchemaValidation(root, given, release, capabilities, skipSchema)
	}
	if err != nil {
		return nil, badChart(pos, "the values do not fit the chart: %s", secretsIn(in.Values).Scrub(err.Error()))
	}
	final, _ := values["Values"].(common.Values)
	return values, c.checkSchemas(root, final, in.Values)
}

// labelTemplates maps Helm's name for each template, which has aliases in it, to its label.
func (c *Chart) labelTemplates(of *chart.Chart, labels map[string]string) {
	for _, file := range of.Templates {
		labels[path.Join(of.ChartFullPath(), file.Name)] = c.labels[file]
	}
	for _, dependency := range of.Dependencies() {
		c.labelTemplates(dependency, labels)
	}
}

// An error of the engine lists the places of all the templates that were open, and then the cause.
var (
	errorPlace   = regexp.MustCompile(`([^\s(":]+):(\d+)`)
	chartMessage = regexp.MustCompile(`(?s)^(?:execution|parse) error at \(.*?\): (.*)`)
	engineCause  = regexp.MustCompile(`(?s).* at <(.*?)>:\s+(.*)`)
	fieldChain   = regexp.MustCompile(`^[$.][\w.]*$`)
)

// describe words an error of the engine as the innermost place and the cause.
func (c *Chart) describe(err error, labels map[string]string, in Input) error {
	if problem.ClassOf(err) == problem.Exhausted {
		return err
	}
	pos, message := c.partOf(c.root).pos, err.Error()
	for _, place := range errorPlace.FindAllStringSubmatch(message, -1) {
		if label, known := labels[place[1]]; known {
			pos.File = label
			pos.Line, _ = strconv.Atoi(place[2])
		}
	}
	if parts := chartMessage.FindStringSubmatch(message); parts != nil {
		message = parts[1]
	} else if parts := engineCause.FindStringSubmatch(message); parts != nil {
		if message = strings.Replace(parts[2], "error calling _", "error calling ", 1); fieldChain.MatchString(parts[1]) {
			message = parts[1] + ": " + message
		}
	}
	return badChart(pos, "%s", secretsIn(in.Values).Scrub(message))
}
