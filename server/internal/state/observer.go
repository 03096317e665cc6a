package state

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

const (
	// SystemActor is the actor of derived events.
	SystemActor = "berth"

	// After each pass an observer rests this many times as long as the pass took, so
	// that a stream of writes costs it a bounded share of one core.
	observerRest     = 9
	observerMinRest  = 20 * time.Millisecond
	observerMaxRest  = 30 * time.Second
	observerRetryGap = time.Second

	// reportsPerWrite keeps one revision's events within one message of a watch.
	reportsPerWrite = 100
)

// observer raises derived events, such as "this intent now resolves differently".
// For each name it stores a digest of what was last reported. That record is the
// cursor: a report compares it, so of several replicas only one makes each report.
type observer struct {
	seen    *Table[string]
	inputs  []tableID
	observe func(s *Snapshot, last func(name string) (digest string, seen bool)) []observation
}

// observation is how one thing stands now.
type observation struct {
	name   string
	digest string
	// event, if set, is raised when digest differs from the last one stored.
	event *Event
	gone  bool
}

// observers is fixed after start-up.
var observers []*observer

// newObserver declares an observer, as a package variable. observe runs in the
// background, some time after a write to one of inputs, and returns every thing that
// exists. Changes that follow each other closely may be reported as one.
func newObserver(id tableID, inputs []tableID,
	observe func(s *Snapshot, last func(name string) (digest string, seen bool)) []observation,
) *observer {
	o := &observer{seen: newTable(id, "observation", keepBytes, decodeText), inputs: inputs, observe: observe}
	observers = append(observers, o)
	return o
}

// setBaseline records how a thing stands without an event. The write that creates it
// calls this, or a change right afterwards would pass for its first state.
func (o *observer) setBaseline(tx *Tx, name, digest string) { o.seen.PutData(tx, name, []byte(digest)) }

// forget drops what is known of a thing that is being deleted.
func (o *observer) forget(tx *Tx, name string) { o.seen.Delete(tx, name) }

func (o *observer) last(s *Snapshot, name string) (string, bool) {
	found, ok := o.seen.Get(s, name)
	if !ok {
		return "", false
	}
	digest, err := found.Value()
	return digest, err == nil
}

func (db *DB) runObserver(o *observer) {
	observed := emptySnapshot("")
	for s := db.latest(); ; {
		changed := func(id tableID) bool { return s.table(id) != observed.table(id) }
		if changed(o.seen.id) || slices.ContainsFunc(o.inputs, changed) {
			began := time.Now()
			err := db.survive(func() error { return db.report(o, s) })
			rest := min(max(observerMinRest, observerRest*time.Since(began)), observerMaxRest)
			if err != nil && db.ctx.Err() == nil {
				db.log.Warn("derived events are delayed", "table", o.seen.id, "error", err)
				rest = max(rest, observerRetryGap)
			}
			if !db.pause(rest) {
				return
			}
			if err != nil {
				s = db.latest()
				continue
			}
		} else if !db.pause(observerMinRest) {
			return
		}
		observed = s
		var err error
		if s, err = db.Next(db.ctx, s); err != nil {
			return
		}
	}
}

func (db *DB) report(o *observer, s *Snapshot) error {
	last := func(name string) (string, bool) { return o.last(s, name) }
	var news []observation
	exists := map[string]bool{}
	for _, now := range o.observe(s, last) {
		exists[now.name] = true
		if digest, seen := last(now.name); !seen || digest != now.digest {
			news = append(news, now)
		}
	}
	for name := range o.seen.Names(s) {
		if !exists[name] {
			news = append(news, observation{name: name, gone: true})
		}
	}
	for some := range slices.Chunk(news, reportsPerWrite) {
		_, err := db.Update(db.ctx, Write{Actor: SystemActor}, func(tx *Tx) ([]byte, error) {
			for _, now := range some {
				o.record(tx, s, now)
			}
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// record stores what was observed at s, unless its cursor has moved since.
func (o *observer) record(tx *Tx, s *Snapshot, now observation) {
	then, _ := o.seen.Get(s, now.name)
	if cursor, _ := o.seen.Get(tx.Snapshot, now.name); tx.epoch != s.epoch || cursor.Revision != then.Revision {
		return
	}
	if now.gone {
		o.forget(tx, now.name)
		return
	}
	o.setBaseline(tx, now.name, now.digest)
	if now.event != nil {
		tx.Emit(*now.event)
	}
}

// survive keeps a panic in background work from ending the process.
func (db *DB) survive(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			db.log.Error("background work panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("panic of type %T", cause)
		}
	}()
	return work()
}
