package render

import (
	"cmp"
	"errors"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// MissingReference is a reference that has no value in one scope.
type MissingReference struct {
	// Written is the reference, as in ${cluster.vars.zone}, or Hidden in a sensitive value.
	// Together with Pos, the first place where it stands, it is the same in every scope.
	Written string
	Pos     problem.Pos
	// Cause says why this scope lacks it. It may name the cluster and a near match.
	Cause string
}

// MissingReferencesError is how rendering fails when references have no value. It lists
// them all, so that a caller with many scopes can report each once. It wraps a *problem.Error.
type MissingReferencesError struct {
	File    string
	Missing []MissingReference
}

func (e *MissingReferencesError) Error() string { return e.Unwrap().Error() }

func (e *MissingReferencesError) Unwrap() error {
	var problems problem.List
	for _, m := range e.Missing {
		what := m.Written
		if what == Hidden {
			what = "a reference in a sensitive value"
		}
		problems.Add(m.Pos, "cannot fill %s: %s", what, m.Cause)
	}
	return cannotRender(e.File, problems.Err(ReasonBadReference))
}

var errNoValue = errors.New("it has no value here")

// lookUp resolves each reference that the template uses. Its error is a *MissingReferencesError.
func (t *Template) lookUp(resolve Resolver) ([]*value.Value, error) {
	values := make([]*value.Value, len(t.uses))
	var missing []MissingReference
	for i, u := range t.uses {
		var err error
		if resolve != nil {
			values[i], err = resolve(u.Reference)
		}
		switch {
		case err == nil && values[i] != nil:
		case u.optional:
			values[i] = value.NewString("")
		case u.hidden:
			missing = append(missing, MissingReference{Written: Hidden, Pos: u.pos, Cause: errNoValue.Error()})
		default:
			missing = append(missing, MissingReference{Written: u.String(), Pos: u.pos, Cause: cmp.Or(err, errNoValue).Error()})
		}
	}
	if missing != nil {
		return nil, &MissingReferencesError{File: t.Name(), Missing: missing}
	}
	return values, nil
}
