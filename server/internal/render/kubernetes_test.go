package render

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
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
)

// objectsFile is a file of a chart or of manifests, with one override.
type objectsFile struct {
	Chart, Manifests map[string]string // a chart gets a Chart.yaml unless it has one
	Entry            string
	Base, Override   string
	Namespace        string
	KubeVersion      string `yaml:"kubeVersion"`
	Keep, Sensitive  []string
	Interpolate      bool
	Skip             bool
}

// objectsScenario is one case of a file under testdata/kubernetes. All but the rendered
// file is searched for "hunter2", which the cases use for secrets.
type objectsScenario struct {
	Name string
	File objectsFile `yaml:",inline"`
	// Before is what Diff starts from. Its files replace those of the same name, and
	// without any it is the case without its override.
	Before *objectsFile

	Want            *string
	Has             []string
	Error, Warnings string
	Diff            *string
	Explain         []string // some of the lines
}

func (f objectsFile) merge(cache *Cache) (*Template, problem.List, error) {
	spec := FileSpec{
		Name: "app.yaml", Base: Source{Name: "base.yaml", Data: f.Base}, Interpolate: f.Interpolate, Sensitive: f.Sensitive,
		KubernetesSpec: KubernetesSpec{Namespace: f.Namespace, Keep: f.Keep},
	}
	if f.Chart != nil {
		spec.Chart = &Folder{Name: "chart", Files: map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}"}}
		maps.Copy(spec.Chart.Files, f.Chart)
	} else {
		spec.Manifests = &Folder{Name: "k8s", Entry: f.Entry, Files: f.Manifests}
	}
	set, err := NewSet("shop", []FileSpec{spec}, limits.Default())
	if err != nil {
		return nil, nil, err
	}
	overrides := NewOverrides(OverridesSpec{
		Name: "eu", SkipBroken: f.Skip, Documents: map[string]Source{"app.yaml": {Name: "eu.yaml", Data: f.Override}},
	}, limits.Default())
	if _, err := overrides.Check(cache); err != nil {
		return nil, nil, err
	}
	merged, err := Merge(cache, set, []*Overrides{overrides})
	if err != nil {
		return nil, nil, err
	}
	return merged.Templates[0], merged.Warnings, nil
}

func (f objectsFile) resolver(t testing.TB) Resolver {
	scope := testScope(t)
	scope.KubeVersion = f.KubeVersion
	return scope.Resolve
}

func (f objectsFile) render(t testing.TB, cache *Cache) (*File, problem.List, error) {
	template, warnings, err := f.merge(cache)
	if err != nil {
		return nil, nil, err
	}
	file, err := template.Render(f.resolver(t))
	if err != nil {
		return nil, nil, err
	}
	return file, slices.Concat(warnings, file.Warnings), nil
}

// stored returns a file as storage gives it back.
func stored(f *File) *File {
	return &File{Name: f.Name, Format: f.Format, Content: f.Content, Hash: f.Hash, Sensitive: f.Sensitive, Tree: f.Tree}
}

func TestKubernetesScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/kubernetes/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	// One cache serves every case, so a key that leaves out an input fails some case.
	cache := NewCache(64 << 20)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		var scenarios []objectsScenario
		require.NoError(t, yaml.Load(data, &scenarios, yaml.WithKnownFields()), path)
		for _, s := range scenarios {
			t.Run(filepath.Base(path)+"/"+s.Name, func(t *testing.T) { s.check(t, cache) })
		}
	}
}

