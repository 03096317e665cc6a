package render

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

func renderAll(t *testing.T, specs ...FileSpec) []*File {
	t.Helper()
	set, err := NewSet("web", specs, limits.Default())
	require.NoError(t, err)
	merged, err := Merge(nil, set, nil)
	require.NoError(t, err)
	files, err := merged.Render(nil)
	require.NoError(t, err)
	return files
}

func spec(name, base string) FileSpec { return FileSpec{Name: name, Base: Source{Data: base}} }

func TestHashesAreFixed(t *testing.T) {
	files := renderAll(t, spec("f10.txt", ""), spec("f2.txt", "abc"))
	assert.Equal(t, "f2.txt", files[0].Name)
	assert.Equal(t, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", files[0].Hash)
	assert.Equal(t, "67fbe1d64dddffc4ffe7d8f55b32a0b1d0d300a4c96deb2930f95a397cc11bbc", Hash(files))
}

func TestDiffOfWholeFiles(t *testing.T) {
	asJSON := spec("c.yaml", "a: 1")
	asJSON.Format = "json"
	got := Diff(
		renderAll(t, spec("a.txt", "1"), spec("b.yaml", "a: 1"), spec("c.yaml", "a: 1"), spec("layout.yson", "{a=%nan;b=1}")),
		renderAll(t, spec("a.txt", "2"), asJSON, spec("layout.yson", "{ b = 1; a = %nan }"), spec("z.yaml", "")))
	want := []Change{
		{File: "a.txt", Kind: FileChanged}, {File: "b.yaml", Kind: FileRemoved},
		{File: "c.yaml", Kind: FormatChanged, Old: "yaml", New: "json"}, {File: "z.yaml", Kind: FileAdded},
	}
	assert.Equal(t, want, got)
}

func TestDiffHidesWhatEitherSideCallsSensitive(t *testing.T) {
	marked := spec("a.yaml", "key: one")
	marked.Sensitive = []string{"/key"}
	a, b := renderAll(t, marked), renderAll(t, spec("a.yaml", "key: two"))
	expectText(t, "diffs", linesOf(append(Diff(a, b), Diff(b, a)...), changeText), strings.Repeat("~ /key <sensitive> <sensitive>\n", 2))
}

func TestUTF16BaseIsWrittenAfresh(t *testing.T) {
	assert.Equal(t, "{}", renderAll(t, spec("a.json", "\xff\xfe{\x00 \x00}\x00"))[0].Content)
}

func TestOneTemplateServesManyClustersAtOnce(t *testing.T) {
	file := spec("a.yaml", "{name: '${cluster.name}', again: ['${cluster.name}-${instance.id}']}")
	file.Interpolate, file.Format = true, "json"
	template := mustTemplate(t, NewCache(8<<10), file)
	assert.Equal(t, []Reference{{Kind: ClusterName}, {Kind: InstanceID}}, template.References())
	assert.True(t, template.Uses(InstanceID))
	assert.False(t, template.Uses(ClusterVar))
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := range 200 {
				got, err := template.Render(Scope{Cluster: fmt.Sprint("c", i), Instance: fmt.Sprint(worker % 2)}.Resolve)
				if assert.NoError(t, err) {
					assert.Equal(t, fmt.Sprintf(`{"again":["c%d-%d"],"name":"c%[1]d"}`, i, worker%2), got.Content)
				}
			}
		})
	}
	workers.Wait()
}

func TestReferencesCannotMultiplyWithoutBound(t *testing.T) {
	file := spec("a.yaml", "a: "+strings.Repeat("${cluster.name}", 100))
	file.Interpolate = true
	_, err := mustTemplate(t, nil, file).Render(Scope{Cluster: strings.Repeat("x", 1<<20)}.Resolve)
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err), err)
}

