package agent

import (
	"fmt"
	"strconv"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/stored"
)

const (
	heldEvent    = "failover.held"
	resumedEvent = "failover.resumed"

	brakeKey = "all"
)

// Brake has one record while failovers are held, and otherwise none.
var Brake = db.NewTable("failover-brake", "brake", db.Cached, db.AsStored[*stored.Brake])

// Held reports whether so many clusters are silent, or were a moment ago, that none may be given up.
func Held(s *db.Snapshot) bool { return Brake.Len(s) > 0 }

// Suspicious reports whether so many clusters are silent that the fault is probably Berth's.
func (c Census) Suspicious() bool { return c.Silent > 1 && 3*c.Silent > c.Live+c.Silent }

// setBrake applies the brake at once, and releases it only after silentAfter. Agents come back from
// an outage one by one, and the last third of them must not be failed over meanwhile.
func (m *Monitor) setBrake(tx *db.Tx) {
	brake, held, _ := Brake.Lookup(tx.Snapshot, brakeKey)
	now := uptime(tx.Snapshot)
	switch census := Count(tx.Snapshot); {
	case census.Suspicious():
		if Brake.Put(tx, brakeKey, &stored.Brake{}) == db.Created {
			reporting := census.Live + census.Silent
			tx.Emit(db.Event{
				Type: heldEvent, Kind: cluster.KindName,
				Message: fmt.Sprintf("%d of the %d reporting clusters are silent, so the fault may be on Berth's side; nothing fails over", census.Silent, reporting),
				Details: map[string]string{"silent": strconv.Itoa(census.Silent), "reporting": strconv.Itoa(reporting)},
			})
		}
	case !held:
	case census.Silent == 0 || brake.GetUntilMillis() != 0 && now.Milliseconds() >= brake.GetUntilMillis():
		Brake.Delete(tx, brakeKey)
		tx.Emit(db.Event{Type: resumedEvent, Kind: cluster.KindName, Message: "enough clusters report again, so failovers are no longer held"})
	case brake.GetUntilMillis() == 0:
		Brake.Put(tx, brakeKey, &stored.Brake{UntilMillis: (now + m.silentAfter).Milliseconds()})
	}
}
