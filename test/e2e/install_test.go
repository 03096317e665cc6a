//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/test/internal/berthproc"
)

// The template needs TOSCA's built-in types, and the server its OpenAPI document.
func TestInstalledBinaryWorksInAnyFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(shopTopology), 0o600))
	contains(t, berthproc.Run(t, dir, "topology", "property", "-f", "shop.yaml", "web", "zone"), "eu-1")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	_, document := berthproc.Start(t).Get("/openapi.json")
	contains(t, document, `"/v1/resources:apply"`)
}

func TestAnotherModuleImportsClientAndServer(t *testing.T) {
	t.Parallel()
	const module = "github.com/berth-io/berth"
	berthproc.Binary(t) // so that the module cache has what the program needs
	root, err := filepath.Abs(filepath.Join("..", ".."))
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "importer"))))
	// Berth's requirements and sums are what go mod tidy would fetch.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	offline := []string{"GOPROXY=off", "GOWORK=off"}
	_, err = berthproc.Go(dir, offline, "mod", "edit", "-module=example.com/importer",
		"-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	require.NoError(t, err)
	out, err := berthproc.Go(dir, offline, "run", ".")
	require.NoError(t, err)
	assert.Equal(t, "stored aws/paris at revision 1", out, "the program's output")

	// A replace line would not reach a user's module, and would stop go install with a version.
	replaced, err := berthproc.Go(root, offline, "list", "-deps", "-f", "{{with .Module}}{{with .Replace}}{{.Path}}{{end}}{{end}}", "./cmd/berth")
	require.NoError(t, err)
	assert.Empty(t, replaced, "replaced modules")
}
