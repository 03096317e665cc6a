package render

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// generator makes documents from few keys, so that layers often meet. Under the key "l"
// there is always a list of maps that differ in "id", for the directives on lists.
type generator struct{ *rand.Rand }

func entry(key string, v *value.Value) value.Entry { return value.Entry{Key: key, Value: v} }

func directive(name string, more ...value.Entry) *value.Value {
	return value.NewMap(append(more, entry(patchKey, value.NewString(name))))
}

func (g generator) entries(depth int, patching bool) []value.Entry {
	var entries []value.Entry
	for _, i := range g.Perm(5)[:g.IntN(5)] {
		entries = append(entries, entry(string(rune('a'+i)), g.value(depth-1, patching)))
	}
	if depth > 0 && g.IntN(2) == 0 {
		entries = append(entries, entry("l", g.keyedList(depth-1, patching)))
	}
	return entries
}

func (g generator) value(depth int, patching bool) *value.Value {
	var v *value.Value
	switch choice := g.IntN(10); {
	case patching && choice == 0:
		return directive("delete")
	case depth <= 0 || choice < 3:
		v = []*value.Value{value.NewNull(), value.NewInt(g.Int64N(3)), value.NewUint(1), value.NewString("s")}[g.IntN(4)]
	case choice == 3:
		v = value.NewList([]*value.Value{g.value(depth-1, false)})
	case patching && choice == 4:
		v = directive("replace", g.entries(depth, true)...)
	default:
		v = value.NewMap(g.entries(depth, patching))
	}
	if depth > 0 && g.IntN(6) == 0 {
		v = v.WithAttrs(value.NewMap(g.entries(0, patching)))
	}
	return v
}

func (g generator) keyedList(depth int, patching bool) *value.Value {
	var items []*value.Value
	for _, i := range g.Perm(4)[:g.IntN(4)] {
		id := entry("id", value.NewInt(int64(i)))
		if patching && g.IntN(3) == 0 {
			items = append(items, directive("delete", id))
		} else {
			items = append(items, value.NewMap(append(g.entries(depth, patching), id)))
		}
	}
	switch {
	case !patching:
		return value.NewList(items)
	case g.IntN(3) == 0:
		return directive("append", entry(itemsKey, value.NewList([]*value.Value{value.NewInt(7)})))
	default:
		return directive("merge", entry(matchKey, value.NewString("id")), entry(itemsKey, value.NewList(items)))
	}
}

// referenceMerge is the rule for merging as the manual states it, with no care for speed.
func referenceMerge(old, override *value.Value) *value.Value {
	name := override.Get(patchKey).Text()
	switch name {
	case "delete":
		return nil
	case "replace":
		old = nil
	}
	attrs := old.Attrs()
	if override.Attrs() != nil {
		attrs = referenceMerge(attrs, override.Attrs())
	}
	switch {
	case name == "append":
		return value.NewList(slices.Concat(old.Items(), override.Get(itemsKey).Items())).WithAttrs(attrs)
	case name == "merge":
		items := slices.Clone(old.Items())
		for _, item := range override.Get(itemsKey).Items() {
			i := slices.IndexFunc(items, func(other *value.Value) bool { return value.Equal(other.Get("id"), item.Get("id")) })
			if i < 0 {
				i, items = len(items), append(items, nil)
			}
			if items[i] = referenceMerge(items[i], item); items[i] == nil {
				items = slices.Delete(items, i, i+1)
			}
		}
		return value.NewList(items).WithAttrs(attrs)
	case override.Kind() != value.Map:
		return override.WithAttrs(attrs)
	}
	var merged value.MapBuilder
	for _, e := range old.Entries() {
		merged.Set(e)
	}
	for _, e := range override.Entries() {
		if e.Key != patchKey {
			merged.Set(entry(e.Key, referenceMerge(old.Get(e.Key), e.Value)))
		}
	}
	return value.NewMap(slices.DeleteFunc(merged.Entries(), func(e value.Entry) bool { return e.Value == nil })).WithAttrs(attrs)
}

func mustMerge(t *testing.T, base, override *value.Value) *value.Value {
	t.Helper()
	patches, err := compilePatches([]*value.Value{override})
	require.NoError(t, err, override)
	merged, err := merger{}.applyAll(patches, base, nil)
	require.NoError(t, err, "%v into %v", override, base)
	return merged
}

