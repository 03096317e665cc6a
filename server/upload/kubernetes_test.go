package upload_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/upload"
)

func namesIn(folder *berthv1.Folder) (names []string) {
	for _, file := range folder.GetFiles() {
		names = append(names, file.GetName())
	}
	return names
}

func TestChartsAndManifestsAreUploadedWithWhatTheyNeed(t *testing.T) {
	enter(t, tree{
		"app/set.yaml": `
kind: ConfigSet
name: shop
files:
  - {name: chart.yaml, chart: web, release: r, namespace: shop, keep: [Secret a data.b]}
  - {name: overlay.yaml, manifests: ../k8s/prod}
  - {name: plain.yaml, manifests: plain}
  - {name: one.yaml, manifests: plain/a.yaml}
---
kind: Overrides
name: eu
files: [{name: more.yaml, manifests: ../k8s/base/kustomization.yaml}]
`,
		"app/web/Chart.yaml": "name: web", "app/web/.helmignore": "*.md\nci/", "app/web/README.md": "", "app/web/ci/a.yaml": "",
		"app/web/values.yaml": "{kind: DaemonSet, name: web}", "app/web/templates/.a.swp": "", "app/web/.git/HEAD": "", "names.tpl": "",
		"app/plain/a.yaml": "", "app/plain/sub/b.json": "", "app/plain/README.md": "", "app/plain/.hidden/c.yaml": "",
		"k8s/prod/kustomization.yaml": "{resources: [../base], secretGenerator: [{name: s, envs: [.env]}]}", "k8s/prod/.env": "",
		"k8s/base/kustomization.yaml": "resources: [a.yaml]", "k8s/base/a.yaml": "", "k8s/base/unused.yaml": "", "k8s/dev/kustomization.yaml": "",
	})
	require.NoError(t, os.Symlink("../../../names.tpl", "app/web/templates/_names.tpl"))
	resources := read(t, "app")
	require.Len(t, resources, 2, "a chart's values are no resource, whatever their keys")
	files := resources[0].GetConfigSet().GetFiles()
	assert.Equal(t, "web", files[0].GetChart().GetName())
	assert.Equal(t, []string{".helmignore", "Chart.yaml", "templates/_names.tpl", "values.yaml"}, namesIn(files[0].GetChart()))
	assert.Equal(t, "../k8s", files[1].GetManifests().GetName())
	assert.Equal(t, "prod", files[1].GetManifests().GetEntry())
	assert.Equal(t, []string{"base/a.yaml", "base/kustomization.yaml", "prod/.env", "prod/kustomization.yaml"}, namesIn(files[1].GetManifests()))
	assert.Equal(t, []string{"a.yaml", "sub/b.json"}, namesIn(files[2].GetManifests()))
	assert.Equal(t, []string{"a.yaml"}, namesIn(files[3].GetManifests()))
	assert.Equal(t, []string{"a.yaml", "kustomization.yaml"}, namesIn(resources[1].GetOverrides().GetFiles()[0].GetManifests()))

	_, again := printAndRead(t, resources)
	for i := range resources {
		again[i].File, again[i].Line = resources[i].GetFile(), resources[i].GetLine()
	}
	expectSame(t, resources, again)
}

func TestRefusalsOfChartsAndManifests(t *testing.T) {
	for fields, want := range map[string]string{
		"name: a.yaml, chart: oci://example.com/web": "chart is a path, and Berth fetches nothing",
		"name: a.yaml, chart: remote":                "remote is no chart: it has no Chart.yaml",
		"name: a.yaml, chart: missing":               "cannot read missing",
		"name: a.yaml, manifests: web":               "web is a Helm chart; name it as chart",
		"name: a.yaml, manifests: remote":            "remote/kustomization.yaml:1:13: this is remote",
		"name: a.yaml, manifests: loop":              "links to a folder that it is in",
		"name: a.yaml, chart: web, manifests: loop":  `takes "chart" or "manifests", not both`,
		"chart: web, base: web/Chart.yaml":           `needs the field "name"`,
	} {
		enter(t, tree{
			"set.yaml":       "{kind: ConfigSet, name: s, files: [{" + fields + "}]}",
			"web/Chart.yaml": "", "loop/a.yaml": "", "remote/kustomization.yaml": "resources: [github.com/org/repo]",
		})
		require.NoError(t, os.Symlink(".", "loop/again"))
		_, _, err := upload.Resources("set.yaml")
		assert.ErrorContains(t, err, want, fields)
	}
}
