//go:build unix

// Package berthproc installs the berth binary and runs it as real processes, for the
// tests under test/. Of Berth it imports only what a user could, and proctest.
package berthproc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/proctest"
)

const command = "github.com/berth-io/berth/cmd/berth"

var binDir string

// Main runs the tests of a package, and removes the binary afterwards. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "berth-bin-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var install = sync.OnceValue(func() error {
	// go test reuses a result until a file that the test has opened changes.
	folders, err := Go("", nil, "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", command)
	if err != nil {
		return err
	}
	for folder := range strings.SplitSeq(folders, "\n") {
		if _, err := os.ReadDir(folder); err != nil {
			return err
		}
	}
	args := []string{"install"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	_, err = Go("", []string{"GOBIN=" + binDir}, append(args, command)...)
	return err
})

// Binary returns the path of berth, which the first call installs with go install.
// It has the race detector if the test has.
func Binary(t testing.TB) string {
	t.Helper()
	require.NoError(t, install())
	return filepath.Join(binDir, "berth")
}

// Go runs the go command in dir, with env added, and returns what it prints.
func Go(dir string, env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return output(cmd)
}

// Run runs berth in dir, and returns what it prints. It fails the test if berth fails.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Dir, cmd.Env = dir, proctest.EnvWithout("BERTH_")
	out, err := output(cmd)
	require.NoError(t, err)
	return out
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
