package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/berth-io/berth/storage"
)

// sample is a file with branches, leaves, large records and freed pages.
type sample struct {
	file    []byte // without the unused space at the end
	entries []storage.Entry
}

func newSample(t *testing.T) sample {
	t.Helper()
	path := tempPath(t)
	s := mustOpen(t, path)
	for round := range 3 {
		txn := set(fmt.Sprint("large/", round), bytes.Repeat([]byte("large"), 1000))
		for i := range 60 {
			txn.Puts = append(txn.Puts, storage.Put{Key: fmt.Sprint("key/", round*40+i), Value: bytes.Repeat([]byte("small"), 40)})
		}
		mustCommit(t, s, txn)
	}
	entries, _, err := s.List(t.Context(), storage.Range{})
	must(t, err)
	file, err := os.ReadFile(path)
	must(t, err)
	m, err := latestMeta(file)
	must(t, err)
	return sample{file: file[:m.pages*m.pageBytes], entries: entries}
}

// refuses reports whether Open finds file damaged. If not, every entry must be right.
func (s sample) refuses(t *testing.T, path, what string, file []byte) bool {
	t.Helper()
	must(t, os.WriteFile(path, file, 0o600))
	opened, err := Open(path)
	if err != nil {
		if after, _ := os.ReadFile(path); !errors.Is(err, storage.ErrDamaged) || !bytes.Equal(after, file) {
			t.Fatalf("%s: got %v, want ErrDamaged and the file untouched", what, err)
		}
		return true
	}
	entries, _, err := opened.List(t.Context(), storage.Range{})
	must(t, errors.Join(err, opened.Close()))
	if !reflect.DeepEqual(entries, s.entries) {
		t.Fatalf("%s: the file opens with other entries", what)
	}
	return false
}

func TestTruncatedFile(t *testing.T) {
	s, path := newSample(t), tempPath(t)
	if s.refuses(t, path, "whole", s.file) {
		t.Fatal("the whole file is refused")
	}
	for size := 0; size < len(s.file); size += 2000 {
		if !s.refuses(t, path, fmt.Sprint("cut to ", size), s.file[:size]) {
			t.Errorf("a file cut to %d bytes opens", size)
		}
	}
}

func TestZeroedPages(t *testing.T) {
	s, path, refused := newSample(t), tempPath(t), 0
	for start := 0; start < len(s.file); start += os.Getpagesize() {
		file := bytes.Clone(s.file)
		clear(file[start:][:os.Getpagesize()])
		if s.refuses(t, path, fmt.Sprint("zeroed at ", start), file) {
			refused++
		}
	}
	if refused < 5 || !s.refuses(t, path, "all zero", make([]byte, len(s.file))) {
		t.Errorf("only %d zeroed pages are refused, or a file of zeros opens", refused)
	}
}

func TestFlippedBits(t *testing.T) {
	s, path, refused := newSample(t), tempPath(t), 0
	random, pageBytes := rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	const flips = 600
	for i := range flips {
		// Two in three hit the start of a page, where its structure is.
		within := []int{24, 200, pageBytes}[i%3]
		at, bit := random.IntN(len(s.file)/pageBytes)*pageBytes+random.IntN(within), random.IntN(8)
		file := bytes.Clone(s.file)
		file[at] ^= 1 << bit
		if s.refuses(t, path, fmt.Sprintf("bit %d of byte %d", bit, at), file) {
			refused++
		}
	}
	if refused < flips/10 {
		t.Errorf("only %d of %d flips are refused", refused, flips)
	}
}

func TestLostRecord(t *testing.T) {
	path := tempPath(t)
	must(t, os.WriteFile(path, newSample(t).file, 0o600))
	edit(t, path, func(tx *bbolt.Tx) error { return tx.Bucket(recordsBucket).Delete([]byte("key/7")) })
	wantRefusal(t, path, "records are missing")
}

func TestDamageWhileOpen(t *testing.T) {
	original := newSample(t).file
	headers := 2 * os.Getpagesize()
	for name, rest := range map[string][]byte{
		"changed values": bytes.ReplaceAll(original[headers:], []byte("small"), []byte("smell")),
		"zeroed":         make([]byte, len(original)-headers),
		"truncated":      nil,
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			must(t, os.WriteFile(path, original, 0o600))
			s := mustOpen(t, path)
			must(t, os.WriteFile(path, append(original[:headers:headers], rest...), 0o600))
			_, getErr := s.Get(t.Context(), "key/7")
			_, _, listErr := s.List(t.Context(), storage.Range{})
			if !errors.Is(getErr, storage.ErrDamaged) || !errors.Is(listErr, storage.ErrDamaged) {
				t.Errorf("got %v and %v, want ErrDamaged", getErr, listErr)
			}
		})
	}
}

func TestFileEmptiedWhileOpen(t *testing.T) {
	path := tempPath(t)
	s, err := Open(path)
	must(t, err)
	must(t, os.WriteFile(path, nil, 0o600))
	for range 2 { // the first failure must not make the next call hang
		_, getErr := s.Get(t.Context(), "a")
		_, commitErr := s.Commit(t.Context(), set("a", nil))
		if !errors.Is(getErr, storage.ErrDamaged) || !errors.Is(commitErr, storage.ErrDamaged) {
			t.Errorf("got %v and %v, want ErrDamaged", getErr, commitErr)
		}
	}
	if err := s.Close(); !errors.Is(err, storage.ErrDamaged) {
		t.Errorf("Close: got %v, want ErrDamaged", err)
	}
}
