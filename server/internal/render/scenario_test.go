package render

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// scenario is one case of a file under testdata: a file, its overrides, and what must come
// of them. Anything that is not the rendered file is also searched for the word "hunter2",
// which the cases use for sensitive values.
type scenario struct {
	Name        string
	Set         string
	File        string // app.yaml unless given
	Base        string // a comment unless given
	From, To    string
	SharedKeys  []string `yaml:"sharedKeys"`
	SortKeys    bool     `yaml:"sortKeys"`
	Interpolate bool
	Schema      string
	Sensitive   []string
	Overrides   []scenarioOverrides

	Want     *string
	Error    string
	Warnings string
	Explain  string
	Diff     *string // from the file without its overrides
}

// scenarioOverrides is an override set (Keys), or a document or manifest (File and Text).
type scenarioOverrides struct {
	Keys       map[string]string
	Skip       bool
	File, Text string
}

func parse(t testing.TB, text string) *value.Value {
	t.Helper()
	documents, _, err := format.YAML.Read("test.yaml", []byte(text), limits.Default())
	require.NoError(t, err)
	return documents[0]
}

func testScope(t testing.TB) Scope {
	labels := map[string]string{"tier": "1.10", "topology.kubernetes.io/zone": "b", "odd": "${cluster.name}"}
	properties := parse(t, `{db: {port: 5432, password: hunter2}}`)
	return Scope{
		App: "shop", Provider: "aws", Cluster: "edge-1", Instance: "3", InstanceCount: new(5),
		Label: func(key string) (string, bool) { return labels[key], labels[key] != "" },
		Vars: parse(t, `{replicas: 4, ratio: 5.0, debug: true, nothing: null, peers: [a, b], quote: "x\"\n: y",
  db: {host: nested, port: 2, tls: {ca.crt: pem}, pools: [{size: 8}]}, db.port: 1}`),
		Property: func(node, name string) (*value.Value, error) {
			if properties.Get(node) == nil {
				return nil, problem.NotFound("node", node, properties.Keys())
			}
			return properties.Get(node).Get(name), nil
		},
	}
}

func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	// One cache serves every case twice, so a key that leaves out an input fails some case.
	shared := NewCache(64 << 20)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		var scenarios []scenario
		require.NoError(t, yaml.Load(data, &scenarios, yaml.WithKnownFields()), path)
		for _, s := range scenarios {
			t.Run(filepath.Base(path)+"/"+s.Name, func(t *testing.T) {
				for _, cache := range []*Cache{nil, shared, shared} {
					if s.check(t, cache); t.Failed() {
						return
					}
				}
			})
		}
	}
}

func (s scenario) merge(cache *Cache) (*Merged, problem.List, error) {
	lim := limits.Default()
	set, err := NewSet(s.Set, []FileSpec{{
		Name: cmp.Or(s.File, "app.yaml"), Base: Source{Data: cmp.Or(s.Base, "# no keys")}, BaseFormat: s.From, Format: s.To, SharedKeys: s.SharedKeys,
		SortKeys: s.SortKeys, Interpolate: s.Interpolate, Schema: Source{Data: s.Schema}, Sensitive: s.Sensitive,
	}}, lim)
	if err != nil {
		return nil, nil, err
	}
	var all []*Overrides
	var warnings problem.List
	for i, o := range s.Overrides {
		sets, err := o.compile(fmt.Sprint("o", i+1), &warnings)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, sets...)
	}
	merged, err := Merge(cache, set, all)
	if err != nil {
		return nil, nil, err
	}
	warnings = append(warnings, merged.Warnings...)
	for _, o := range all {
		warnings = append(warnings, o.Unmatched(set)...)
	}
	return merged, warnings, nil
}

func (o scenarioOverrides) compile(name string, warnings *problem.List) ([]*Overrides, error) {
	lim := limits.Default()
	if o.Keys != nil {
		spec := OverridesSpec{Name: name, Documents: map[string]Source{}, SkipBroken: o.Skip}
		for key, text := range o.Keys {
			spec.Documents[key] = Source{Data: text}
		}
		return []*Overrides{NewOverrides(spec, lim)}, nil
	}
	source := Source{Name: cmp.Or(o.File, name+".yaml"), Data: o.Text}
	specs, warned, err := ReadManifest(source, lim)
	*warnings = append(*warnings, warned...)
	if len(specs) == 0 {
		return []*Overrides{NewPlainOverride(source, lim)}, err
	}
	var sets []*Overrides
	for _, spec := range specs {
		sets = append(sets, NewOverrides(spec, lim))
	}
	return sets, nil
}

func (s scenario) check(t *testing.T, cache *Cache) {
	require.True(t, s.Want != nil || s.Diff != nil || s.Error+s.Explain != "", "the case expects nothing")
	resolve := testScope(t).Resolve
	merged, warnings, err := s.merge(cache)
	var files []*File
	if err == nil {
		explanations, _ := merged.Templates[0].Explain(resolve)
		if text := linesOf(explanations, explanationText); s.Explain != "" || strings.Contains(text, "hunter2") {
			expectText(t, "explanation", text, s.Explain)
		}
		files, err = merged.Render(resolve)
	}
	expectText(t, "warnings", linesOf(warnings, problem.Problem.String), s.Warnings)
	if s.Error != "" {
		require.ErrorContains(t, err, strings.TrimSpace(s.Error))
		assert.NotContains(t, err.Error(), "hunter2")
		return
	}
	require.NoError(t, err)
	if s.Want != nil {
		assert.Equal(t, *s.Want, files[0].Content)
	}
	if s.Diff != nil {
		expectText(t, "diff", linesOf(Diff(s.renderBase(t, cache), files), changeText), *s.Diff)
	}
}

func (s scenario) renderBase(t *testing.T, cache *Cache) []*File {
	s.Overrides = nil
	merged, _, err := s.merge(cache)
	require.NoError(t, err)
	files, err := merged.Render(testScope(t).Resolve)
	require.NoError(t, err)
	return files
}

func expectText(t *testing.T, what, got, want string) {
	t.Helper()
	assert.Equal(t, strings.TrimSpace(want), strings.TrimSpace(got), what)
}

func linesOf[T any](items []T, text func(T) string) string {
	var lines strings.Builder
	for _, item := range items {
		lines.WriteString(text(item) + "\n")
	}
	return lines.String()
}

func explanationText(e Explanation) string {
	var parts []string
	for _, o := range slices.Concat([]Origin{e.Winner}, e.Replaced) {
		shown := o.Value
		if o.Deleted {
			shown = "deleted"
		}
		if o.Written != "" {
			shown += " from " + o.Written
		}
		parts = append(parts, fmt.Sprintf("%s (%s:%d)", shown, strings.TrimSuffix(o.Layer+"/"+o.Key, "/"), o.Pos.Line))
	}
	return e.Path.String() + " = " + strings.Join(parts, ", was ")
}

func changeText(c Change) string {
	sign := map[ChangeKind]string{Added: "+", Removed: "-", Changed: "~", FileChanged: "file"}[c.Kind]
	return strings.Join(strings.Fields(fmt.Sprintln(sign, c.Pointer, c.Old, c.New)), " ")
}