func TestCacheReusesByContent(t *testing.T) {
	cache := NewCache(1 << 20)
	file := spec("a.yaml", "a: ${cluster.vars.v}")
	file.Interpolate = true
	first := mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 1"})
	assert.Same(t, first, mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 1"}))
	edited := mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 2"})
	assert.NotSame(t, first, edited)
	assert.Same(t, first.base, edited.base)
	with := func(vars string) *File {
		return mustRender(t, first, Scope{Cluster: vars, Vars: parse(t, vars)}.Resolve)
	}
	assert.Same(t, with("{v: 1}"), with("{v: 1, unused: 2}"))
	assert.NotSame(t, with("{v: 1}"), with("{v: '1'}"))
}

func TestCacheDoesNotLetADocumentPastALimit(t *testing.T) {
	cache, tight := NewCache(1<<20), limits.Default()
	tight.Depth = 2
	broken := OverridesSpec{Name: "o", SkipBroken: true, Documents: map[string]Source{"a.json": {Data: `{"a":[[[1]]]}`}}}
	_, err := NewOverrides(broken, limits.None()).Check(cache)
	require.NoError(t, err)
	_, err = NewOverrides(broken, tight).Check(cache)
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err), err)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestCacheKeepsToItsBound(t *testing.T) {
	const capacity = 2 << 20
	for name, pattern := range map[string]string{
		"a.json": `{"n":%d,"l":[` + strings.Repeat(`[],{"a":1},`, 300) + `1]}`,
		"a.yaml": "n: %d\nl: [" + strings.Repeat("{a: b}, ", 300) + "]",
		"a.yson": "{n=%d}",
	} {
		before, cache := liveHeap(), NewCache(capacity)
		for i := range 20 * capacity / (len(pattern) + 100) / 200 {
			text := fmt.Sprintf(pattern, i)
			mustRender(t, mustTemplate(t, cache, spec(name, text), Source{Name: name, Data: text}), nil)
		}
		assert.LessOrEqual(t, liveHeap()-before, capacity, name)
		assert.GreaterOrEqual(t, cache.size, capacity/2, name)
	}
}

func TestCheckLeavesUnknownKeysUntilTheyMatch(t *testing.T) {
	o := NewOverrides(OverridesSpec{Name: "o", Documents: map[string]Source{"crio.conf": {Data: "a = = 1"}}}, limits.Default())
	_, err := o.Check(nil)
	require.NoError(t, err)
	set, err := NewSet("", []FileSpec{{Name: "crio.conf", BaseFormat: "toml"}}, limits.Default())
	require.NoError(t, err)
	_, err = o.CheckFor(nil, set)
	assert.ErrorContains(t, err, "o[crio.conf]:1:")
}

func TestANamedDocumentIsReadByItsOwnExtension(t *testing.T) {
	l := &layer{document: newDocument(Source{Name: "prod.yaml", Data: "a: 1"}, limits.Default()), key: "app.yson"}
	assert.EqualValues(t, "yaml", l.format("toml"))
}

func TestConfigMapLayout(t *testing.T) {
	files := renderAll(t, spec("app.yaml", "a: 1\n\nb: 2\n"), spec("10.txt", "\xff"), spec("b.json", "{}"))
	got, err := ConfigMap("web", "123", files)
	require.NoError(t, err)
	expectText(t, "manifest", got, `
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: "123"
  annotations:
    berth.io/hash: "`+Hash(files)+`"
data:
  app.yaml: |
    a: 1

    b: 2
  b.json: |-
    {}
binaryData:
  "10.txt": "/w=="`)
}

func TestConfigMapGivesBackEveryByte(t *testing.T) {
	pieces := []string{"a", "a", "\n", "\n", " ", "\t", "\r", "#", ": ", "---", "é", "\u2028", "\u0085", "\ufeff", "\x00", "\xff", "'", `"`}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		var content string
		for range random.IntN(7) {
			content += pieces[random.IntN(len(pieces))]
		}
		manifest, err := ConfigMap("web", "", renderAll(t, spec("a.txt", content), spec("b.txt", "last")))
		require.NoError(t, err)
		var decoded struct{ Data map[string]string }
		require.NoError(t, yaml.Load([]byte(manifest), &decoded), manifest)
		if !strings.Contains(content, "\xff") {
			require.Equal(t, content, decoded.Data["a.txt"], manifest)
		}
		read, _, err := ReadManifest(Source{Data: manifest}, limits.Default())
		require.NoError(t, err, manifest)
		require.Equal(t, content, read[0].Documents["a.txt"].Data, manifest)
	}
}

