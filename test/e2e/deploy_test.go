//go:build unix

package e2e_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/test/internal/berthproc"
)

func TestManifestUsesRealFlags(t *testing.T) {
	t.Parallel()
	manifest, err := os.ReadFile("../../examples/deploy/berth.yaml")
	require.NoError(t, err)
	var commands [][]string
	for objects := yaml.NewDecoder(bytes.NewReader(manifest)); ; {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		err := objects.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		for _, container := range object.Spec.Template.Spec.Containers {
			commands = append(commands, container.Args)
		}
	}
	require.Len(t, commands, 1)
	// Flags are parsed before help is given, and nothing is opened.
	contains(t, berthproc.Run(t, t.TempDir(), append(commands[0], "--help")...), "berth serve")
}
