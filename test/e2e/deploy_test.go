//go:build unix

package e2e_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/test/internal/berthproc"
)

func TestManifestUsesRealFlags(t *testing.T) {
	t.Parallel()
	manifest, err := os.ReadFile("../../examples/deploy/berth.yaml")
	must(t, err)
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
		must(t, err)
		for _, container := range object.Spec.Template.Spec.Containers {
			commands = append(commands, container.Args)
		}
	}
	if len(commands) != 1 {
		t.Fatalf("the manifest runs %v, want one command", commands)
	}
	// Flags are parsed before help is given, and nothing is opened.
	contains(t, berthproc.Run(t, t.TempDir(), append(commands[0], "--help")...), "berth serve")
}
