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
	if out, err := child(t, path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if entry, err := mustOpen(t, path).Get(t.Context(), "with room"); err != nil || entry.Revision == 0 {
		t.Errorf("the last commit is lost (%v)", err)
	}
}

func fillDisk(t *testing.T, path string) {
	var original syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &original))
	limit := func(size uint64) {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: original.Max}))
	}

	limit(1 << 10)
	if _, err := Open(path); !errors.Is(err, storage.ErrNoSpace) {
		t.Fatalf("Open: got %v, want ErrNoSpace", err)
	}

	limit(1 << 20)
	s, value := mustOpen(t, path), make([]byte, 100<<10)
	acknowledged := 0
	for ; ; acknowledged++ {
		_, err := s.Commit(t.Context(), set(strconv.Itoa(acknowledged), value))
		if errors.Is(err, storage.ErrNoSpace) {
			break
		}
		must(t, err)
	}
	entries, revision, err := s.List(t.Context(), storage.Range{})
	if err != nil || len(entries) != acknowledged || int(revision) != acknowledged {
		t.Fatalf("got %d entries at revision %d (%v), want %d", len(entries), revision, err, acknowledged)
	}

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
		must(t, errors.Join(err, cmd.Start()))
		lines, acknowledged := bufio.NewScanner(out), 0
		for left := random.IntN(20); lines.Scan(); left-- {
			if acknowledged, err = strconv.Atoi(lines.Text()); err != nil {
				t.Fatalf("the child says %q", lines.Text())
			}
			if left == 0 {
				must(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()

		s := mustOpen(t, path)
		entries, revision, err := s.List(t.Context(), storage.Range{})
		must(t, errors.Join(err, s.Close()))
		if int(revision) < acknowledged || len(entries) != 2 || entries[0].Revision != revision || entries[1].Revision != revision {
			t.Fatalf("revision %d was acknowledged; got %d entries at %d", acknowledged, len(entries), revision)
		}
	}
}

func commitForEver(t *testing.T, path string) {
	s := mustOpen(t, path)
	for size := 0; ; size += 500 {
		revision, err := s.Commit(t.Context(), storage.Txn{Puts: []storage.Put{{Key: "a", Value: make([]byte, size)}, {Key: "b"}}})
		must(t, err)
		fmt.Println(revision)
	}
}
