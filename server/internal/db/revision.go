package db

import (
	"strconv"

	"github.com/berth-io/berth/server/internal/problem"
)

// Revision counts Berth's writes: each has its own, one above the last.
type Revision int64

// String is the revision in decimal. As names of records, those sort by number.
func (r Revision) String() string { return strconv.FormatInt(int64(r), 10) }

// CheckRevision enforces a request's ifRevision on a record: nil accepts anything, and 0 only absence.
func CheckRevision(s *Snapshot, table AnyTable, key string, want *int64) error {
	have := table.RevisionOf(s, key)
	if want == nil || Revision(*want) == have {
		return nil
	}
	noun, name := table.Noun(), DisplayName(key)
	var err *problem.Error
	switch {
	case have == 0:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch, "%s %q does not exist, but ifRevision is %d", noun, name, *want)
	case *want == 0:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch, "%s %q already exists, at revision %d", noun, name, have)
	default:
		err = problem.New(problem.Conflict, ReasonRevisionMismatch,
			"%s %q is at revision %d, not %d; read it again", noun, name, have, *want)
	}
	return err.With("kind", noun).With("name", name).With("revision", have.String())
}
