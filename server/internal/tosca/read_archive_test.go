package tosca

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// Each packer takes names and contents in turn.
var packers = map[string]func(testing.TB, ...string) []byte{"zip": zipOf, "tar": tarOf, "tar.gz": gzippedTarOf}

func zipOf(t testing.TB, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		file, err := w.Create(files[i])
		require.NoError(t, err)
		_, err = file.Write([]byte(files[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func tarOf(t testing.TB, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		_, err := w.Write([]byte(files[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func gzippedTarOf(t testing.TB, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(tarOf(t, files...))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

const (
	oneNode  = v13 + "topology_template: {node_templates: {vm: {type: Compute}}}\n"
	metaPath = "TOSCA-Metadata/TOSCA.meta"
)

func TestArchives(t *testing.T) {
	big := "#" + strings.Repeat(" ", 600_000)
	lim := limits.Default()
	lim.UnpackedBytes = 1 << 20
	for name, c := range map[string]struct {
		files   []string
		refusal string
	}{
		"meta": {files: []string{
			metaPath, "\ufeffCSAR-Version: 1.1\r\nEntry-Definitions: ./defs/main.yaml\r\n",
			"defs/main.yaml", oneNode + "imports: [lib/types.tosca]", "lib/types.tosca", v13, "other.yaml", "[",
		}},
		"meta at the root":       {files: []string{"TOSCA.meta", "Entry-Definitions: b.yaml", "a.yaml", "[", "b.yaml", oneNode}},
		"wrapped entry":          {files: []string{metaPath, "Entry-Definitions: defs/ma\r\n in.yaml\r\n", "defs/main.yaml", oneNode, "defs/ma", "["}},
		"entry on the next line": {files: []string{metaPath, "Entry-Definitions:\n  defs/a b.yaml", "defs/a b.yaml", oneNode, "other.yaml", "["}},
		"wrapped at a space":     {files: []string{metaPath, "Entry-Definitions: defs/a\n  b.yaml", "defs/a b.yaml", oneNode}},
		"key in a wrapped value": {files: []string{metaPath, "Note: was\n Entry-Definitions: a.yaml\nEntry-Definitions: b.yaml", "a.yaml", "[", "b.yaml", oneNode}},
		"indented meta":          {files: []string{metaPath, "  CSAR-Version: 1.1\n  Entry-Definitions: b.yaml", "a.yaml", "[", "b.yaml", oneNode}},
		"escaped imports":        {files: []string{"a.yaml", oneNode + "imports: [x/my%20b.yaml, 'https://example.org/my%20c.yaml', x/5%20.yaml]", "x/my b.yaml", v13, "x/my c.yaml", v13, "x/5%20.yaml", v13}},
		"no meta":                {files: []string{"./main.yml", oneNode, "lib/types.yaml", "[", "._main.yml", "\x00"}},
		"packed folder":          {files: []string{"app/main.yaml", oneNode, "__MACOSX/app/main.yaml", "\x00"}},
		"backslashes":            {files: []string{`TOSCA-Metadata\TOSCA.meta`, `Entry-Definitions: defs\a.yaml`, `defs\a.yaml`, oneNode}},

		"missing entry": {[]string{metaPath, "\nEntry-Definitions: mian.yaml", "main.yaml", oneNode}, `TOSCA.meta:2:1: Entry-Definitions names "mian.yaml", which does not exist; did you mean "main.yaml"?`},
		"two roots":     {[]string{"a.yaml", oneNode, "b.yaml", oneNode}, "2 YAML files at the root (a.yaml, b.yaml)"},
		"no root":       {[]string{"Definitions/a.yaml", oneNode}, "no YAML file at the root"},
		"same name":     {[]string{"a.yaml", oneNode, "./a.yaml", v13}, "two files have this name"},
		"climbing":      {[]string{"a.yaml", oneNode, "scripts/../../run.sh", ""}, "leads out of the archive"},
		"absolute":      {[]string{"a.yaml", oneNode, "/run.sh", ""}, "leads out of the archive"},
		"drive":         {[]string{"a.yaml", oneNode, `C:\run.sh`, ""}, "leads out of the archive"},
		"import climbs": {[]string{"a.yaml", oneNode + "imports: [../a.yaml]"}, `"../a.yaml" is not found`},
		"bomb":          {[]string{"a.yaml", oneNode, "x/b.yaml", big, "x/c.yaml", big}, "--max-unpacked-bytes"},
		"imported bomb": {[]string{"a.yaml", oneNode + "imports: [b.txt]", "b.txt", big + big}, "--max-unpacked-bytes"},
	} {
		for format, pack := range packers {
			template, _, err := Load(Bundle{Archive: pack(t, c.files...)}, lim)
			if c.refusal == "" {
				require.NoError(t, err, "%s, as %s", name, format)
				assert.NotNil(t, template.Node("vm"), "%s, as %s", name, format)
			} else {
				assert.NotZero(t, problem.ClassOf(err), "%s, as %s", name, format)
				assert.ErrorContains(t, err, c.refusal, "%s, as %s", name, format)
			}
		}
	}
}

func TestArtifactsInAZipAreNeverUnpacked(t *testing.T) {
	lim := limits.Default()
	lim.UnpackedBytes = 10_000
	_, _, err := Load(Bundle{Archive: zipOf(t, "a.yaml", oneNode, "disk.img", strings.Repeat("\x00", 1<<20))}, lim)
	require.NoError(t, err)
}

func TestArtifactsAreReadFromEachKindOfArchive(t *testing.T) {
	image := strings.Repeat("x", largestKeptScript+1)
	for format, pack := range packers {
		bundle := Bundle{Archive: pack(t, metaPath, "Entry-Definitions: defs/a.yaml", "run.sh", "true", "files/disk.img", image, "defs/a.yaml",
			v13+"topology_template: {node_templates: {vm: {type: Compute, artifacts: {run: run.sh, disk: ../files/disk.img, gone: gone.sh}}}}")}
		template, _, err := Load(bundle, limits.Default())
		require.NoError(t, err, format)
		artifacts := template.Node("vm").Artifacts()
		assert.Empty(t, artifacts.Get("gone").Path, format)
		for name, want := range map[string]string{"run": "true", "disk": image} {
			got, err := bundle.ReadFile(artifacts.Get(name).Path, limits.Default())
			require.NoError(t, err, format)
			assert.Zero(t, strings.Compare(want, got), "%s in a %s has other content", name, format)
			assert.Equal(t, len(want), artifacts.Get(name).Size, format)
		}
	}
}

func TestZipThatUnderstatesASize(t *testing.T) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	file, err := w.CreateRaw(&zip.FileHeader{Name: "a.yaml", CompressedSize64: uint64(len(oneNode)), UncompressedSize64: 10})
	require.NoError(t, err)
	_, err = file.Write([]byte(oneNode))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	_, _, err = Load(Bundle{Archive: out.Bytes()}, limits.Default())
	assert.ErrorContains(t, err, "a.yaml: the archive is damaged")
}

func TestCutArchivesAreRefused(t *testing.T) {
	for format, pack := range packers {
		whole := pack(t, "a.yaml", oneNode+lines(2000, "# %[1]d"))
		_, _, err := Load(Bundle{Archive: whole[:len(whole)/2]}, limits.Default())
		assert.Equal(t, problem.Invalid, problem.ClassOf(err), format)
		assert.ErrorContains(t, err, "damaged", format)
	}
}

func FuzzArchive(f *testing.F) {
	for _, pack := range packers {
		f.Add(pack(f, "a.yaml", oneNode))
		f.Add(pack(f, metaPath, "Entry-Definitions: d/a.yaml", "d/a.yaml", oneNode+"imports: [b.yaml]", "d/b.yaml", v13))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkLoad(t, Bundle{Archive: data})
	})
}
