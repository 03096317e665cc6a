package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/storagetest"
)

func TestContract(t *testing.T) {
	storagetest.Run(t, storagetest.Backend{Durable: true, New: func(t *testing.T) func() (storage.Store, error) {
		path := tempPath(t)
		return func() (storage.Store, error) { return Open(path) }
	}})
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "berth.db") }

func mustOpen(t testing.TB, path string) *store {
	t.Helper()
	s, err := open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func set(key string, value []byte) storage.Txn {
	return storage.Txn{Puts: []storage.Put{{Key: key, Value: value}}}
}

func mustCommit(t testing.TB, s storage.Store, txn storage.Txn) {
	t.Helper()
	_, err := s.Commit(t.Context(), txn)
	require.NoError(t, err)
}

func wantRefusal(t *testing.T, path, message string) {
	t.Helper()
	_, err := Open(path)
	assert.ErrorContains(t, err, message)
	assert.ErrorContains(t, err, path)
}

func edit(t *testing.T, path string, change func(*bbolt.Tx) error) {
	t.Helper()
	db, err := openForWriting(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(db.Update(change), db.Close()))
}

func TestSecondOpenerIsRefused(t *testing.T) {
	path := tempPath(t)
	first := mustOpen(t, path)
	wantRefusal(t, path, "in use by another process")
	mustCommit(t, first, set("a", nil))
}

func TestOpenLeavesOnlyAPrivateFile(t *testing.T) {
	path := tempPath(t)
	mustOpen(t, path)
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func TestOpenRefusesWhatIsNotADatabase(t *testing.T) {
	for _, content := range []string{"x", strings.Repeat("name: shop\n", 10_000)} {
		path := tempPath(t)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		wantRefusal(t, path, "not a Berth database")
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, content, string(after))
	}
	path := tempPath(t)
	edit(t, path, func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket([]byte("other"))
		return err
	})
	wantRefusal(t, path, "not a Berth database, but another program's")
	wantRefusal(t, t.TempDir(), "nor a regular file")
	wantRefusal(t, filepath.Join(t.TempDir(), "missing", "berth.db"), "no such file or directory")
}

func TestOpenRefusesANewerFormat(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, create(path))
	edit(t, path, func(tx *bbolt.Tx) error {
		return tx.Bucket(stateBucket).Put(stateKey, newRecord(stateKey, 0, []byte{7: formatVersion + 1}))
	})
	wantRefusal(t, path, "format version 2")
}

func TestWaitingCommitsShareOneTransaction(t *testing.T) {
	s := mustOpen(t, tempPath(t))
	before := s.syncedTx.Load()
	s.writer <- struct{}{} // as a commit in progress does
	var group sync.WaitGroup
	var conflicts atomic.Int32
	const pairs = 10
	for i := range 2 * pairs {
		group.Go(func() {
			txn := set(fmt.Sprint(i/2), make([]byte, i*300))
			txn.Compares = []storage.Compare{{Key: txn.Puts[0].Key}}
			if _, err := s.Commit(t.Context(), txn); errors.Is(err, storage.ErrConflict) {
				conflicts.Add(1)
			} else {
				assert.NoError(t, err)
			}
		})
	}
	for queued := 0; queued < 2*pairs; runtime.Gosched() {
		s.queueMu.Lock()
		queued = len(s.queue)
		s.queueMu.Unlock()
	}
	<-s.writer
	group.Wait()
	mustCommit(t, s, storage.Txn{Deletes: []storage.Delete{{Key: "missing"}}}) // needs no sync
	assert.Equal(t, int64(1), s.syncedTx.Load()-before)
	assert.Equal(t, int32(pairs), conflicts.Load())
}

func TestASmallCommitRewritesNoLargeValue(t *testing.T) {
	s := mustOpen(t, tempPath(t))
	mustCommit(t, s, set("chunk/1", make([]byte, 1<<20)))
	before := s.db.Stats()
	mustCommit(t, s, set("head", []byte("1")))
	after := s.db.Stats()
	assert.LessOrEqual(t, after.TxStats.GetPageAlloc()-before.TxStats.GetPageAlloc(), int64(64<<10))
}

func BenchmarkGet(b *testing.B) {
	s := mustOpen(b, tempPath(b))
	mustCommit(b, s, set("head", make([]byte, 16)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Get(b.Context(), "head"); err != nil {
			b.Fatal(err)
		}
	}
}
