package state

import (
	"encoding/json"
	"iter"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// tableID is a table's name in the store, and so is fixed for ever.
type tableID string

// keeping says what a replica holds of a record besides its bytes.
type keeping uint8

const (
	keepBytes    keeping = iota // decoded at each use: history, and what a view holds anyway
	keepOnUse                   // compiled at first use
	keepCompiled                // compiled in the background as soon as it arrives
)

// Table is a set of named records, in natural order, that compile to T.
type Table[T any] struct {
	id      tableID
	kind    string
	keep    keeping
	compile func(name string, data []byte) (T, error)
}

// precompilers has an entry for each keepCompiled table. It is fixed after start-up.
var precompilers = map[tableID]func(item){}

// newTable declares a table, as a package variable. kind is what messages call a record.
func newTable[T any](id tableID, kind string, keep keeping, compile func(name string, data []byte) (T, error)) *Table[T] {
	t := &Table[T]{id: id, kind: kind, keep: keep, compile: compile}
	if keep == keepCompiled {
		// A failure is kept with the record, for whoever reads it.
		precompilers[id] = func(it item) { _, _ = t.record(it).Value() }
	}
	return t
}

// decodeJSON is the compile function of a table whose records are plain JSON.
func decodeJSON[T any](_ string, data []byte) (T, error) {
	var decoded T
	err := json.Unmarshal(data, &decoded)
	return decoded, err
}

// decodeText is the compile function of a table whose records are plain text.
func decodeText(_ string, data []byte) (string, error) { return string(data), nil }

func (t *Table[T]) record(it item) Record[T] {
	return Record[T]{Name: it.name, Revision: it.record.revision, table: t, stored: it.record}
}

// Get returns the record of that name, if there is one.
func (t *Table[T]) Get(s *Snapshot, name string) (Record[T], bool) {
	if it, ok := s.table(t.id).Get(item{name: name}); ok {
		return t.record(it), true
	}
	return Record[T]{}, false
}

// Find is Get with an error that names the kind and suggests a near match.
func (t *Table[T]) Find(s *Snapshot, name string) (Record[T], error) {
	found, ok := t.Get(s, name)
	if !ok {
		return found, problem.NotFound(t.kind, name, t.Names(s))
	}
	return found, nil
}

// Load returns the compiled form of a record that must exist, and its revision.
func (t *Table[T]) Load(s *Snapshot, name string) (T, Revision, error) {
	found, err := t.Find(s, name)
	if err != nil {
		var none T
		return none, 0, err
	}
	compiled, err := found.Value()
	return compiled, found.Revision, err
}

// Len returns the number of records.
func (t *Table[T]) Len(s *Snapshot) int { return s.table(t.id).Len() }

// Scan yields in order the records whose names follow after and have the prefix,
// which is empty or made by under. The table must not be written to meanwhile.
func (t *Table[T]) Scan(s *Snapshot, prefix, after string) iter.Seq[Record[T]] {
	return func(yield func(Record[T]) bool) {
		from := prefix
		if compareKeys(after, prefix) > 0 {
			from = after
		}
		s.table(t.id).Ascend(item{name: from}, func(it item) bool {
			if after != "" && it.name == after {
				return true
			}
			return strings.HasPrefix(it.name, prefix) && yield(t.record(it))
		})
	}
}

// All yields every record in order.
func (t *Table[T]) All(s *Snapshot) iter.Seq[Record[T]] { return t.Scan(s, "", "") }

// Names yields every name in order.
func (t *Table[T]) Names(s *Snapshot) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.table(t.id).Scan(func(it item) bool { return yield(it.name) })
	}
}

// CheckRevision enforces a request's ifRevision: nil accepts anything, and 0 only absence.
func (t *Table[T]) CheckRevision(s *Snapshot, name string, want *int64) error {
	found, _ := t.Get(s, name)
	return checkRevision(t.kind, displayName(name), found.Revision, want)
}

// checkRevision is CheckRevision for a resource at a known revision, 0 if it is absent.
func checkRevision(kind, name string, have Revision, want *int64) error {
	if want == nil || Revision(*want) == have {
		return nil
	}
	var err *problem.Error
	switch {
	case have == 0:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch, "%s %q does not exist, but ifRevision is %d", kind, name, *want)
	case *want == 0:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch, "%s %q already exists, at revision %d", kind, name, have)
	default:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch,
			"%s %q is at revision %d, not %d; read it again", kind, name, have, *want)
	}
	return err.With("kind", kind).With("name", name).With("revision", strconv.FormatInt(int64(have), 10))
}

// Outcome is what a write did to a record.
type Outcome uint8

// The outcomes.
const (
	Unchanged Outcome = iota
	Created
	Updated
	Deleted
)

func (o Outcome) String() string { return [...]string{"unchanged", "created", "updated", "deleted"}[o] }

// Put stores data with the form that the caller has compiled from it.
// Storing the bytes that are there already changes nothing.
func (t *Table[T]) Put(tx *Tx, name string, data []byte, compiled T) Outcome {
	next := newRecord(tx.NextRevision(), data)
	if t.keep != keepBytes {
		next.once.Do(func() { next.compiled = compiled })
	}
	return tx.put(t.id, name, next)
}

// PutData is Put for a caller that has no compiled form at hand.
func (t *Table[T]) PutData(tx *Tx, name string, data []byte) Outcome {
	return tx.put(t.id, name, newRecord(tx.NextRevision(), data))
}

// PutJSON is Put for a table that is read by decodeJSON.
func (t *Table[T]) PutJSON(tx *Tx, name string, stored T) (Outcome, error) {
	data, err := json.Marshal(stored)
	if err != nil {
		return Unchanged, err
	}
	return t.Put(tx, name, data, stored), nil
}

// Delete removes a record, and reports whether there was one.
func (t *Table[T]) Delete(tx *Tx, name string) bool {
	if _, ok := t.Get(tx.Snapshot, name); !ok {
		return false
	}
	tx.change(op{code: opDelete, table: t.id, name: name})
	leaveSet(tx, t.id, name)
	return true
}

// DeleteUnder removes the records with a prefix made by under, and counts them.
func (t *Table[T]) DeleteUnder(tx *Tx, prefix string) int {
	var names []string
	for found := range t.Scan(tx.Snapshot, prefix, "") {
		names = append(names, found.Name)
	}
	for _, name := range names {
		t.Delete(tx, name)
	}
	return len(names)
}

// Same reports that the table was not written to between two snapshots.
func (t *Table[T]) Same(a, b *Snapshot) bool { return a.table(t.id) == b.table(t.id) }
