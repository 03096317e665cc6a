package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/berth-io/berth/storage"
)

var concurrencyCases = []testCase{
	{"RacingIncrementsLoseNothing", racingIncrementsLoseNothing},
	{"ListSeesWholeCommits", listSeesWholeCommits},
	{"WatchersSeeEveryRacingCommit", watchersSeeEveryRacingCommit},
	{"CloseDuringCommits", closeDuringCommits},
}

const writers, writesEach = 6, 10

func racingIncrementsLoseNothing(f *fixture) {
	f.commit(set("counter", []byte("0")))
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			for done := 0; done < writesEach; {
				if err := f.increment("counter"); err == nil {
					done++
				} else if !errors.Is(err, storage.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	f.must(group.Wait())
	same(f, "counter", string(f.get("counter").Value), strconv.Itoa(writers*writesEach))
}

func (f *fixture) increment(key string) error {
	entry, err := f.store.Get(f.ctx, key)
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(string(entry.Value))
	if err != nil {
		return err
	}
	txn := set(key, []byte(strconv.Itoa(count+1)))
	txn.Compares = []storage.Compare{{Key: key, Revision: entry.Revision}}
	_, err = f.store.Commit(f.ctx, txn)
	return err
}

// listSeesWholeCommits also checks that a read sees every commit acknowledged before it began.
func listSeesWholeCommits(f *fixture) {
	keys := numbered("k/", 0, storage.MaxTxnOps)
	var acknowledged atomic.Int64
	var finished atomic.Bool
	acknowledged.Store(int64(f.commit(put(keys...))))
	var group errgroup.Group
	group.Go(func() error {
		defer finished.Store(true)
		for range 30 {
			revision, err := f.store.Commit(f.ctx, put(keys...))
			if err != nil {
				return err
			}
			acknowledged.Store(int64(revision))
		}
		return nil
	})
	defer func() { f.must(group.Wait()) }()
	for last := false; !last; {
		last = finished.Load()
		floor := storage.Revision(acknowledged.Load())
		got, revision, err := f.store.List(f.ctx, storage.Range{})
		f.must(err)
		same(f, "entries", got, entries(revision, keys...))
		if later := f.get(keys[0]).Revision; revision < floor || later < revision {
			f.Fatalf("after a commit at %d, List read at %d and then Get at %d", floor, revision, later)
		}
	}
}

func watchersSeeEveryRacingCommit(f *fixture) {
	start := f.revision()
	committed := make([]storage.Entry, writers*writesEach)
	seen := make([][]storage.Entry, 3)
	group, ctx := errgroup.WithContext(f.ctx)
	for i := range seen {
		group.Go(func() error {
			for change, err := range f.store.Watch(ctx, "", start) {
				if seen[i] = append(seen[i], change.Puts...); err != nil || len(seen[i]) >= len(committed) {
					return err
				}
			}
			return nil
		})
	}
	for writer := range writers {
		group.Go(func() error {
			for i := writer; i < len(committed); i += writers {
				key := fmt.Sprint("k/", i)
				revision, err := f.store.Commit(ctx, put(key))
				if err != nil {
					return err
				}
				committed[i] = entries(revision, key)[0]
			}
			return nil
		})
	}
	f.must(group.Wait())
	slices.SortFunc(committed, func(a, b storage.Entry) int { return int(a.Revision - b.Revision) })
	for i := 1; i < len(committed); i++ {
		if committed[i].Revision == committed[i-1].Revision {
			f.Fatalf("two commits share revision %d", committed[i].Revision)
		}
	}
	for _, got := range seen {
		same(f, "changes", got, committed)
	}
}

func closeDuringCommits(f *fixture) {
	acknowledged := make([]storage.Revision, writers)
	first := f.watch(f.ctx, "", f.revision())
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for {
				revision, err := f.store.Commit(f.ctx, put(strconv.Itoa(writer)))
				if errors.Is(err, storage.ErrClosed) {
					return nil
				} else if err != nil {
					return err
				}
				acknowledged[writer] = revision
			}
		})
	}
	_, _ = first.step() // a change, or ErrCompacted if the writers are far ahead: either way they have begun
	f.must(errors.Join(f.store.Close(), group.Wait()))
	if !f.durable {
		return
	}
	f.openStore()
	for writer, want := range acknowledged {
		if got := f.get(strconv.Itoa(writer)).Revision; got < want {
			f.Errorf("writer %d: revision %d was acknowledged, and %d kept", writer, want, got)
		}
	}
}
