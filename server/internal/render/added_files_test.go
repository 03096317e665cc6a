package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
)

func adding(name string, files ...FileSpec) *Overrides {
	return NewOverrides(OverridesSpec{Name: name, Files: files}, limits.Default())
}

func TestAnOverrideSetAddsFiles(t *testing.T) {
	set, err := NewSet("shop", []FileSpec{{Name: "b.yaml", Base: Source{Data: "b: 1"}}}, limits.Default())
	require.NoError(t, err)
	eu := adding("eu",
		FileSpec{Name: "a.yaml", Base: Source{Data: "cluster: ${cluster.name}"}, Interpolate: true},
		FileSpec{Name: "c.yaml", KubernetesSpec: KubernetesSpec{Chart: &Folder{Files: map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/a.yaml": "{apiVersion: v1, kind: A, metadata: {name: {{ .Release.Name }}}}",
		}}}})
	later := NewOverrides(OverridesSpec{Name: "later", Documents: map[string]Source{"shop--a.yaml": {Data: "more: true"}}}, limits.Default())

	merged, err := Merge(nil, set, []*Overrides{eu, later})
	require.NoError(t, err)
	files, err := merged.Render(testScope(t).Resolve)
	require.NoError(t, err)
	require.Len(t, files, 3)
	assert.Equal(t, "cluster: edge-1\nmore: true\n", files[0].Content)
	assert.Contains(t, files[2].Content, "name: shop\n", "the release is named after the config set")
	assert.Equal(t, []Change{
		{File: "a.yaml", Kind: FileAdded}, {File: "c.yaml", Kind: Added, Object: "A shop"},
	}, Diff(files[1:2], files))
	assert.Empty(t, later.Unmatched(set.WithAdded(eu)))

	merged, err = Merge(nil, set, []*Overrides{later})
	require.NoError(t, err)
	assert.Len(t, merged.Templates, 1, "other clusters do not get the files")

	_, err = Merge(nil, set, []*Overrides{eu, adding("us", FileSpec{Name: "a.yaml"})})
	assert.ErrorContains(t, err, `override sets "eu" and "us" both add the file "a.yaml"`)
	_, err = adding("us", FileSpec{Name: "b.yaml"}).CheckFor(nil, set)
	assert.ErrorContains(t, err, `override set "us" adds the file "b.yaml", which config set "shop" has already`)
	_, err = adding("us", FileSpec{Name: "x.yaml", Base: Source{Data: "a: ["}}).Check(nil)
	assert.ErrorContains(t, err, `the base of "x.yaml" is broken`)
}
