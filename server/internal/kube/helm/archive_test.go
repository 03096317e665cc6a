package helm

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

func pack(t *testing.T, files map[string]string) string {
	var packed strings.Builder
	zipped := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		_, err := entries.Write([]byte(files[name]))
		require.NoError(t, err)
	}
	require.NoError(t, entries.Close())
	require.NoError(t, zipped.Close())
	return packed.String()
}

func chartFileOf(name string) string { return "{apiVersion: v2, version: 1.0.0, name: " + name + "}" }

func loadArchive(packed string) (*Chart, error) {
	lim := limits.Default()
	lim.UnpackedBytes = 1 << 20
	return Load(&kube.Folder{Files: map[string]string{"web.tgz": packed}}, lim, nil)
}

func TestAnArchiveWithinAnArchiveRenders(t *testing.T) {
	c, err := loadArchive(pack(t, map[string]string{
		"web/Chart.yaml": chartFileOf("web"),
		"web/charts/db-1.0.0.tgz": pack(t, map[string]string{
			"db/Chart.yaml": chartFileOf("db"), "db/templates/a.yaml": "{apiVersion: v1, kind: A, metadata: {name: {{ .Release.Name }}-db}}",
		}),
	}))
	require.NoError(t, err)
	rendering, err := c.Render(Input{Release: "r"})
	require.NoError(t, err)
	require.Len(t, rendering.Objects, 1)
	assert.Equal(t, "A r-db", rendering.Objects[0].ID.String())
	assert.Equal(t, "web.tgz/charts/db-1.0.0.tgz/templates/a.yaml", rendering.Objects[0].Template)
}

func TestAPathThatEscapesIsRefused(t *testing.T) {
	for _, name := range []string{"../x", "web/../../x", "/web/x", `web\..\..\x`} {
		escaping := pack(t, map[string]string{"web/Chart.yaml": chartFileOf("web"), name: "x"})
		for _, packed := range []string{escaping, pack(t, map[string]string{"a/Chart.yaml": chartFileOf("a"), "a/charts/web.tgz": escaping})} {
			_, err := loadArchive(packed)
			assert.ErrorContains(t, err, fmt.Sprintf("web.tgz: the archive has the path %q, which leads out of the chart", name))
		}
	}
}

func TestWhatUnpacksToTooMuchIsRefused(t *testing.T) {
	half := pack(t, map[string]string{"db/Chart.yaml": chartFileOf("db"), "db/zeros": strings.Repeat("0", 600<<10)})
	empty := map[string]string{}
	for i := range 3000 {
		empty[fmt.Sprint("web/", i)] = ""
	}
	for name, files := range map[string]map[string]string{
		"one large file":          {"web/zeros": strings.Repeat("0", 2<<20)},
		"many empty files":        empty,
		"archives in the archive": {"web/charts/a.tgz": half, "web/charts/b.tgz": half},
	} {
		files["web/Chart.yaml"] = chartFileOf("web")
		_, err := loadArchive(pack(t, files))
		assert.ErrorContains(t, err, "more than 1048576 bytes in a chart, unpacked", name)
	}
}

func TestAliasesThatMultiplyAreRefused(t *testing.T) {
	files, folder := map[string]string{}, ""
	for range 12 {
		files[folder+"Chart.yaml"] = "{apiVersion: v2, version: 1.0.0, name: c, dependencies: [{name: c, alias: a}, {name: c, alias: b}]}"
		folder += "charts/c/"
	}
	_, err := Load(&kube.Folder{Files: files}, limits.Default(), nil)
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err))
}

func TestAFileThatIsNoArchive(t *testing.T) {
	_, err := loadArchive("replicas: 2\nimage: web\n")
	assert.ErrorContains(t, err, "web.tgz: a chart is a folder, or an archive that `helm package` made, and this is neither")
}