func TestConfigMapRefusesWhatKubernetesWould(t *testing.T) {
	for _, c := range []struct{ name, namespace, file, content, want string }{
		{"Web", "", "a.txt", "", `cannot be called "Web"`},
		{"web", "a.b", "a.txt", "", "is no namespace"},
		{"web", "", "a b.txt", "", `cannot hold a file called "a b.txt"`},
		{"web", "", "a.txt", strings.Repeat("x", 1<<20+1), "a ConfigMap holds 1048576"},
	} {
		_, err := ConfigMap(c.name, c.namespace, renderAll(t, spec(c.file, c.content)))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestALongValueIsShownInPart(t *testing.T) {
	got := mask(nil).show(value.NewString(strings.Repeat("é", 5000)))
	assert.LessOrEqual(t, len(got), longestShown+3)
	assert.Regexp(t, "é…$", got)
}

func TestMissingReferencesHaveAType(t *testing.T) {
	file := spec("a.yaml", "zone: ${cluster.vars.zone}\nname: ${cluster.name}\nkey: ${cluster.vars.hunter2}")
	file.Interpolate, file.Sensitive = true, []string{"/key"}
	_, err := mustTemplate(t, nil, file).Render(Scope{Cluster: "c1"}.Resolve)
	var missing *MissingReferencesError
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, &MissingReferencesError{File: "a.yaml", Missing: []MissingReference{
		{Written: "${cluster.vars.zone}", Pos: problem.Pos{File: "a.yaml", Line: 1, Column: 7}, Cause: `cluster "c1" has no var "zone"`},
		{Written: Hidden, Pos: problem.Pos{File: "a.yaml", Line: 3, Column: 6}, Cause: "it has no value here"},
	}}, missing)
	var refusal *problem.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, ReasonBadReference, refusal.Reason)
	assert.Equal(t, "a.yaml", refusal.Details["file"])
}

func TestASensitiveDefaultIsNotShown(t *testing.T) {
	file := spec("a.yaml", "key: ${cluster.vars.key:-hunter2}\nzone: ${cluster.vars.zone:-a}")
	file.Interpolate, file.Sensitive = true, []string{"/key"}
	template := mustTemplate(t, nil, file)
	assert.Equal(t, "[${cluster.vars.key:-<sensitive>} ${cluster.vars.zone:-a}]", fmt.Sprint(template.References()))
	assert.Equal(t, "key: hunter2\nzone: a\n", mustRender(t, template, Scope{}.Resolve).Content)
}

func TestASensitivePathMayMatchOnlyOnOtherClusters(t *testing.T) {
	file := spec("a.yaml", "a: 1")
	file.Sensitive = []string{"/token"}
	set, err := NewSet("", []FileSpec{file}, limits.Default())
	require.NoError(t, err)
	for override, warnings := range map[string]int{"token: x": 0, "other: x": 1} {
		merged, err := Merge(nil, set, nil, NewPlainOverride(Source{Name: "o.yaml", Data: override}, limits.Default()))
		require.NoError(t, err)
		assert.Len(t, merged.Warnings, warnings, override)
	}
}

func TestAPatternThatBacktracksForEverIsStopped(t *testing.T) {
	file := spec("a.yaml", "a: "+strings.Repeat("a", 60)+"b")
	file.Schema.Data = `properties: {a: {not: {pattern: '^(?=a)(a+)+$'}}}`
	_, err := mustTemplate(t, nil, file).Render(nil)
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err))
	assert.ErrorContains(t, err, "backtracks for more than")
}
