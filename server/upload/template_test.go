package upload

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/tosca"
)

func toscaFile(imports ...string) string {
	return "tosca_definitions_version: tosca_simple_yaml_1_3\nimports: [" + strings.Join(imports, ", ") + "]\n"
}

// inTemplateTree makes the files, and their top folder the working directory.
func inTemplateTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func zipped(t *testing.T, name, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	file, err := w.Create(name)
	require.NoError(t, err)
	_, err = file.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func loadUploaded(d *berthv1.Deployment) error {
	bundle := tosca.Bundle{Entry: d.GetEntry(), Archive: d.GetCsar(), ImportPaths: d.GetImportPaths()}
	for _, file := range d.GetFiles() {
		bundle.Files = append(bundle.Files, tosca.File{Name: file.GetName(), Data: file.GetText() + string(file.GetData())})
	}
	_, _, err := tosca.Load(bundle, limits.Default())
	return err
}

func TestTemplateGathersWhatIsNeeded(t *testing.T) {
	inTemplateTree(t, map[string]string{
		"app/alone.yaml":         toscaFile(),
		"app/secrets.yaml":       "password: x",
		"app/climbs.yaml":        toscaFile("../shared/types.yaml"),
		"shared/types.yaml":      toscaFile("../app/climbs.yaml", "alone.yaml"),
		"app/library.yaml":       toscaFile("<cloud.yml>", "'queue:1.0'", "lib/own.yaml"),
		"app/lib/own.yaml":       toscaFile(),
		"app/remote.yaml":        toscaFile("'https://example.org/own.yaml'"),
		"lib/cloud.yml":          toscaFile("parts/disk.yml"),
		"lib/parts/disk.yml":     toscaFile(),
		"lib/deep/queue.yml":     toscaFile() + "metadata: {template_name: queue, template_version: 1.0}",
		"lib/unused.yml":         "template_name: [",
		"lib/samples/demo.yml":   toscaFile("'queue:1.0'", "../deep/queue.yml"),
		"other/lib/cloud.yml":    toscaFile(),
		"csar/TOSCA.meta":        "Entry-Definitions: defs/main.yaml",
		"csar/defs/main.yaml":    toscaFile("defs/types.yaml"),
		"csar/defs/types.yaml":   toscaFile(),
		"csar/scripts/create.sh": "true",
		"app/scripts.yaml":       toscaFile() + "node_types: {A: {artifacts: {a: ../shared/types.yaml, b: .env, c: big.img}, interfaces: {Standard: {create: run.sh, inputs: {F: secrets.yaml}}}}}",
		"app/run.sh":             "true",
		"app/.env":               "TOKEN=x",
		"app/big.img":            strings.Repeat("x", largestArtifact+1),
		"app/beside.yaml":        toscaFile("../lib/parts/disk.yml"),
		"app/chained.yaml":       toscaFile("<chain.yml>"),
		"other/lib/chain.yml":    toscaFile("../../lib/parts/disk.yml"),
		"app.csar":               zipped(t, "main.yaml", toscaFile("<cloud.yml>")),
	})
	for _, c := range []struct{ path, importPaths, entry, files string }{
		{"app/alone.yaml", "lib", "alone.yaml", "alone.yaml"},
		{"app/climbs.yaml", "", "app/climbs.yaml", "app/alone.yaml app/climbs.yaml shared/types.yaml"},
		{"app/remote.yaml", "", "remote.yaml", "lib/own.yaml remote.yaml"},
		{"app/library.yaml", "lib", "library.yaml", "lib-2/cloud.yml lib-2/deep/queue.yml lib-2/parts/disk.yml lib/own.yaml library.yaml"},
		{"app/library.yaml", "other/lib lib", "library.yaml", "lib-2/cloud.yml lib-3/deep/queue.yml lib/own.yaml library.yaml"},
		{"lib/samples/demo.yml", "lib", "samples/demo.yml", "deep/queue.yml samples/demo.yml"},
		{"app/scripts.yaml", "", "scripts.yaml", "run.sh scripts.yaml"},
		{"app/beside.yaml", "lib", "app/beside.yaml", "app/beside.yaml lib/parts/disk.yml"},
		{"app/chained.yaml", "other/lib lib", "app/chained.yaml", "app/chained.yaml lib/parts/disk.yml other/lib/chain.yml"},
		{"csar", "", "defs/main.yaml", "defs/main.yaml defs/types.yaml"},
		{"app.csar", "lib", "", "lib/cloud.yml lib/parts/disk.yml"},
	} {
		d, err := Template(c.path, strings.Fields(c.importPaths))
		require.NoError(t, err, c.path)
		var names []string
		for _, file := range d.GetFiles() {
			names = append(names, file.GetName())
		}
		slices.Sort(names)
		assert.Equal(t, c.entry, d.GetEntry(), c.path)
		assert.Equal(t, c.files, strings.Join(names, " "), c.path)
		assert.NoError(t, loadUploaded(d), "%s does not load", c.path)
	}
}

func TestTemplateErrorsNameTheFile(t *testing.T) {
	inTemplateTree(t, map[string]string{
		"main.yaml": toscaFile("gone.yaml", "broken.yaml"), "broken.yaml": "a: [", "text.csar": "text", "empty/README": "",
	})
	for _, c := range []struct{ path, importPaths, want string }{
		{"absent.yaml", "", "absent.yaml"},
		{"main.yaml", "absent", "import path: stat absent"},
		{"main.yaml", "main.yaml", "give the folder that holds it"},
		{"text.csar", "", "text.csar: the archive is not a zip"},
		{"empty", "", "empty: the entry file is unknown"},
		{"main.yaml", "", `main.yaml:2:11: the import "gone.yaml" is not found`},
		{"main.yaml", "", "broken.yaml:"},
	} {
		d, err := Template(c.path, strings.Fields(c.importPaths))
		if err == nil {
			err = loadUploaded(d)
		}
		assert.ErrorContains(t, err, c.want, c.path)
	}
}
