package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
)

// Otherwise each sync would be followed by a write that says nothing.
func TestSyncLeavesTheReloadObserverNothingToRecord(t *testing.T) {
	s := emptySnapshot("")
	for _, base := range []string{"a: 1", "a: 2"} {
		set, err := NewConfigSet("web", []render.FileSpec{{Name: "a.yaml", Base: render.Source{Data: base}}}, nil, limits.Default())
		require.NoError(t, err)
		tx := s.Draft()
		_, err = tx.PutConfigSet(set)
		require.NoError(t, err)
		_, _, err = tx.SyncConfigSet(nil, "web")
		require.NoError(t, err)
		s = tx.Snapshot
		last := func(name string) (string, bool) { return reloadObserver.last(s, name) }
		recorded, _ := last("web")
		now := observeConfigSets(s, last)
		require.Len(t, now, 1)
		assert.Equal(t, recorded, now[0].digest)
		assert.Nil(t, now[0].event)
	}
}
