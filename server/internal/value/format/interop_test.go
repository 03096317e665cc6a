//go:build interop

package format

import (
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/value"
)

// runOn writes v as a file, runs a program beside it, and returns the program's output.
func runOn(t *testing.T, v *value.Value, f Format, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "config."+string(f)), mustWrite(t, f, v), 0o600))
	out, err := cmd.Output()
	require.NoError(t, err, program)
	return out
}

func TestNodeLoadsJS(t *testing.T) {
	v := value.NewList(documents(JSON, 500))
	sent, err := stdjson.Marshal(native(v))
	require.NoError(t, err)
	loaded := runOn(t, v, JS, "node", "-p", `JSON.stringify(require("./config.js"))`)
	var want, got any // with doubles for all numbers, as in JavaScript
	require.NoError(t, stdjson.Unmarshal(sent, &want))
	require.NoError(t, stdjson.Unmarshal(loaded, &got))
	assert.Equal(t, want, got)
}

func TestShellSourcesEnv(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 8)), JSON}
	var items []*value.Value
	var want []string
	script := `. ./config.env && printf '%s\0'`
	for len(items) < 1000 {
		if v := g.scalar(); v.IsScalar() && !strings.Contains(v.Text(), "\x00") {
			script += fmt.Sprintf(` "$MY_LIST_%d"`, len(items))
			items, want = append(items, v), append(want, v.Text())
		}
	}
	out := runOn(t, value.NewMap([]value.Entry{{Key: "my-list", Value: value.NewList(items)}}), Env, "sh", "-uc", script)
	assert.Equal(t, want, strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"))
}
