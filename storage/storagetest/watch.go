package storagetest

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage"
)

var watchCases = []testCase{
	{"WatchReplaysThenFollows", watchReplaysThenFollows},
	{"WatchKeepsToItsPrefix", watchKeepsToItsPrefix},
	{"WatchNamesEachDeletedKeyOnce", watchNamesEachDeletedKeyOnce},
	{"WatchFromAFutureRevision", watchFromAFutureRevision},
	{"WatchEndsWithItsContext", watchEndsWithItsContext},
	{"WatchEndsOnClose", watchEndsOnClose},
	{"WatcherMayCommitAndLeave", watcherMayCommitAndLeave},
	{"SlowWatcherBlocksNothingAndSkipsNothing", slowWatcherBlocksNothingAndSkipsNothing},
}

func watchReplaysThenFollows(f *fixture) {
	first := f.commit(put("a"))
	second := f.commit(put("c", "b"))
	third := f.commit(put("a"))
	w := f.watch(f.ctx, "", first)
	requireSame(f, storage.Change{Revision: second, Puts: entries(second, "b", "c")}, w.next(), "first change")
	requireSame(f, storage.Change{Revision: third, Puts: entries(third, "a")}, w.next(), "second change")
	live := f.commit(put("d"))
	requireSame(f, storage.Change{Revision: live, Puts: entries(live, "d")}, w.next(), "live change")
	requireSame(f, first, f.watch(f.ctx, "", 0).next().Revision, "change after 0")
}

func watchKeepsToItsPrefix(f *fixture) {
	w := f.watch(f.ctx, "log/", f.revision())
	f.commit(put("log", "log0", "head"))
	f.commit(remove(storage.Delete{Key: "log/missing"}, storage.Delete{Key: "log0"}))
	f.refuse("conflict", storage.Txn{Compares: absent("head"), Puts: put("log/0").Puts}, storage.ErrConflict)
	revision := f.commit(storage.Txn{Puts: put("head", "log/1").Puts, Deletes: []storage.Delete{{Key: "log"}}})
	requireSame(f, storage.Change{Revision: revision, Puts: entries(revision, "log/1")}, w.next(), "change")
}

func watchNamesEachDeletedKeyOnce(f *fixture) {
	w := f.watch(f.ctx, "", f.commit(put("a/1", "a/2", "b", "c")))
	txn := put("d")
	txn.Deletes = []storage.Delete{{Key: "b"}, {Key: "a/2"}, {Key: "a/", Prefix: true}, {Key: "b"}, {Key: "missing"}}
	revision := f.commit(txn)
	requireSame(f, storage.Change{Revision: revision, Puts: entries(revision, "d"), Deletes: []string{"a/1", "a/2", "b"}}, w.next(), "change")
}

// waiting reads the next step of w in the background, and returns a function that awaits it.
func (w watch) waiting() func() (storage.Change, error) {
	var change storage.Change
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		change, err, _ = w.pull()
	}()
	w.Cleanup(func() { <-done })
	return func() (storage.Change, error) {
		<-done
		return change, err
	}
}

func watchFromAFutureRevision(f *fixture) {
	after := f.revision() + 5
	first := f.watch(f.ctx, "", after).waiting()
	revision := f.commit(put("a"))
	for revision <= after {
		revision = f.commit(put("a"))
	}
	change, err := first()
	require.NoError(f, err)
	requireSame(f, revision, change.Revision, "first revision")
}

// caughtUp returns a watch that has yielded all there is.
func (f *fixture) caughtUp(ctx context.Context) watch {
	f.Helper()
	w := f.watch(ctx, "", f.revision())
	f.commit(put("a"))
	w.next()
	return w
}

func watchEndsWithItsContext(f *fixture) {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	w := f.caughtUp(ctx)
	go cancel()
	w.wantEnd(context.Canceled)
}

func watchEndsOnClose(f *fixture) {
	idle, busy := f.watch(f.ctx, "none/", f.revision()).waiting(), f.caughtUp(f.ctx)
	require.NoError(f, f.store.Close())
	_, err := idle()
	require.ErrorIs(f, err, storage.ErrClosed, "waiting watch")
	busy.wantEnd(storage.ErrClosed)
}

func watcherMayCommitAndLeave(f *fixture) {
	start := f.revision()
	want, seen := f.commit(put("a")), 0
	for change, err := range f.store.Watch(f.ctx, "", start) {
		require.NoError(f, err)
		requireSame(f, want, change.Revision, "revision")
		want = f.commit(put("a"))
		if seen++; seen == 3 {
			break
		}
	}
	requireSame(f, 3, seen, "changes seen")
}

func slowWatcherBlocksNothingAndSkipsNothing(f *fixture) {
	w := f.caughtUp(f.ctx)
	var revisions []storage.Revision
	for i := range 24 {
		revisions = append(revisions, f.commit(set("a", filler(fmt.Sprint(i), 1<<20))))
	}
	for _, want := range revisions {
		change, err := w.step()
		if err != nil {
			require.ErrorIs(f, err, storage.ErrCompacted, "a watch that fell behind")
			return
		}
		requireSame(f, want, change.Revision, "revision")
	}
}
