package tosca

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

const (
	v13 = "tosca_definitions_version: tosca_simple_yaml_1_3\n"
	v20 = "tosca_definitions_version: tosca_2_0\n"
)

func textBundle(text string) Bundle {
	return Bundle{Files: []File{{Name: "main.yaml", Data: text}}}
}

func mustLoad(t testing.TB, text string) *Template {
	t.Helper()
	template, _, err := Load(textBundle(text), limits.Default())
	require.NoError(t, err)
	return template
}

// lines writes a line for each i from 1 to n. The format has i, and then i-1.
func lines(n int, format string) string {
	var out strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&out, format+"%.0[3]s\n", i, i-1, "")
	}
	return out.String()
}

func limitOf(err error) limits.Limit {
	if e, ok := errors.AsType[*problem.Error](err); ok && e.Class == problem.Exhausted {
		return limits.Limit(e.Details["limit"])
	}
	return ""
}

func TestBuiltinTypesHaveNoFaults(t *testing.T) {
	for name := range dialects {
		text := "tosca_definitions_version: " + name + "\nimports: [profile: 'org.oasis-open.simple:2.0']\n"
		template, warnings, err := Load(textBundle(text), limits.Default())
		require.NoError(t, err, name)
		require.Empty(t, warnings, name)
		for kind := range kindCount {
			for full := range template.TypeNames(kind) {
				found := template.Type(kind, full)
				require.NotNil(t, found, name)
				assert.Equal(t, full, found.Name, name)
				assert.False(t, found.incomplete, name)
			}
		}
		assert.True(t, template.Type(NodeType, "WebServer").DerivesFrom(template.Type(NodeType, "tosca.nodes.Root")), "%s: WebServer does not derive from Root", name)
	}
}

func TestSmallFilesThatExpandAreRefused(t *testing.T) {
	const inputs = v13 + "topology_template:\n  inputs:\n    i0: {default: abcdefgh}\n"
	const nodes = v13 + "topology_template:\n  node_templates:\n"
	lim := limits.Default()
	lim.Values, lim.UnpackedBytes, lim.Nodes = 50_000, 1<<20, 1000
	for name, c := range map[string]struct {
		text string
		want limits.Limit
	}{
		"aliases": {v13 + "dsl_definitions:\n  a0: &a0 x\n" + lines(40, "  a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]"), limits.Values},
		"inputs":  {inputs + lines(40, "    i%[1]d: {default: [{get_input: i%[2]d}, {get_input: i%[2]d}]}"), limits.Values},
		"text": {
			strings.Replace(inputs, "abcdefgh", strings.Repeat("x", 10_000), 1) +
				lines(40, "    i%[1]d: {default: {concat: [{get_input: i%[2]d}, {get_input: i%[2]d}]}}"),
			limits.UnpackedBytes,
		},
		"defaults": {
			v13 + "data_types:\n  T0: {properties: {x: {type: string, default: x}}}\n" +
				lines(40, "  T%[1]d: {properties: {a: {type: T%[2]d, default: {}}, b: {type: T%[2]d, default: {}}}}"),
			limits.Values,
		},
		"copies": {
			nodes + "    n0:\n      type: Root\n      properties:\n" + lines(500, "        p%[1]d: x") + lines(500, "    n%[1]d: {copy: n%[2]d}"),
			limits.Values,
		},
		"inheritance": {
			v13 + "node_types:\n  Base:\n    properties:\n" + lines(500, "      p%[1]d: {type: string}") +
				lines(500, "  T%[1]d: {derived_from: Base, properties: {q: {type: string}}}"),
			limits.Values,
		},
		"ancestors":   {v13 + "node_types:\n  T0: {}\n" + lines(lim.Depth+1, "  T%[1]d: {derived_from: T%[2]d}"), limits.Depth},
		"descendants": {v13 + "node_types:\n" + lines(1000, "  T%[2]d: {derived_from: T%[1]d}") + "  T1000: {}\n", limits.Depth},
		"input chain": {v13 + "topology_template:\n  inputs:\n" + lines(1000, "    i%[2]d: {default: {get_input: i%[1]d}}"), limits.Depth},
		"nodes":       {nodes + lines(lim.Nodes+1, "    n%[1]d: {type: Root}"), limits.Nodes},
	} {
		_, _, err := Load(textBundle(c.text), lim)
		assert.Equal(t, c.want, limitOf(err), name)
	}
}

