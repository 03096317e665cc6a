package db

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage/memory"
)

func eventNames(t *testing.T, s *Snapshot, after Revision) (names []string) {
	t.Helper()
	for write, err := range s.HistoryAfter(after) {
		require.NoError(t, err)
		for _, e := range write.Events {
			names = append(names, e.Name)
		}
	}
	return names
}

func TestRetentionDropsTheOldestEventsAndRefusesToResumeThere(t *testing.T) {
	db := openCore(t, memory.New(), Options{EventRetention: 3})
	for i := 1; i <= 12; i++ {
		commitChange(t, db, func(tx *Tx) { tx.Emit(Event{Type: "app.updated", Name: strconv.Itoa(i)}) })
	}
	s := currentSnapshot(t, db)
	assert.Equal(t, []string{"10", "11", "12"}, eventNames(t, s, 0))
	assert.Equal(t, []string{"12"}, eventNames(t, s, 11), "after 11")
	require.NoError(t, s.CheckResume(9, s.EventsDroppedAt()))
	failsFor(t, s.CheckResume(8, s.EventsDroppedAt()), ReasonRevisionTooOld)
	failsFor(t, s.CheckResume(13, s.EventsDroppedAt()), ReasonRevisionInFuture)
}

var (
	gauges        = NewTextTable("test-gauges", "gauge")
	gaugeObserver = NewObserver("test-gauges-seen", []AnyTable{gauges},
		func(s *Snapshot, _ func(string) (string, bool)) (all []Observation) {
			for gauge := range gauges.All(s) {
				reading, _ := gauge.Value()
				all = append(all, Observation{Name: gauge.Name, Digest: reading, Event: &Event{Type: "app.updated", Name: reading}})
			}
			return all
		})
)

func TestOfSeveralReplicasOneRaisesEachDerivedEvent(t *testing.T) {
	store := memory.New()
	var replicas [3]*DB
	for i := range replicas {
		replicas[i], _ = openReplica(t, store)
	}
	readings := []string{"low", "high", "low", "off"}
	for i, reading := range readings {
		db := replicas[i%len(replicas)]
		var unreported *Snapshot
		commitChange(t, db, func(tx *Tx) { gauges.Put(tx, "g", reading); unreported = tx.Snapshot })
		holdsSoon(t, "the change is reported", func() bool { return len(eventNames(t, currentSnapshot(t, db), 0)) > i })
		// A replica that saw the same change, and was slower.
		require.NoError(t, replicas[(i+1)%len(replicas)].reconcile(gaugeObserver.Schema().Reconcilers[0], unreported))
	}
	assert.Equal(t, readings, eventNames(t, currentSnapshot(t, replicas[0]), 0))
	commitChange(t, replicas[0], func(tx *Tx) { gauges.Delete(tx, "g") })
	holdsSoon(t, "the gauge is forgotten", func() bool { return gaugeObserver.seen.Len(currentSnapshot(t, replicas[0])) == 0 })
}
