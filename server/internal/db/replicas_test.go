package db

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/storage"
)

// The core is tested on tables of its own, so that no resource's rules get in the way.
var (
	memos   = cached(NewTextTable("test-memos", "memo"))
	tallies = NewTable("test-tallies", "tally", Precompiled, func(_ string, m *wrapperspb.StringValue) (int, error) { return strconv.Atoi(m.Value) })

	testSchema = Join(gaugeObserver.Schema(), Schema{
		Tables: []AnyTable{memos, tallies, gauges}, Views: []AnyView{memoLengths}, EventTypes: []string{"app.updated"},
	})
)

func cached(table *TextTable) *TextTable {
	table.caching = Cached
	return table
}

// replicaLink is one replica's connection to a shared store, which a test can disturb.
type replicaLink struct {
	storage.Store
	down     atomic.Bool
	deaf     atomic.Bool
	onCommit atomic.Pointer[func(context.Context, storage.Txn) (storage.Revision, error)]
	onGet    atomic.Pointer[func(key string)]
}

var errLinkDown = errors.New("the link is down")

func (l *replicaLink) Get(ctx context.Context, key string) (storage.Entry, error) {
	if l.down.Load() {
		return storage.Entry{}, errLinkDown
	}
	entry, err := l.Store.Get(ctx, key)
	if hook := l.onGet.Load(); hook != nil {
		(*hook)(key)
	}
	return entry, err
}

func (l *replicaLink) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	if txnPuts(txn, headKey) {
		if hook := l.onCommit.Swap(nil); hook != nil {
			return (*hook)(ctx, txn)
		}
	}
	return l.Store.Commit(ctx, txn)
}

func (l *replicaLink) Watch(ctx context.Context, prefix string, after storage.Revision) iter.Seq2[storage.Change, error] {
	return func(yield func(storage.Change, error) bool) {
		for change, err := range l.Store.Watch(ctx, prefix, after) {
			if (err != nil || !l.deaf.Load()) && !yield(change, err) {
				return
			}
		}
	}
}

// atNextCommit runs hook in place of the replica's next commit of head.
func (l *replicaLink) atNextCommit(hook func(context.Context, storage.Txn) (storage.Revision, error)) {
	l.onCommit.Store(&hook)
}

func txnPuts(txn storage.Txn, key string) bool { return len(txn.Puts) > 0 && txn.Puts[0].Key == key }

func openCore(t *testing.T, store storage.Store, options Options) *DB {
	t.Helper()
	options.Schema = testSchema
	db, err := Open(t.Context(), store, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func openReplica(t *testing.T, store storage.Store) (*DB, *replicaLink) {
	t.Helper()
	link := &replicaLink{Store: store}
	return openCore(t, link, Options{}), link
}

func failsFor(t *testing.T, err error, reason problem.Reason) {
	t.Helper()
	var e *problem.Error
	require.ErrorAs(t, err, &e)
	require.Equal(t, reason, e.Reason, "got %v", err)
}

func commitChange(t *testing.T, db *DB, change func(*Tx)) {
	t.Helper()
	_, err := db.Update(t.Context(), Write{}, func(tx *Tx) ([]byte, error) { change(tx); return nil, nil })
	require.NoError(t, err)
}

func writeMemo(t *testing.T, db *DB, name, text string) {
	t.Helper()
	commitChange(t, db, func(tx *Tx) { memos.Put(tx, name, text) })
}

func currentSnapshot(t *testing.T, db *DB) *Snapshot {
	t.Helper()
	s, err := db.Read(t.Context(), false)
	require.NoError(t, err)
	return s
}

func wantMemo(t *testing.T, db *DB, name, want string) {
	t.Helper()
	got, _, err := memos.Load(currentSnapshot(t, db), name)
	require.NoError(t, err)
	require.Equal(t, want, got, "memo %q", name)
}

// countUp is a write that shows if it is lost or applied twice.
func countUp(tx *Tx) ([]byte, error) {
	count := 0
	if found, ok := tallies.Get(tx.Snapshot, "count"); ok {
		var err error
		if count, err = found.Value(); err != nil {
			return nil, err
		}
	}
	tallies.PutCompiled(tx, "count", wrapperspb.String(strconv.Itoa(count+1)), count+1)
	return []byte(strconv.Itoa(count + 1)), nil
}

func wantCount(t *testing.T, db *DB, want int) {
	t.Helper()
	got, _, err := tallies.Load(currentSnapshot(t, db), "count")
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// noise is text that does not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func keysUnder(t *testing.T, store storage.Store, prefix string) []storage.Entry {
	t.Helper()
	entries, _, err := store.List(t.Context(), storage.Range{Prefix: prefix})
	require.NoError(t, err)
	return entries
}

func holdsSoon(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		require.Less(t, time.Now(), deadline, "gave up waiting until %s", what)
	}
}