func (s objectsScenario) check(t *testing.T, cache *Cache) {
	same := func(want, got string) {
		t.Helper()
		assert.Equal(t, strings.TrimSpace(want), strings.TrimSpace(got))
		assert.NotContains(t, got, "hunter2")
	}
	file, warnings, err := s.File.render(t, cache)
	if s.Error != "" {
		require.Error(t, err)
		same(s.Error, problemLines(problem.Of(err)))
		return
	}
	require.NoError(t, err)
	same(s.Warnings, problemLines(warnings))
	require.True(t, s.Want != nil || s.Diff != nil || len(s.Has)+len(s.Explain) > 0, "the case expects nothing")
	if s.Want != nil {
		assert.Equal(t, *s.Want, file.Content)
	}
	for _, part := range s.Has {
		assert.Contains(t, file.Content, part)
	}
	if s.Diff != nil {
		before, _, err := s.before().render(t, cache)
		require.NoError(t, err)
		same(*s.Diff, changeLines(DiffFile(stored(before), file)))
		assert.Equal(t, *s.Diff == "", before.Hash == file.Hash)
	}
	template, _, _ := s.File.merge(cache)
	explanations, _ := template.Explain(s.File.resolver(t))
	var lines []string
	for _, e := range explanations {
		line := strings.TrimSpace(e.Object + " " + e.Field)
		for _, o := range append(e.Replaced, e.Winner) {
			line += strings.TrimRight(fmt.Sprintf(" | %s %s %s:%d %s", cmp.Or(o.Value, "deleted"), o.Layer, o.Pos.File, o.Pos.Line, o.ChartValue), " ")
		}
		lines = append(lines, line)
	}
	assert.Subset(t, lines, s.Explain)
	assert.NotContains(t, strings.Join(lines, "\n"), "hunter2")
}

func (s objectsScenario) before() objectsFile {
	f := s.File
	if s.Before == nil {
		f.Override = ""
		return f
	}
	f.Base, f.Override = cmp.Or(s.Before.Base, f.Base), cmp.Or(s.Before.Override, f.Override)
	f.Namespace, f.KubeVersion = cmp.Or(s.Before.Namespace, f.Namespace), cmp.Or(s.Before.KubeVersion, f.KubeVersion)
	f.Chart, f.Manifests = maps.Clone(f.Chart), maps.Clone(f.Manifests)
	maps.Copy(f.Chart, s.Before.Chart)
	maps.Copy(f.Manifests, s.Before.Manifests)
	return f
}

func problemLines(problems problem.List) (text string) {
	for _, p := range problems {
		text += p.String() + "\n"
	}
	return text
}

func changeLines(changes []Change) (text string) {
	for _, c := range changes {
		line := fmt.Sprintf("%s %s %s", c.Object, map[ChangeKind]string{Added: "+", Removed: "-", Changed: "~"}[c.Kind], c.Path)
		if c.Path != "" {
			line += ": " + strings.Join(slices.DeleteFunc([]string{c.Old, c.New}, func(s string) bool { return s == "" }), " -> ")
		}
		text += strings.TrimSpace(strings.TrimSpace(line)+" @ "+cmp.Or(c.Cause, "?")) + "\n"
	}
	return text
}

func TestAChartsSchemaReachesNoFileOrURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	for _, ref := range []string{server.URL, "file://" + filepath.ToSlash(file)} {
		_, _, err := objectsFile{Chart: map[string]string{"values.schema.json": fmt.Sprintf(`{"$ref": %q}`, ref)}}.merge(nil)
		assert.ErrorContains(t, err, "a schema may refer only to itself")
	}
}

// A random value shows whether two files come from one rendering.
func TestAChartIsRenderedOnceForEachSetOfValues(t *testing.T) {
	token := func(override string) string {
		file, _, err := objectsFile{
			Chart:    map[string]string{"templates/a.yaml": "{apiVersion: v1, kind: A, metadata: {name: once}, token: {{ uuidv4 }}}"},
			Keep:     []string{"token"},
			Override: override,
		}.render(t, nil)
		require.NoError(t, err)
		return parse(t, file.Content).Get("token").Text()
	}
	first := token("{a: 1, b: 2}")
	assert.Equal(t, first, token("b: 2\na: 1\n---\n{target: {kind: A}, patch: {patched: true}}"))
	assert.NotEqual(t, first, token("{a: 1, b: 3}"))
}

func TestLiveObjectsAreComparedHoweverTheyAreWritten(t *testing.T) {
	file, _, err := objectsFile{Manifests: map[string]string{"a.yaml": "{apiVersion: v1, kind: A, metadata: {name: a}, n: 1}"}}.render(t, nil)
	require.NoError(t, err)
	live := map[string]Source{"app.yaml": {Data: `{"kind": "A", "n": 2, "apiVersion": "v1", "metadata": {"name": "a"}}`}}
	changes, _, err := Compare(live, []*File{file}, limits.Default())
	require.NoError(t, err)
	assert.Equal(t, "A a ~ n: 2 -> 1 @ k8s/a.yaml:1\n", changeLines(changes))
}
