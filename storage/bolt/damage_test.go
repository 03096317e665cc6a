package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	require.NoError(t, err)
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	m, err := latestMeta(file)
	require.NoError(t, err)
	return sample{file: file[:m.pages*m.pageBytes], entries: entries}
}

// refuses reports whether Open finds file damaged. If not, every entry must be right.
func (s sample) refuses(t *testing.T, path, what string, file []byte) bool {
	t.Helper()
	require.NoError(t, os.WriteFile(path, file, 0o600))
	opened, err := Open(path)
	if err != nil {
		after, _ := os.ReadFile(path)
		require.ErrorIs(t, err, storage.ErrDamaged, what)
		require.Equal(t, file, after, what)
		return true
	}
	entries, _, err := opened.List(t.Context(), storage.Range{})
	require.NoError(t, errors.Join(err, opened.Close()))
	require.Equal(t, s.entries, entries, what)
	return false
}

func TestTruncatedFile(t *testing.T) {
	s, path := newSample(t), tempPath(t)
	require.False(t, s.refuses(t, path, "whole", s.file), "the whole file is refused")
	for size := 0; size < len(s.file); size += 2000 {
		assert.True(t, s.refuses(t, path, fmt.Sprint("cut to ", size), s.file[:size]), "a file cut to %d bytes opens", size)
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
	assert.GreaterOrEqual(t, refused, 5)
	assert.True(t, s.refuses(t, path, "all zero", make([]byte, len(s.file))), "a file of zeros opens")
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
	assert.GreaterOrEqual(t, refused, flips/10)
}

func TestLostRecord(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, os.WriteFile(path, newSample(t).file, 0o600))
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
			require.NoError(t, os.WriteFile(path, original, 0o600))
			s := mustOpen(t, path)
			require.NoError(t, os.WriteFile(path, append(original[:headers:headers], rest...), 0o600))
			_, getErr := s.Get(t.Context(), "key/7")
			_, _, listErr := s.List(t.Context(), storage.Range{})
			assert.ErrorIs(t, getErr, storage.ErrDamaged)
			assert.ErrorIs(t, listErr, storage.ErrDamaged)
		})
	}
}

func TestFileEmptiedWhileOpen(t *testing.T) {
	path := tempPath(t)
	s, err := Open(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	for range 2 { // the first failure must not make the next call hang
		_, getErr := s.Get(t.Context(), "a")
		_, commitErr := s.Commit(t.Context(), set("a", nil))
		assert.ErrorIs(t, getErr, storage.ErrDamaged)
		assert.ErrorIs(t, commitErr, storage.ErrDamaged)
	}
	assert.ErrorIs(t, s.Close(), storage.ErrDamaged)
}
