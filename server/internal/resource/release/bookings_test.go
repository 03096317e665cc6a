package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/stored"
)

func TestWhatIsStillServedKeepsItsRoom(t *testing.T) {
	tx := (&db.Schema{Tables: []db.AnyTable{Bookings}}).Empty().Draft()
	ref := TargetRef{Cluster: placement.NewClusterID("", "a"), App: "shop", Component: "web"}
	commit := func(texts map[string]string) {
		amounts, err := quantity.FromTexts(texts)
		require.NoError(t, err)
		Rebooking{{ref, amounts}}.Store(tx)
	}
	used := func() string { return UsedOn(tx.Snapshot, ref.Cluster).String() }

	commit(map[string]string{"cpu": "4", "memory": "1Gi"})
	holdBooking(tx, ref)
	commit(map[string]string{"cpu": "1", "memory": "2Gi"})
	holdBooking(tx, ref)
	assert.Equal(t, "cpu 4, memory 2Gi", used())
	releaseBooking(tx, ref)
	assert.Equal(t, "cpu 1, memory 2Gi", used())

	earlier := &stored.Release{Parts: []*stored.Part{{Instances: &stored.Instances{Component: "web", Requests: map[string]string{"cpu": "2"}}}}}
	holdAtLeast(tx, ref, earlier, 3)
	commit(nil)
	assert.Equal(t, "cpu 6", used())
	deleteBookings(tx, "other")
	assert.Equal(t, "cpu 6", used())
	deleteBookings(tx, "shop")
	assert.Zero(t, Bookings.Len(tx.Snapshot))
}
