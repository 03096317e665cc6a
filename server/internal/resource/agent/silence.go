package agent

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/stored"
)

// SilentFor returns how long a silence has lasted, not counting the time that Berth was down.
func SilentFor(s *db.Snapshot, silence *stored.Silence) time.Duration {
	return max(0, uptime(s)-time.Duration(silence.GetSinceMillis())*time.Millisecond)
}

// Census counts the clusters by how their agents stand.
type Census struct {
	Live, Silent, ConfirmedDown int
}

// Count takes a census. A cluster that never reported is in it only if it is confirmed down.
func Count(s *db.Snapshot) Census {
	c := Census{Live: Records.Len(s)}
	for key, silence := range Silences.Readable(s) {
		if Records.RevisionOf(s, key) != 0 {
			c.Live--
		}
		if silence.ConfirmedDown {
			c.ConfirmedDown++
		} else {
			c.Silent++
		}
	}
	return c
}

func (m *Monitor) noticeSilences(s *db.Snapshot) []func(*db.Tx) error {
	if len(m.overdue(s)) == 0 {
		return nil
	}
	// One write takes them all, so that a failover never sees only a part of an outage.
	return []func(*db.Tx) error{func(tx *db.Tx) error {
		overdue := m.overdue(tx.Snapshot)
		if len(overdue) == 0 {
			return nil
		}
		beats := proto.CloneOf(lastHeartbeats(tx.Snapshot))
		for _, key := range overdue {
			delete(beats.HeardMillis, key)
			Silences.Put(tx, key, &stored.Silence{SinceMillis: beats.UptimeMillis})
			tx.Emit(event(silentEvent, cluster.IDOfKey(key), fmt.Sprintf("has not reported for %s", m.silentAfter)))
		}
		heartbeats.PutCompiled(tx, heartbeatsKey, beats, beats)
		return nil
	}}
}

// overdue returns the keys of the clusters that should be silent, and are not yet.
func (m *Monitor) overdue(s *db.Snapshot) (keys []string) {
	beats := lastHeartbeats(s)
	for key, at := range beats.GetHeardMillis() {
		if beats.UptimeMillis-at >= m.silentAfter.Milliseconds() && Records.RevisionOf(s, key) != 0 && !m.hasUnflushed(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// forgetDeleted drops what is known of the agents of clusters that were deleted.
func forgetDeleted(s *db.Snapshot) []func(*db.Tx) error {
	deleted := func(s *db.Snapshot, key string) bool { return cluster.Kind.Table.RevisionOf(s, key) == 0 }
	keys := slices.AppendSeq(slices.Collect(Records.Names(s)), Silences.Names(s))
	if keys = slices.DeleteFunc(keys, func(key string) bool { return !deleted(s, key) }); len(keys) == 0 {
		return nil
	}
	return []func(*db.Tx) error{func(tx *db.Tx) error {
		for _, key := range keys {
			if deleted(tx.Snapshot, key) {
				Records.Delete(tx, key)
				Silences.Delete(tx, key)
			}
		}
		return nil
	}}
}
