package storagetest

import (
	"context"
	"fmt"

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
	same(f, "first change", w.next(), storage.Change{Revision: second, Puts: entries(second, "b", "c")})
	same(f, "second change", w.next(), storage.Change{Revision: third, Puts: entries(third, "a")})
	live := f.commit(put("d"))
	same(f, "live change", w.next(), storage.Change{Revision: live, Puts: entries(live, "d")})
	same(f, "change after 0", f.watch(f.ctx, "", 0).next().Revision, first)
}

func watchKeepsToItsPrefix(f *fixture) {
	w := f.watch(f.ctx, "log/", f.revision())
	f.commit(put("log", "log0", "head"))
	f.commit(remove(storage.Delete{Key: "log/missing"}, storage.Delete{Key: "log0"}))
	f.refuse("conflict", storage.Txn{Compares: absent("head"), Puts: put("log/0").Puts}, storage.ErrConflict)
	revision := f.commit(storage.Txn{Puts: put("head", "log/1").Puts, Deletes: []storage.Delete{{Key: "log"}}})
	same(f, "change", w.next(), storage.Change{Revision: revision, Puts: entries(revision, "log/1")})
}

func watchNamesEachDeletedKeyOnce(f *fixture) {
	w := f.watch(f.ctx, "", f.commit(put("a/1", "a/2", "b", "c")))
	txn := put("d")
	txn.Deletes = []storage.Delete{{Key: "b"}, {Key: "a/2"}, {Key: "a/", Prefix: true}, {Key: "b"}, {Key: "missing"}}
	revision := f.commit(txn)
	same(f, "change", w.next(), storage.Change{Revision: revision, Puts: entries(revision, "d"), Deletes: []string{"a/1", "a/2", "b"}})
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
	f.must(err)
	same(f, "first revision", change.Revision, revision)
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
	f.must(f.store.Close())
	_, err := idle()
	f.wantError("waiting watch", err, storage.ErrClosed)
	busy.wantEnd(storage.ErrClosed)
}

func watcherMayCommitAndLeave(f *fixture) {
	start := f.revision()
	want, seen := f.commit(put("a")), 0
	for change, err := range f.store.Watch(f.ctx, "", start) {
		f.must(err)
		same(f, "revision", change.Revision, want)
		want = f.commit(put("a"))
		if seen++; seen == 3 {
			break
		}
	}
	same(f, "changes seen", seen, 3)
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
			f.wantError("a watch that fell behind", err, storage.ErrCompacted)
			return
		}
		same(f, "revision", change.Revision, want)
	}
}