func TestLongChainOfCopies(t *testing.T) {
	template := mustLoad(t, v13+"topology_template:\n  node_templates:\n"+lines(10_000, "    n%[2]d: {copy: n%[1]d}")+"    n10000: {type: Compute}\n")
	assert.Equal(t, "tosca.nodes.Compute", template.Node("n0").Type.Name)
}

// Testing every pair of these nodes would pass the limit on values.
func TestEachOfManyFiltersFindsItsTarget(t *testing.T) {
	const pairs = 3000
	template := mustLoad(t, v13+"node_types: {VM: {derived_from: Compute, properties: {zone: {type: string}}}}\n"+
		"topology_template:\n  node_templates:\n"+lines(pairs, "    vm%[1]d: {type: VM, properties: {zone: z%[1]d}}\n"+
		"    web%[1]d: {type: WebServer, requirements: [host: {node_filter: {properties: [zone: z%[1]d]}}]}"))
	for i := 1; i <= pairs; i++ {
		require.Same(t, template.Node(fmt.Sprint("vm", i)), template.Node(fmt.Sprint("web", i)).Requirements[0].Target)
	}
}

func TestSuggestionsStopButFaultsDoNot(t *testing.T) {
	const count = 3000
	_, _, err := Load(textBundle(v13+"topology_template:\n  node_templates:\n"+
		lines(count, "    node%[1]d: {type: Root, requirements: [dependency: nade%[1]d]}")), limits.Default())
	faults := problem.Of(err)
	hinted := len(slices.DeleteFunc(slices.Clone(faults), func(p problem.Problem) bool { return !strings.Contains(p.Message, "did you mean") }))
	require.Len(t, faults, count)
	assert.NotZero(t, hinted)
	assert.LessOrEqual(t, hinted, mostComparedNames/count+1)
}

func TestFilesThatAreNoTemplate(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "the file is empty",
		"- a\n":             "this is a list",
		v13 + "---\n" + v13: "main.yaml:3:1: a second YAML document",
		v13 + "topology_template: {node_templates: [a]}": "node_templates of the topology must be a map, not a list",
	} {
		_, _, err := Load(textBundle(text), limits.Default())
		assert.Equal(t, problem.Invalid, problem.ClassOf(err), "%q", text)
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestConformAndOptional(t *testing.T) {
	disks := mustLoad(t, v13+`
data_types:
  Disk:
    properties:
      count: {type: integer, constraints: [less_than: 9]}
      mount: {type: string, default: /}
      label: {type: string, required: false}
node_types:
  App: {properties: {disks: {type: list, entry_schema: Disk}}}
`).Type(NodeType, "App").Properties.Get("disks")
	conform := func(count string) (*value.Value, error) {
		v := value.NewList([]*value.Value{value.NewMap([]value.Entry{{Key: "count", Value: value.NewString(count)}})})
		return disks.Schema.Conform(v, problem.Pos{File: "f", Line: 3}, "the disks")
	}
	got, err := conform("2")
	require.NoError(t, err)
	assert.Equal(t, `[{count: 2, mount: "/"}]`, got.String())
	_, err = conform("9")
	require.Error(t, err)
	assert.Regexp(t, `^f:3: the disks, at \[0\]\.count: 9 breaks`, err.Error())
	for path, want := range map[string]bool{"": false, "0 count": false, "0 label": true, "0 other": false} {
		got := disks.Optional(strings.Fields(path))
		assert.Equal(t, want, got, "Optional(%q)", path)
	}
}

func FuzzLoad(f *testing.F) {
	for _, path := range scenarios(f) {
		for _, file := range scenarioBundle(f, path).Files {
			f.Add([]byte(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkLoad(t, textBundle(string(data)))
	})
}

// checkLoad holds Load to its promises, whatever the files are.
func checkLoad(t *testing.T, bundle Bundle) {
	t.Helper()
	lim := limits.Default()
	lim.Values, lim.UnpackedBytes = 100_000, 1<<20
	template, _, err := Load(bundle, lim)
	if err != nil {
		require.NotZero(t, problem.ClassOf(err), "got %v", err)
		facts(template) // even a refused template must be whole enough to walk
		return
	}
	require.NotNil(t, template)
	for fact, text := range facts(template) {
		if !strings.HasPrefix(fact, "output") && !strings.HasPrefix(fact, "mapping") {
			assert.NotContains(t, text, "deferred "+faultyName, "%s is faulty, but no fault was reported", fact)
		}
	}
}
