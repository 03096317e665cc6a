package agent

import (
	"maps"
	"sync"
	"time"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/stored"
)

// Heartbeats has one record. Its times are on the uptime clock, which runs only while some replica
// is up and in touch with storage, so that no agent is blamed for an outage of Berth.
var Heartbeats = db.NewTable("heartbeats", "heartbeats", db.Cached, db.AsStored[*stored.Heartbeats])

const heartbeatsKey = "all"

// lastHeartbeats returns nil if there are none that can be read. The next flush then starts afresh.
func lastHeartbeats(s *db.Snapshot) *stored.Heartbeats {
	beats, _, _ := Heartbeats.Lookup(s, heartbeatsKey)
	return beats
}

func uptime(s *db.Snapshot) time.Duration {
	return time.Duration(lastHeartbeats(s).GetUptimeMillis()) * time.Millisecond
}

// Monitor is one replica's part in noticing silence. It remembers which agents were heard, and
// stores that for all of them in one write each Interval. It is safe for concurrent use.
type Monitor struct {
	silentAfter time.Duration

	mu sync.Mutex
	// heard has the keys of the clusters heard since the last flush began, and flushing those
	// that no flush has stored yet.
	heard, flushing map[string]bool
	// last is the latest flush that was stored. next is the one under way, or the one that failed.
	last, next   *flush
	watchedSince time.Time
}

// flush ties the uptime clock to this replica's own, so that no two replicas' clocks are compared.
type flush struct {
	at     time.Time
	epoch  string
	uptime time.Duration
}

// NewMonitor returns a monitor. The database must be opened with its Schema.
func NewMonitor(silentAfter time.Duration) *Monitor {
	return &Monitor{silentAfter: silentAfter, heard: map[string]bool{}, flushing: map[string]bool{}}
}

// Schema returns all that the package stores, runs and emits.
func (m *Monitor) Schema() db.Schema {
	return db.Schema{
		Tables: []db.AnyTable{Records, Silences, Heartbeats, Brake},
		Reconcilers: []*db.Reconciler{
			{Name: "heartbeats", Every: m.Interval(), Bookkeeping: true, Reconcile: m.beginFlush, Stored: m.endFlush},
			{Name: "silences", Every: m.Interval() / 2, Reconcile: m.noticeSilences},
			{Name: "agents", Inputs: []db.AnyTable{cluster.Kind.Table}, Reconcile: forgetDeleted},
		},
		EventTypes: []string{silentEvent, returnedEvent, confirmedDownEvent, heldEvent, resumedEvent},
	}
}

// Interval returns how often agents should report, which is also how often a replica flushes.
func (m *Monitor) Interval() time.Duration { return m.silentAfter / 4 }

// Heard notes a report. It stores nothing, and so may be called while storage is down.
func (m *Monitor) Heard(id placement.ClusterID) {
	key := cluster.Key(id)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard[key] = true
}

// WatchedSince returns since when this replica has been up and in touch with storage without a gap.
func (m *Monitor) WatchedSince() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inGap() {
		return time.Now()
	}
	return m.watchedSince
}

// inGap reports whether a whole flush has been missed, or none was made yet.
func (m *Monitor) inGap() bool { return m.last == nil || time.Since(m.last.at) > 2*m.Interval() }

// beginFlush returns its write even if there is nothing to store, since that shows storage to answer.
func (m *Monitor) beginFlush(s *db.Snapshot) []func(*db.Tx) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.next != nil { // The flush before this one failed.
		m.last = nil
	}
	m.next = &flush{at: time.Now(), epoch: s.Epoch(), uptime: uptime(s)}
	if m.last != nil && m.last.epoch == s.Epoch() {
		// The limit is for a process that was suspended, or a write that hung.
		m.next.uptime = max(m.next.uptime, m.last.uptime+min(m.next.at.Sub(m.last.at), m.Interval()*3/2))
	}
	maps.Copy(m.heard, m.flushing)
	m.heard, m.flushing = map[string]bool{}, m.heard
	heard, now := m.flushing, m.next.uptime
	return []func(*db.Tx) error{func(tx *db.Tx) error {
		storeHeartbeats(tx, heard, now)
		return nil
	}}
}

func (m *Monitor) endFlush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inGap() {
		m.watchedSince = time.Now()
	}
	m.last, m.next, m.flushing = m.next, nil, nil
}

// storeHeartbeats advances the clock to now, unless another replica has taken it further. An agent
// that is new or has returned counts as heard, whichever replica it spoke to.
func storeHeartbeats(tx *db.Tx, heard map[string]bool, now time.Duration) {
	if Records.Len(tx.Snapshot)+Silences.Len(tx.Snapshot) == 0 {
		Heartbeats.Delete(tx, heartbeatsKey)
		return
	}
	before := lastHeartbeats(tx.Snapshot).GetHeardMillis()
	after := &stored.Heartbeats{UptimeMillis: max(now, uptime(tx.Snapshot)).Milliseconds(), HeardMillis: make(map[string]int64, len(before))}
	for key := range Records.Names(tx.Snapshot) {
		if at, known := before[key]; known && !heard[key] {
			after.HeardMillis[key] = at
		} else if Silences.RevisionOf(tx.Snapshot, key) == 0 {
			after.HeardMillis[key] = after.UptimeMillis
		}
	}
	Heartbeats.PutCompiled(tx, heartbeatsKey, after, after)
}

// hasUnflushed reports whether this replica has heard a cluster, and not stored that yet.
func (m *Monitor) hasUnflushed(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard[key] || m.flushing[key]
}