func TestMergeAgreesWithTheReferenceAndAltersNoInput(t *testing.T) {
	for seed := range uint64(300) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		printed := map[*value.Value]string{}
		current := value.NewMap(g.entries(3, false))
		for range 4 {
			printed[current] = current.String()
			var merged *value.Value
			// Two merges from one input would show a slice that they both append to.
			for range 2 {
				override := value.NewMap(g.entries(3, true))
				printed[override] = override.String()
				merged = mustMerge(t, current, override)
				printed[merged] = merged.String()
				want := referenceMerge(current, override)
				require.True(t, value.Equal(merged, want), "seed %d: %v into %v gives\n%v, want\n%v", seed, override, current, merged, want)
				require.Equal(t, slices.Collect(want.Keys()), slices.Collect(merged.Keys()), "seed %d", seed)
			}
			current = merged
		}
		for v, before := range printed {
			require.Equal(t, before, v.String(), "seed %d: merging altered an input", seed)
		}
	}
}

func TestMergeSharesWhatItDoesNotChange(t *testing.T) {
	base := parse(t, "{a: {x: {y: 1}, z: 1}, b: {c: 1}, l: [{k: 1}, {k: 2}]}")
	merged := mustMerge(t, base, parse(t, "{a: {z: 2}, b: {gone: {$patch: delete}}, l: {$patch: merge, $key: k, $items: [{k: 2, v: 1}]}}"))
	assert.Same(t, base.Get("a").Get("x"), merged.Get("a").Get("x"))
	assert.Same(t, base.Get("b"), merged.Get("b"))
	assert.Same(t, base.Get("l").Items()[0], merged.Get("l").Items()[0])
}

func ysonSource(name string, v *value.Value) Source {
	data, _ := format.YSON.Write(v)
	return Source{Name: name, Data: string(data)}
}

func mustTemplate(t testing.TB, cache *Cache, spec FileSpec, overrides ...Source) *Template {
	t.Helper()
	set, err := NewSet("", []FileSpec{spec}, limits.Default())
	require.NoError(t, err)
	layers := make([]*Overrides, len(overrides))
	for i, source := range overrides {
		layers[i] = NewPlainOverride(source, limits.Default())
	}
	merged, err := Merge(cache, set, layers)
	require.NoError(t, err)
	return merged.Templates[0]
}

func mustRender(t testing.TB, template *Template, resolve Resolver) *File {
	t.Helper()
	file, err := template.Render(resolve)
	require.NoError(t, err)
	return file
}

// Each value knows the file that it was read from, which checks the layer that the trace names.
func TestExplanationsAndDiffsAgreeWithTheMergedValue(t *testing.T) {
	for seed := range uint64(250) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		spec := FileSpec{Name: "app.yson", Base: ysonSource("base", value.NewMap(g.entries(3, false)))}
		var overrides []Source
		for i := range 1 + g.IntN(3) {
			overrides = append(overrides, ysonSource(fmt.Sprint(i, ".yson"), value.NewMap(g.entries(2, true))))
		}
		template := mustTemplate(t, nil, spec, overrides...)
		explanations, _ := template.Explain(nil)
		for _, e := range explanations {
			for _, o := range append(e.Replaced, e.Winner) {
				require.Equal(t, o.Pos.File, o.Layer, "seed %d: %s", seed, explanationText(e))
			}
			v := template.merged
			for _, step := range e.Path {
				v = childAt(v, step)
			}
			if !e.Winner.Deleted {
				require.Equal(t, mask(nil).show(v), e.Winner.Value, "seed %d: %s", seed, explanationText(e))
			}
		}
		changes := DiffFile(mustRender(t, mustTemplate(t, nil, spec), nil), mustRender(t, template, nil))
		require.Equal(t, value.Equal(template.base, template.merged), len(changes) == 0,
			"seed %d: from %v to %v the changes are %v", seed, template.base, template.merged, changes)
	}
}

// Every string in these documents is at or below a sensitive pointer.
func TestNoSensitiveValueIsShown(t *testing.T) {
	for seed := range uint64(150) {
		g := generator{rand.New(rand.NewPCG(seed, 3))}
		base, override := value.NewMap(g.entries(3, false)), value.NewMap(g.entries(3, true))
		pointers := map[string]bool{}
		stringPointers(base, nil, pointers)
		stringPointers(mustMerge(t, base, override), nil, pointers)
		spec := FileSpec{Name: "app.yson", Base: ysonSource("", base), Sensitive: slices.Sorted(maps.Keys(pointers))}
		template := mustTemplate(t, nil, spec, ysonSource("o.yson", override))
		explanations, _ := template.Explain(nil)
		changes := DiffFile(mustRender(t, mustTemplate(t, nil, spec), nil), mustRender(t, template, nil))
		shown := linesOf(explanations, explanationText) + linesOf(changes, changeText)
		require.NotContains(t, shown, `"s"`, "seed %d: with %v hidden", seed, spec.Sensitive)
	}
}

func stringPointers(v *value.Value, path value.Path, pointers map[string]bool) {
	if v.Kind() == value.String {
		pointers[path.Pointer()] = true
	}
	for step, child := range children(v) {
		if step.Kind == value.IndexStep {
			step = value.Step{Key: "*"}
		}
		stringPointers(child, append(path, step), pointers)
	}
}
