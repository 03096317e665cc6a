package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	require.NoError(f, group.Wait())
	requireSame(f, strconv.Itoa(writers*writesEach), string(f.get("counter").Value), "counter")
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
	defer func() { require.NoError(f, group.Wait()) }()
	for last := false; !last; {
		last = finished.Load()
		floor := storage.Revision(acknowledged.Load())
		got, revision, err := f.store.List(f.ctx, storage.Range{})
		require.NoError(f, err)
		requireSame(f, entries(revision, keys...), got, "entries")
		require.GreaterOrEqual(f, revision, floor, "List read from before an acknowledged commit")
		require.GreaterOrEqual(f, f.get(keys[0]).Revision, revision, "Get read from before an earlier List")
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
	require.NoError(f, group.Wait())
	slices.SortFunc(committed, func(a, b storage.Entry) int { return int(a.Revision - b.Revision) })
	for i := 1; i < len(committed); i++ {
		require.NotEqual(f, committed[i-1].Revision, committed[i].Revision, "two commits share a revision")
	}
	for _, got := range seen {
		requireSame(f, committed, got, "changes")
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
	require.NoError(f, errors.Join(f.store.Close(), group.Wait()))
	if !f.durable {
		return
	}
	f.openStore()
	for writer, want := range acknowledged {
		assert.GreaterOrEqual(f, f.get(strconv.Itoa(writer)).Revision, want, "writer %d lost an acknowledged commit", writer)
	}
}
