package render

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

func renderAll(t *testing.T, specs ...FileSpec) []*File {
	t.Helper()
	set, err := NewSet("web", specs, limits.Default())
	if err != nil {
		t.Fatal(err)
	}
	merged, err := Merge(nil, set, nil)
	if err != nil {
		t.Fatal(err)
	}
	files, err := merged.Render(nil)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func spec(name, base string) FileSpec { return FileSpec{Name: name, Base: Source{Data: base}} }

func TestHashesAreFixed(t *testing.T) {
	files := renderAll(t, spec("f10.txt", ""), spec("f2.txt", "abc"))
	if files[0].Name != "f2.txt" || files[0].Hash != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("the first file is %+v", files[0])
	}
	if got := Hash(files); got != "67fbe1d64dddffc4ffe7d8f55b32a0b1d0d300a4c96deb2930f95a397cc11bbc" {
		t.Errorf("the set's hash is %s", got)
	}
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
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDiffHidesWhatEitherSideCallsSensitive(t *testing.T) {
	marked := spec("a.yaml", "key: one")
	marked.Sensitive = []string{"/key"}
	a, b := renderAll(t, marked), renderAll(t, spec("a.yaml", "key: two"))
	expectText(t, "diffs", linesOf(append(Diff(a, b), Diff(b, a)...), changeText), strings.Repeat("~ /key <sensitive> <sensitive>\n", 2))
}

func TestUTF16BaseIsWrittenAfresh(t *testing.T) {
	if got := renderAll(t, spec("a.json", "\xff\xfe{\x00 \x00}\x00"))[0].Content; got != "{}" {
		t.Errorf("got %q", got)
	}
}

func TestOneTemplateServesManyClustersAtOnce(t *testing.T) {
	file := spec("a.yaml", "{name: '${cluster.name}', again: ['${cluster.name}-${instance.id}']}")
	file.Interpolate, file.Format = true, "json"
	template := mustTemplate(t, NewCache(8<<10), file)
	if got := template.References(); !slices.Equal(got, []Reference{{Kind: ClusterName}, {Kind: InstanceID}}) ||
		!template.Uses(InstanceID) || template.Uses(ClusterVar) {
		t.Errorf("the references are %v", got)
	}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := range 200 {
				got, err := template.Render(Scope{Cluster: fmt.Sprint("c", i), Instance: fmt.Sprint(worker % 2)}.Resolve)
				if want := fmt.Sprintf(`{"again":["c%d-%d"],"name":"c%[1]d"}`, i, worker%2); err != nil || got.Content != want {
					t.Errorf("got %v, %v, want %s", got, err, want)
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
	if problem.ClassOf(err) != problem.Exhausted {
		t.Errorf("got %v", err)
	}
}

func TestCacheReusesByContent(t *testing.T) {
	cache := NewCache(1 << 20)
	file := spec("a.yaml", "a: ${cluster.vars.v}")
	file.Interpolate = true
	first := mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 1"})
	if mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 1"}) != first {
		t.Error("the same content was merged again")
	}
	if edited := mustTemplate(t, cache, file, Source{Name: "o.yaml", Data: "b: 2"}); edited == first || edited.base != first.base {
		t.Error("an edited override must give a new template from the same parsed base")
	}
	with := func(vars string) *File {
		return mustRender(t, first, Scope{Cluster: vars, Vars: parse(t, vars)}.Resolve)
	}
	if with("{v: 1}") != with("{v: 1, unused: 2}") || with("{v: 1}") == with("{v: '1'}") {
		t.Error("a file must be shared exactly when its references have the same values")
	}
}

func TestCacheDoesNotLetADocumentPastALimit(t *testing.T) {
	cache, tight := NewCache(1<<20), limits.Default()
	tight.Depth = 2
	broken := OverridesSpec{Name: "o", SkipBroken: true, Documents: map[string]Source{"a.json": {Data: `{"a":[[[1]]]}`}}}
	if _, err := NewOverrides(broken, limits.None()).Check(cache); err != nil {
		t.Fatal(err)
	}
	if _, err := NewOverrides(broken, tight).Check(cache); problem.ClassOf(err) != problem.Exhausted {
		t.Errorf("got %v", err)
	}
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
		if kept := liveHeap() - before; kept > capacity || cache.size < capacity/2 {
			t.Errorf("%s: the cache counts %d bytes and keeps %d alive; its bound is %d", name, cache.size, kept, capacity)
		}
	}
}

func TestCheckLeavesUnknownKeysUntilTheyMatch(t *testing.T) {
	o := NewOverrides(OverridesSpec{Name: "o", Documents: map[string]Source{"crio.conf": {Data: "a = = 1"}}}, limits.Default())
	if _, err := o.Check(nil); err != nil {
		t.Errorf("alone: %v", err)
	}
	set, err := NewSet("", []FileSpec{{Name: "crio.conf", BaseFormat: "toml"}}, limits.Default())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := o.CheckFor(nil, set); err == nil || !strings.Contains(err.Error(), "o[crio.conf]:1:") {
		t.Errorf("with its file: %v", err)
	}
}

func TestANamedDocumentIsReadByItsOwnExtension(t *testing.T) {
	l := &layer{document: newDocument(Source{Name: "prod.yaml", Data: "a: 1"}, limits.Default()), key: "app.yson"}
	if got := l.format("toml"); got != "yaml" {
		t.Errorf("got %s", got)
	}
}

func TestConfigMapLayout(t *testing.T) {
	files := renderAll(t, spec("app.yaml", "a: 1\n\nb: 2\n"), spec("10.txt", "\xff"), spec("b.json", "{}"))
	got, err := ConfigMap("web", "123", files)
	if err != nil {
		t.Fatal(err)
	}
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
		if err != nil {
			t.Fatal(err)
		}
		var decoded struct{ Data map[string]string }
		if err := yaml.Load([]byte(manifest), &decoded); err != nil || !strings.Contains(content, "\xff") && decoded.Data["a.txt"] != content {
			t.Fatalf("%q became %q, %v in\n%s", content, decoded.Data["a.txt"], err, manifest)
		}
		if read, _, err := ReadManifest(Source{Data: manifest}, limits.Default()); err != nil || read[0].Documents["a.txt"].Data != content {
			t.Fatalf("%q was read back as %v, %v", content, read, err)
		}
	}
}

func TestConfigMapRefusesWhatKubernetesWould(t *testing.T) {
	for _, c := range []struct{ name, namespace, file, content, want string }{
		{"Web", "", "a.txt", "", `cannot be called "Web"`},
		{"web", "a.b", "a.txt", "", "is no namespace"},
		{"web", "", "a b.txt", "", `cannot hold a file called "a b.txt"`},
		{"web", "", "a.txt", strings.Repeat("x", 1<<20+1), "a ConfigMap holds 1048576"},
	} {
		if _, err := ConfigMap(c.name, c.namespace, renderAll(t, spec(c.file, c.content))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestALongValueIsShownInPart(t *testing.T) {
	if got := mask(nil).show(value.NewString(strings.Repeat("é", 5000))); len(got) > longestShown+3 || !strings.HasSuffix(got, "é…") {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-8:])
	}
}
