//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-io/berth/test/internal/berthproc"
)

// The template needs TOSCA's built-in types, and the server its OpenAPI document.
func TestInstalledBinaryWorksInAnyFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(shopTopology), 0o600))
	contains(t, berthproc.Run(t, dir, "topology", "property", "-f", "shop.yaml", "web", "zone"), "eu-1")
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("a command without a server left %v behind (%v)", left, err)
	}
	_, document := berthproc.Start(t).Get("/openapi.json")
	contains(t, document, `"/v1/resources:apply"`)
}

func TestAnotherModuleImportsClientAndServer(t *testing.T) {
	t.Parallel()
	const module = "github.com/berth-io/berth"
	berthproc.Binary(t) // so that the module cache has what the program needs
	root, err := filepath.Abs(filepath.Join("..", ".."))
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "importer"))))
	// Berth's requirements and sums are what go mod tidy would fetch.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	offline := []string{"GOPROXY=off", "GOWORK=off"}
	_, err = berthproc.Go(dir, offline, "mod", "edit", "-module=example.com/importer",
		"-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	must(t, err)
	out, err := berthproc.Go(dir, offline, "run", ".")
	must(t, err)
	equal(t, "the program's output", out, "stored aws/paris at revision 1")

	// A replace line would not reach a user's module, and would stop go install with a version.
	replaced, err := berthproc.Go(root, offline, "list", "-deps", "-f", "{{with .Module}}{{with .Replace}}{{.Path}}{{end}}{{end}}", "./cmd/berth")
	must(t, err)
	equal(t, "replaced modules", replaced, "")
}
