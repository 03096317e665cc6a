package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource"
)

// Otherwise each sync would be followed by a write that says nothing.
func TestSyncLeavesTheReloadObserverNothingToRecord(t *testing.T) {
	catalog := resource.Catalog{Kinds: []*resource.Kind{OverridesKind, SetKind}}
	s := catalog.Schema().Empty()
	for _, base := range []string{"a: 1", "a: 2"} {
		set, err := NewSet("web", []render.FileSpec{{Name: "a.yaml", Base: render.Source{Data: base}}}, nil, limits.Default())
		require.NoError(t, err)
		tx := s.Draft()
		_, err = putSet(tx, set)
		require.NoError(t, err)
		_, _, err = Sync(tx, nil, "web", SyncOptions{})
		require.NoError(t, err)
		s = tx.Snapshot
		assert.Len(t, observeConfigSets(s, func(string) (string, bool) { return "", false }), 1)
		assert.Empty(t, reloadObserver.Schema().Reconcilers[0].Reconcile(s))
	}
}
