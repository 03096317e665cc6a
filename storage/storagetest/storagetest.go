// Package storagetest is the contract of storage.Store, as tests that any backend can run.
//
// Of Berth's packages it imports only storage.
package storagetest

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage"
)

// Backend is what Run tests.
type Backend struct {
	// New makes an empty place for data, and returns a function that opens a store on it.
	// The tests close each store before they open another on the same place.
	New func(t *testing.T) (open func() (storage.Store, error))
	// Durable says that a store opened again has the data of the one before.
	Durable bool
}

// patience bounds each test, so that a watch that stays silent fails instead of hanging.
const patience = 2 * time.Minute

type testCase struct {
	name string
	run  func(*fixture)
}

// Run checks that backend keeps the contract of storage.Store, in one subtest for each rule.
func Run(t *testing.T, backend Backend) {
	t.Helper()
	groups := [][]testCase{readCases, commitCases, watchCases, concurrencyCases}
	if backend.Durable {
		groups = append(groups, durableCases)
	}
	for _, cases := range groups {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				f := &fixture{T: t, ctx: ctx, open: backend.New(t), durable: backend.Durable}
				f.openStore()
				defer func() { require.NoError(f, f.store.Close()) }()
				c.run(f)
			})
		}
	}
}

// fixture is a test and its store. Its methods fail the test on an error.
type fixture struct {
	*testing.T
	ctx     context.Context
	store   storage.Store
	open    func() (storage.Store, error)
	durable bool
}

func (f *fixture) openStore() {
	f.Helper()
	store, err := f.open()
	require.NoError(f, err)
	f.store = store
}

func (f *fixture) reopen() {
	f.Helper()
	require.NoError(f, f.store.Close())
	f.openStore()
}

// requireSame compares results. Unlike in require.Equal, nil and empty are alike.
func requireSame[T any](f *fixture, want, got T, what string) {
	f.Helper()
	asText := cmp.Transformer("text", func(b []byte) string { return string(b) })
	exceptBytes := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().String() != "[]uint8" }, cmpopts.EquateEmpty())
	require.Empty(f, cmp.Diff(want, got, asText, exceptBytes), "%s (-want +got)", what)
}

func (f *fixture) commit(txn storage.Txn) storage.Revision {
	f.Helper()
	revision, err := f.store.Commit(f.ctx, txn)
	require.NoError(f, err)
	return revision
}

// refuse checks that txn fails with want and changes nothing.
func (f *fixture) refuse(what string, txn storage.Txn, want error) {
	f.Helper()
	before, revision := f.list(storage.Range{}), f.revision()
	_, err := f.store.Commit(f.ctx, txn)
	require.ErrorIs(f, err, want, what)
	requireSame(f, before, f.list(storage.Range{}), what+": entries")
	requireSame(f, revision, f.revision(), what+": revision")
}

func (f *fixture) get(key string) storage.Entry {
	f.Helper()
	entry, err := f.store.Get(f.ctx, key)
	require.NoError(f, err)
	return entry
}

func (f *fixture) list(r storage.Range) []storage.Entry {
	f.Helper()
	entries, _, err := f.store.List(f.ctx, r)
	require.NoError(f, err)
	return entries
}

func (f *fixture) keys(r storage.Range) []string {
	f.Helper()
	var keys []string
	for _, entry := range f.list(r) {
		keys = append(keys, entry.Key)
	}
	return keys
}

func (f *fixture) revision() storage.Revision {
	f.Helper()
	_, revision, err := f.store.List(f.ctx, storage.Range{Prefix: "no such key"})
	require.NoError(f, err)
	return revision
}

// watch is a Watch that is read one step at a time.
type watch struct {
	*fixture
	pull func() (storage.Change, error, bool)
}

func (f *fixture) watch(ctx context.Context, prefix string, after storage.Revision) watch {
	pull, stop := iter.Pull2(f.store.Watch(ctx, prefix, after))
	f.Cleanup(stop)
	return watch{f, pull}
}

func (w watch) step() (storage.Change, error) {
	w.Helper()
	change, err, ok := w.pull()
	require.True(w, ok, "the watch ended without an error")
	return change, err
}

func (w watch) next() storage.Change {
	w.Helper()
	change, err := w.step()
	require.NoError(w, err)
	return change
}

func (w watch) wantEnd(want error) {
	w.Helper()
	_, err := w.step()
	require.ErrorIs(w, err, want, "end of the watch")
	_, _, ok := w.pull()
	require.False(w, ok, "the watch went on after an error")
}

// put sets each key to its own name.
func put(keys ...string) storage.Txn {
	var txn storage.Txn
	for _, key := range keys {
		txn.Puts = append(txn.Puts, storage.Put{Key: key, Value: []byte(key)})
	}
	return txn
}

// entries is what put(keys...) writes.
func entries(revision storage.Revision, keys ...string) []storage.Entry {
	var entries []storage.Entry
	for _, key := range keys {
		entries = append(entries, storage.Entry{Key: key, Value: []byte(key), Revision: revision})
	}
	return entries
}

func set(key string, value []byte) storage.Txn {
	return storage.Txn{Puts: []storage.Put{{Key: key, Value: value}}}
}

func remove(deletes ...storage.Delete) storage.Txn {
	return storage.Txn{Deletes: deletes}
}

// filler returns size bytes that differ with seed.
func filler(seed string, size int) []byte {
	return []byte(strings.Repeat(seed, size/len(seed)+1)[:size])
}
