// Package storagetest is the contract of storage.Store, as tests that any backend can run.
//
// Of Berth's packages it imports only storage.
package storagetest

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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
				defer func() { f.must(f.store.Close()) }()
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
	f.must(err)
	f.store = store
}

func (f *fixture) reopen() {
	f.Helper()
	f.must(f.store.Close())
	f.openStore()
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

// same compares results, in which nil and empty are alike.
func same[T any](f *fixture, what string, got, want T) {
	f.Helper()
	asText := cmp.Transformer("text", func(b []byte) string { return string(b) })
	exceptBytes := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().String() != "[]uint8" }, cmpopts.EquateEmpty())
	if diff := cmp.Diff(want, got, asText, exceptBytes); diff != "" {
		f.Fatalf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func (f *fixture) commit(txn storage.Txn) storage.Revision {
	f.Helper()
	revision, err := f.store.Commit(f.ctx, txn)
	f.must(err)
	return revision
}

// refuse checks that txn fails with want and changes nothing.
func (f *fixture) refuse(what string, txn storage.Txn, want error) {
	f.Helper()
	before, revision := f.list(storage.Range{}), f.revision()
	_, err := f.store.Commit(f.ctx, txn)
	f.wantError(what, err, want)
	same(f, what+": entries", f.list(storage.Range{}), before)
	same(f, what+": revision", f.revision(), revision)
}

func (f *fixture) get(key string) storage.Entry {
	f.Helper()
	entry, err := f.store.Get(f.ctx, key)
	f.must(err)
	return entry
}

func (f *fixture) list(r storage.Range) []storage.Entry {
	f.Helper()
	entries, _, err := f.store.List(f.ctx, r)
	f.must(err)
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
	f.must(err)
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
	if !ok {
		w.Fatal("the watch ended without an error")
	}
	return change, err
}

func (w watch) next() storage.Change {
	w.Helper()
	change, err := w.step()
	w.must(err)
	return change
}

func (w watch) wantEnd(want error) {
	w.Helper()
	_, err := w.step()
	w.wantError("end of the watch", err, want)
	if _, _, ok := w.pull(); ok {
		w.Fatal("the watch went on after an error")
	}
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
