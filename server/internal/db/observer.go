package db

import "slices"

// reportsPerWrite keeps a write short, since others wait for it.
const reportsPerWrite = 100

// Observer raises derived events, such as "this intent now resolves differently".
// For each name it stores a digest of what was last reported. That record is the
// cursor: a report compares it, so of several replicas only one makes each report.
type Observer struct {
	seen    *TextTable
	inputs  []AnyTable
	observe Observe
}

// Observe returns every thing that exists at s, given the digests that were last stored.
type Observe func(s *Snapshot, last func(name string) (digest string, seen bool)) []Observation

// Observation is how one thing stands now.
type Observation struct {
	Name   string
	Digest string
	// Event, if set, is raised when Digest differs from the last one stored.
	Event *Event

	gone bool
}

// NewObserver declares an observer that keeps its digests in the table id. Changes to
// its inputs that follow each other closely may be reported as one.
func NewObserver(id string, inputs []AnyTable, observe Observe) *Observer {
	return &Observer{seen: NewTextTable(id, "observation"), inputs: inputs, observe: observe}
}

// Schema returns the observer's table and its reconciler.
func (o *Observer) Schema() Schema {
	return Schema{
		Tables:      []AnyTable{o.seen},
		Reconcilers: []*Reconciler{{Name: string(o.seen.id), Inputs: append([]AnyTable{o.seen}, o.inputs...), Reconcile: o.reconcile}},
	}
}

// SetBaseline records how a thing stands without an event. The write that creates it
// calls this, or a change right afterwards would pass for its first state.
func (o *Observer) SetBaseline(tx *Tx, name, digest string) { o.seen.Put(tx, name, digest) }

// Forget drops what is known of a thing that is being deleted.
func (o *Observer) Forget(tx *Tx, name string) { o.seen.Delete(tx, name) }

func (o *Observer) reconcile(s *Snapshot) (writes []func(*Tx) error) {
	last := func(name string) (string, bool) {
		digest, seen, err := o.seen.Lookup(s, name)
		return digest, seen && err == nil
	}
	var news []Observation
	exists := map[string]bool{}
	for _, now := range o.observe(s, last) {
		exists[now.Name] = true
		if digest, seen := last(now.Name); !seen || digest != now.Digest {
			news = append(news, now)
		}
	}
	for name := range o.seen.Names(s) {
		if !exists[name] {
			news = append(news, Observation{Name: name, gone: true})
		}
	}
	for some := range slices.Chunk(news, reportsPerWrite) {
		writes = append(writes, func(tx *Tx) error {
			for _, now := range some {
				o.record(tx, s, now)
			}
			return nil
		})
	}
	return writes
}

// record stores what was observed at s, unless its cursor has moved since.
func (o *Observer) record(tx *Tx, s *Snapshot, now Observation) {
	switch {
	case o.seen.RevisionOf(tx.Snapshot, now.Name) != o.seen.RevisionOf(s, now.Name):
	case now.gone:
		o.Forget(tx, now.Name)
	default:
		o.SetBaseline(tx, now.Name, now.Digest)
		if now.Event != nil {
			tx.Emit(*now.Event)
		}
	}
}
