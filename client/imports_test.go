package client_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Those libraries take minutes to compile, which a program that only calls Berth must not pay.
func TestLibrariesImportNothingOfKubernetesOrHelm(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../client/...", "../gen/go/...", "../storage/...").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(out))
	require.Contains(t, packages, "google.golang.org/grpc")
	for _, name := range packages {
		assert.NotRegexp(t, `^(helm\.sh|k8s\.io|sigs\.k8s\.io)/`, name)
	}
}
