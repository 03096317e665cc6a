package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
)

// Event says that something happened. It never holds a property or configuration value.
type Event struct {
	// Type, Kind, Name, Message and Details are the emitter's to set.
	Type    string            `json:"type"`
	Kind    Kind              `json:"kind,omitempty"`
	Name    string            `json:"name,omitempty"`
	Message string            `json:"message,omitempty"`
	Details map[string]string `json:"details,omitempty"`

	Actor    string    `json:"actor,omitempty"`
	Time     time.Time `json:"time"`
	Revision Revision  `json:"-"`
	// Index is the event's place among those of its revision, from 0.
	Index int `json:"-"`
}

// EventTypes are all that a write may emit, so that a filter by any other can be refused.
var EventTypes = []string{
	"cluster.created", "cluster.updated", "cluster.deleted", "cluster.imported",
	"intent.created", "intent.updated", "intent.deleted", "intent.committed", "intent.resolution_changed",
	"deployment.created", "deployment.updated", "deployment.deleted",
	"deployment.scaled", "deployment.instance_updated", "deployment.node_deleted",
	"overrides.created", "overrides.updated", "overrides.deleted",
	"configset.created", "configset.updated", "configset.deleted",
	"configset.published", "configset.withdrawn", "configset.override_skipped", "configset.needs_reload", "configset.broken",
	"app.created", "app.updated", "app.deleted", "app.committed", "app.rolled_back",
	"resources.applied", "backup.restored",
}

var (
	// By revision.
	eventLog = newTable("events", "event", keepBytes, decodeJSON[[]Event])
	marks    = newTable("marks", "mark", keepBytes, decodeJSON[Revision])
)

// The marks: revisions that bound the history.
const (
	eventsDroppedMark = "events-dropped" // the last revision whose events are gone
	restoredMark      = "restored"       // the revision of the last restore
)

// Emit adds an event to the write, which it makes a change by itself.
func (tx *Tx) Emit(e Event) {
	tx.start()
	e.Actor, e.Time = tx.actor, tx.now
	tx.events = append(tx.events, e)
}

// EmitSummary is Emit for a bulk write, whose one event takes the place of those so far.
func (tx *Tx) EmitSummary(e Event) {
	tx.events = nil
	tx.Emit(e)
}

func storeEvents(tx *Tx, retention int) error {
	if len(tx.events) == 0 {
		return nil
	}
	for _, e := range tx.events {
		if !slices.Contains(EventTypes, e.Type) {
			return fmt.Errorf("event type %q is not among EventTypes", e.Type)
		}
	}
	data, err := json.Marshal(tx.events)
	if err != nil {
		return err
	}
	eventLog.PutData(tx, revisionKey(tx.revision), data)
	var dropped Revision
	for eventLog.Len(tx.Snapshot) > retention {
		oldest, _ := tx.table(eventLog.id).Min()
		eventLog.Delete(tx, oldest.name)
		dropped = oldest.record.revision
	}
	if dropped != 0 {
		setMark(tx, eventsDroppedMark, dropped)
	}
	return nil
}

func setMark(tx *Tx, name string, revision Revision) {
	marks.PutData(tx, name, []byte(revisionKey(revision)))
}

func (s *Snapshot) mark(name string) Revision {
	found, ok := marks.Get(s, name)
	if !ok {
		return 0
	}
	revision, err := found.Value()
	if err != nil {
		return found.Revision // a mark is never later than the write that set it
	}
	return revision
}

// RestoredAt returns the revision of the last restore, or 0. What a watcher knew before
// it no longer holds, so no watch may resume from below it.
func (s *Snapshot) RestoredAt() Revision { return s.mark(restoredMark) }

// CheckResume refuses to resume a watch from a revision outside the history that is
// kept: below oldest, before a restore, or beyond s.
func (s *Snapshot) CheckResume(after, oldest Revision) error {
	oldest = max(oldest, s.RestoredAt())
	if after >= oldest && after <= s.revision {
		return nil
	}
	return problem.New(problem.OutOfRange, ReasonRevisionTooOld,
		"cannot resume after revision %d: the history kept runs from %d to %d; list again, and watch from the list's revision",
		after, oldest, s.revision).
		With("oldestRevision", revisionKey(oldest)).With("revision", strconv.FormatInt(int64(s.revision), 10))
}

// EventsDroppedAt returns the last revision whose events are no longer kept, or 0.
func (s *Snapshot) EventsDroppedAt() Revision { return s.mark(eventsDroppedMark) }

// EventsAfter yields, for each later write that has any still kept, its events.
func (s *Snapshot) EventsAfter(after Revision) iter.Seq2[[]Event, error] {
	return func(yield func([]Event, error) bool) {
		for found := range eventLog.Scan(s, "", revisionKey(max(after, 0))) {
			events, err := found.Value()
			for i := range events {
				events[i].Revision, events[i].Index = found.Revision, i
			}
			if !yield(events, err) {
				return
			}
		}
	}
}

// EventRetention returns how many writes' events are kept.
func (db *DB) EventRetention() int { return db.options.EventRetention }
