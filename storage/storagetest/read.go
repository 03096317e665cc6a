package storagetest

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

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
	requireSame(f, storage.Entry{Key: "a"}, f.get("a"), "missing key")
	first := f.commit(put("a", "ab"))
	second := f.commit(set("a", []byte("new")))
	require.Positive(f, first)
	require.Greater(f, second, first)
	requireSame(f, storage.Entry{Key: "a", Value: []byte("new"), Revision: second}, f.get("a"), "rewritten key")
	requireSame(f, entries(first, "ab")[0], f.get("ab"), "other key")
	f.commit(remove(storage.Delete{Key: "a"}))
	requireSame(f, storage.Entry{Key: "a"}, f.get("a"), "deleted key")
	requireSame(f, storage.Entry{}, f.get(""), "empty key")
}

func anEmptyValueExists(f *fixture) {
	revision := f.commit(storage.Txn{Puts: []storage.Put{{Key: "empty", Value: []byte{}}, {Key: "nil"}}})
	want := []storage.Entry{{Key: "empty", Revision: revision}, {Key: "nil", Revision: revision}}
	requireSame(f, want, []storage.Entry{f.get("empty"), f.get("nil")}, "Get")
	requireSame(f, want, f.list(storage.Range{}), "List")
}

func keysAreBytes(f *fixture) {
	keys := []string{"\x00", "/", "A", "a", "a\x00", "a10", "a2", "a\xff", "a\xff\xff", "b", "é", "\xff", "\xff\xff"}
	reversed := slices.Clone(keys)
	slices.Reverse(reversed)
	revision := f.commit(put(reversed...))
	requireSame(f, entries(revision, keys...), f.list(storage.Range{}), "all keys")
	requireSame(f, []string{"a\xff", "a\xff\xff"}, f.keys(storage.Range{Prefix: "a\xff"}), "prefix that ends in 0xff")
	requireSame(f, []string{"\xff", "\xff\xff"}, f.keys(storage.Range{Prefix: "\xff"}), "prefix of only 0xff")
	requireSame(f, []string{"\x00"}, f.keys(storage.Range{Prefix: "\x00"}), "prefix of only 0x00")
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
		require.NoError(f, err)
		requireSame(f, want, got, fmt.Sprintf("%+v", r))
		requireSame(f, latest, revision, fmt.Sprintf("revision of %+v", r))

		r.KeysOnly = true
		for i := range want {
			want[i].Value = nil
		}
		requireSame(f, want, f.list(r), fmt.Sprintf("%+v", r))
	}
	requireSame(f, []string{"c", "z"}, f.keys(storage.Range{From: "c"}), "From alone")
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
	requireSame(f, want, f.list(storage.Range{Prefix: "k/"}), "entries")
	requireSame(f, want[1000:], f.list(storage.Range{Prefix: "k/", From: want[1000].Key}), "the rest")
	f.commit(remove(storage.Delete{Key: "k/", Prefix: true}))
	requireSame(f, nil, f.list(storage.Range{}), "after deleting them")
}

func listLargeValues(f *fixture) {
	var want []storage.Entry
	keys := numbered("chunk/", 0, 20)
	for _, key := range keys {
		value := filler(key, 1<<20)
		want = append(want, storage.Entry{Key: key, Value: value, Revision: f.commit(set(key, value))})
	}
	requireSame(f, want, f.list(storage.Range{}), "entries")
	requireSame(f, keys, f.keys(storage.Range{KeysOnly: true}), "keys")
}

func resultsOutliveTheirKeys(f *fixture) {
	const size = 10_000
	f.commit(set("a", filler("first", size)))
	got, listed := f.get("a"), f.list(storage.Range{})
	for i := range 10 {
		f.commit(set("a", filler(fmt.Sprint(i), size)))
	}
	require.NoError(f, f.store.Close())
	requireSame(f, filler("first", size), got.Value, "value from Get")
	requireSame(f, filler("first", size), listed[0].Value, "value from List")
}

func (f *fixture) wantEveryCallToFail(ctx context.Context, want error) {
	f.Helper()
	_, err := f.store.Get(ctx, "a")
	require.ErrorIs(f, err, want, "Get")
	_, _, err = f.store.List(ctx, storage.Range{})
	require.ErrorIs(f, err, want, "List")
	_, err = f.store.Commit(ctx, put("b"))
	require.ErrorIs(f, err, want, "Commit")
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
	require.NoError(f, f.store.Close())
	f.wantEveryCallToFail(f.ctx, storage.ErrClosed)
}

func reopenKeepsEntriesAndRevision(f *fixture) {
	f.reopen()
	f.commit(put("a", "b", "c"))
	f.commit(set("large", filler("large", 1<<20)))
	last := f.commit(remove(storage.Delete{Key: "b"})) // no entry records this revision
	want := f.list(storage.Range{})

	f.reopen()
	requireSame(f, want, f.list(storage.Range{}), "entries")
	requireSame(f, last, f.revision(), "revision")
	txn := put("a")
	txn.Compares = []storage.Compare{{Key: "a", Revision: want[0].Revision}, {Key: "b"}}
	require.Greater(f, f.commit(txn), last)
}

func reopenNeverSkipsChanges(f *fixture) {
	first := f.commit(put("a"))
	second := f.commit(put("b"))
	f.reopen()
	third := f.commit(put("c"))
	requireSame(f, third, f.watch(f.ctx, "", second).next().Revision, "change after reopening")

	change, err := f.watch(f.ctx, "", first).step()
	if err != nil {
		require.ErrorIs(f, err, storage.ErrCompacted, "watch from before reopening")
		return
	}
	requireSame(f, second, change.Revision, "change from before reopening")
}
