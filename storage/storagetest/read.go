package storagetest

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-io/berth/storage"
)

var readCases = []testCase{
	{"GetReturnsTheLastWrite", getReturnsTheLastWrite},
	{"AnEmptyValueExists", anEmptyValueExists},
	{"KeysAreBytes", keysAreBytes},
	{"ListSelectsARange", listSelectsARange},
	{"ListManyKeys", listManyKeys},
	{"ListLargeValues", listLargeValues},
	{"ResultsOutliveTheirKeys", resultsOutliveTheirKeys},
	{"CancelledContext", cancelledContext},
	{"ClosedStore", closedStore},
}

var durableCases = []testCase{
	{"ReopenKeepsEntriesAndRevision", reopenKeepsEntriesAndRevision},
	{"ReopenNeverSkipsChanges", reopenNeverSkipsChanges},
}

func getReturnsTheLastWrite(f *fixture) {
	same(f, "missing key", f.get("a"), storage.Entry{Key: "a"})
	first := f.commit(put("a", "ab"))
	second := f.commit(set("a", []byte("new")))
	if first <= 0 || second <= first {
		f.Fatalf("revisions %d and %d do not rise from above 0", first, second)
	}
	same(f, "rewritten key", f.get("a"), storage.Entry{Key: "a", Value: []byte("new"), Revision: second})
	same(f, "other key", f.get("ab"), entries(first, "ab")[0])
	f.commit(remove(storage.Delete{Key: "a"}))
	same(f, "deleted key", f.get("a"), storage.Entry{Key: "a"})
	same(f, "empty key", f.get(""), storage.Entry{})
}

func anEmptyValueExists(f *fixture) {
	revision := f.commit(storage.Txn{Puts: []storage.Put{{Key: "empty", Value: []byte{}}, {Key: "nil"}}})
	want := []storage.Entry{{Key: "empty", Revision: revision}, {Key: "nil", Revision: revision}}
	same(f, "Get", []storage.Entry{f.get("empty"), f.get("nil")}, want)
	same(f, "List", f.list(storage.Range{}), want)
}

func keysAreBytes(f *fixture) {
	keys := []string{"\x00", "/", "A", "a", "a\x00", "a10", "a2", "a\xff", "a\xff\xff", "b", "é", "\xff", "\xff\xff"}
	reversed := slices.Clone(keys)
	slices.Reverse(reversed)
	revision := f.commit(put(reversed...))
	same(f, "all keys", f.list(storage.Range{}), entries(revision, keys...))
	same(f, "prefix that ends in 0xff", f.keys(storage.Range{Prefix: "a\xff"}), []string{"a\xff", "a\xff\xff"})
	same(f, "prefix of only 0xff", f.keys(storage.Range{Prefix: "\xff"}), []string{"\xff", "\xff\xff"})
	same(f, "prefix of only 0x00", f.keys(storage.Range{Prefix: "\x00"}), []string{"\x00"})
}

func listSelectsARange(f *fixture) {
	written := f.commit(put("a", "b", "b/", "b/1", "b/2", "b/3", "b0", "c"))
	latest := f.commit(put("z"))
	for r, keys := range map[storage.Range][]string{
		{Prefix: "b/"}:               {"b/", "b/1", "b/2", "b/3"},
		{Prefix: "b/2"}:              {"b/2"},
		{Prefix: "bb"}:               nil,
		{Prefix: "b/", From: "b/2"}:  {"b/2", "b/3"},
		{Prefix: "b/", From: "b/20"}: {"b/3"},
		{Prefix: "b/", From: "a"}:    {"b/", "b/1", "b/2", "b/3"},
		{Prefix: "b/", From: "b0"}:   nil,
		{Prefix: "b/", From: "c"}:    nil,
	} {
		want := entries(written, keys...)
		got, revision, err := f.store.List(f.ctx, r)
		f.must(err)
		same(f, fmt.Sprintf("%+v", r), got, want)
		same(f, fmt.Sprintf("revision of %+v", r), revision, latest)

		r.KeysOnly = true
		for i := range want {
			want[i].Value = nil
		}
		same(f, fmt.Sprintf("%+v", r), f.list(r), want)
	}
	same(f, "From alone", f.keys(storage.Range{From: "c"}), []string{"c", "z"})
}

