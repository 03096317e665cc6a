//go:build linux || darwin

package bolt

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage"
)

// childPath, when set, makes a test play its child's part on that file.
const childPath = "BERTH_TEST_BOLT_CHILD"

func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childPath+"="+path)
	return cmd
}

// TestFullDisk limits the size of files, which takes a process of its own.
func TestFullDisk(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		fillDisk(t, path)
		return
	}
	path := tempPath(t)
	out, err := child(t, path).CombinedOutput()
	require.NoError(t, err, "%s", out)
	entry, err := mustOpen(t, path).Get(t.Context(), "with room")
	require.NoError(t, err)
	assert.NotZero(t, entry.Revision)
}

func fillDisk(t *testing.T, path string) {
	var original syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &original))
	limit := func(size uint64) {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: original.Max}))
	}

	limit(1 << 10)
	_, err := Open(path)
	require.ErrorIs(t, err, storage.ErrNoSpace, "Open")

	limit(1 << 20)
	s, value := mustOpen(t, path), make([]byte, 100<<10)
	acknowledged := 0
	for ; ; acknowledged++ {
		_, err := s.Commit(t.Context(), set(strconv.Itoa(acknowledged), value))
		if errors.Is(err, storage.ErrNoSpace) {
			break
		}
		require.NoError(t, err)
	}
	entries, revision, err := s.List(t.Context(), storage.Range{})
	require.NoError(t, err)
	require.Len(t, entries, acknowledged)
	require.Equal(t, acknowledged, int(revision))

	limit(original.Cur)
	mustCommit(t, s, set("with room", value))
}

func TestKillLosesNoAcknowledgedCommit(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		commitForEver(t, path)
	}
	path, random := tempPath(t), rand.New(rand.NewPCG(1, 2))
	for range 10 {
		cmd := child(t, path)
		out, err := cmd.StdoutPipe()
		require.NoError(t, errors.Join(err, cmd.Start()))
		lines, acknowledged := bufio.NewScanner(out), 0
		for left := random.IntN(20); lines.Scan(); left-- {
			acknowledged, err = strconv.Atoi(lines.Text())
			require.NoError(t, err)
			if left == 0 {
				require.NoError(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()

		s := mustOpen(t, path)
		entries, revision, err := s.List(t.Context(), storage.Range{})
		require.NoError(t, errors.Join(err, s.Close()))
		require.GreaterOrEqual(t, int(revision), acknowledged)
		require.Len(t, entries, 2)
		require.Equal(t, revision, entries[0].Revision)
		require.Equal(t, revision, entries[1].Revision)
	}
}

func commitForEver(t *testing.T, path string) {
	s := mustOpen(t, path)
	for size := 0; ; size += 500 {
		revision, err := s.Commit(t.Context(), storage.Txn{Puts: []storage.Put{{Key: "a", Value: make([]byte, size)}, {Key: "b"}}})
		require.NoError(t, err)
		fmt.Println(revision)
	}
}
