//go:build unix

package etcd_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/etcd"
)

// advance writes head exactly once, as a caller must when a commit's outcome can be unknown.
func advance(t *testing.T, s storage.Store, from storage.Revision) storage.Revision {
	t.Helper()
	txn := set("head", nil)
	txn.Compares = []storage.Compare{{Key: "head", Revision: from}}
	eventually(t, "a commit has an outcome", func() bool {
		_, err := s.Commit(t.Context(), txn)
		return err == nil || errors.Is(err, storage.ErrConflict)
	})
	entry, err := s.Get(t.Context(), "head")
	require.NoError(t, err)
	return entry.Revision
}

func TestFailOver(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.StartWith(t, etcdtest.Options{Members: 3})
	var head storage.Revision
	for _, c := range []struct {
		name        string
		fail, mend  func(int)
		used, fault int // the member in use and the one that fails, counted from the leader
	}{
		{"the follower in use is killed", cluster.Kill, cluster.Restart, 1, 1},
		{"the follower in use is paused", cluster.Pause, cluster.Resume, 1, 1},
		{"the leader in use is killed", cluster.Kill, cluster.Restart, 0, 0},
		{"the leader in use is paused", cluster.Pause, cluster.Resume, 0, 0},
		{"another member, the leader, is paused", cluster.Pause, cluster.Resume, 1, 0},
	} {
		leader, all := cluster.Leader(), cluster.Endpoints()
		used, fault := (leader+c.used)%3, (leader+c.fault)%3
		config := etcd.Config{Endpoints: slices.Concat(all[used:], all[:used]), Timeout: time.Minute}
		s := open(t, config)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		next, stop := iter.Pull2(s.Watch(ctx, "", head))
		step := func() {
			head = advance(t, s, head)
			change, err, _ := next()
			require.NoError(t, err, c.name)
			require.Equal(t, head, change.Revision, c.name)
		}

		step()
		c.fail(fault)
		start := time.Now()
		step()
		t.Logf("%s: a commit, a read and its change took %v", c.name, time.Since(start).Round(time.Millisecond))
		require.NoError(t, open(t, config).Close())
		c.mend(fault)
		step()

		stop()
		cancel()
		require.NoError(t, s.Close())
	}
}

func TestOutage(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t)
	config := etcd.Config{Endpoints: cluster.Endpoints(), Timeout: 2 * time.Second}
	s := open(t, config)
	head := advance(t, s, 0)

	cluster.Pause(0)
	_, getErr := s.Get(t.Context(), "head")
	_, watchErr := firstChange(t, s, head)
	cluster.Kill(0)
	_, commitErr := s.Commit(t.Context(), set("lost", nil))
	assert.Error(t, getErr)
	assert.Error(t, watchErr)
	assert.Error(t, commitErr)
	wantRefusal(t, config, "connection refused")

	cluster.Restart(0)
	eventually(t, "the store recovers", func() bool {
		entry, err := s.Get(t.Context(), "head")
		return err == nil && entry.Revision == head
	})
}