func numbered(prefix string, from, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = fmt.Sprintf("%s%06d", prefix, from+i)
	}
	return keys
}

func listManyKeys(f *fixture) {
	var want []storage.Entry
	for len(want) < 2500 {
		keys := numbered("k/", len(want), storage.MaxTxnOps)
		want = append(want, entries(f.commit(put(keys...)), keys...)...)
	}
	same(f, "entries", f.list(storage.Range{Prefix: "k/"}), want)
	same(f, "the rest", f.list(storage.Range{Prefix: "k/", From: want[1000].Key}), want[1000:])
	f.commit(remove(storage.Delete{Key: "k/", Prefix: true}))
	same(f, "after deleting them", f.list(storage.Range{}), nil)
}

func listLargeValues(f *fixture) {
	var want []storage.Entry
	keys := numbered("chunk/", 0, 20)
	for _, key := range keys {
		value := filler(key, 1<<20)
		want = append(want, storage.Entry{Key: key, Value: value, Revision: f.commit(set(key, value))})
	}
	same(f, "entries", f.list(storage.Range{}), want)
	same(f, "keys", f.keys(storage.Range{KeysOnly: true}), keys)
}

func resultsOutliveTheirKeys(f *fixture) {
	const size = 10_000
	f.commit(set("a", filler("first", size)))
	got, listed := f.get("a"), f.list(storage.Range{})
	for i := range 10 {
		f.commit(set("a", filler(fmt.Sprint(i), size)))
	}
	f.must(f.store.Close())
	same(f, "value from Get", got.Value, filler("first", size))
	same(f, "value from List", listed[0].Value, filler("first", size))
}

func (f *fixture) wantEveryCallToFail(ctx context.Context, want error) {
	f.Helper()
	_, err := f.store.Get(ctx, "a")
	f.wantError("Get", err, want)
	_, _, err = f.store.List(ctx, storage.Range{})
	f.wantError("List", err, want)
	_, err = f.store.Commit(ctx, put("b"))
	f.wantError("Commit", err, want)
	f.watch(ctx, "", 0).wantEnd(want)
}

func cancelledContext(f *fixture) {
	f.commit(put("a"))
	ctx, cancel := context.WithCancel(f.ctx)
	cancel()
	f.wantEveryCallToFail(ctx, context.Canceled)
}

// closedStore also has the store closed twice.
func closedStore(f *fixture) {
	f.commit(put("a"))
	f.must(f.store.Close())
	f.wantEveryCallToFail(f.ctx, storage.ErrClosed)
}

func reopenKeepsEntriesAndRevision(f *fixture) {
	f.reopen()
	f.commit(put("a", "b", "c"))
	f.commit(set("large", filler("large", 1<<20)))
	last := f.commit(remove(storage.Delete{Key: "b"})) // no entry records this revision
	want := f.list(storage.Range{})

	f.reopen()
	same(f, "entries", f.list(storage.Range{}), want)
	same(f, "revision", f.revision(), last)
	txn := put("a")
	txn.Compares = []storage.Compare{{Key: "a", Revision: want[0].Revision}, {Key: "b"}}
	if next := f.commit(txn); next <= last {
		f.Fatalf("revision %d follows %d", next, last)
	}
}

func reopenNeverSkipsChanges(f *fixture) {
	first := f.commit(put("a"))
	second := f.commit(put("b"))
	f.reopen()
	third := f.commit(put("c"))
	same(f, "change after reopening", f.watch(f.ctx, "", second).next().Revision, third)

	change, err := f.watch(f.ctx, "", first).step()
	if err != nil {
		f.wantError("watch from before reopening", err, storage.ErrCompacted)
		return
	}
	same(f, "change from before reopening", change.Revision, second)
}
