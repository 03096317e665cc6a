package state

import (
	"testing"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
)

// Otherwise each sync would be followed by a write that says nothing.
func TestSyncLeavesTheReloadObserverNothingToRecord(t *testing.T) {
	s := emptySnapshot("")
	for _, base := range []string{"a: 1", "a: 2"} {
		set, err := NewConfigSet("web", []render.FileSpec{{Name: "a.yaml", Base: render.Source{Data: base}}}, nil, limits.Default())
		if err != nil {
			t.Fatal(err)
		}
		tx := s.Draft()
		if _, err := tx.PutConfigSet(set); err != nil {
			t.Fatal(err)
		}
		if _, _, err := tx.SyncConfigSet(nil, "web"); err != nil {
			t.Fatal(err)
		}
		s = tx.Snapshot
		last := func(name string) (string, bool) { return reloadObserver.last(s, name) }
		recorded, _ := last("web")
		if now := observeConfigSets(s, last); len(now) != 1 || now[0].digest != recorded || now[0].event != nil {
			t.Errorf("the sync recorded %q, and the observer sees %v", recorded, now)
		}
	}
}
