package server

import (
	"cmp"
	"errors"
	"slices"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
)

const reasonBadResources problem.Reason = "INVALID_RESOURCES"

// resourceBatch is many resources, ready to be put together: by an apply, or on a draft
// by a what-if. They are in the order of resourceKinds.
type resourceBatch struct {
	*deps
	resources []preparedResource
	places    map[state.Ref]problem.Pos
}

// prepareResources parses and compiles resources, and reports the problems of all at once.
func (d *deps) prepareResources(messages []*berthv1.Resource) (*resourceBatch, error) {
	batch := &resourceBatch{deps: d, places: make(map[state.Ref]problem.Pos, len(messages))}
	var problems problem.List
	for _, m := range messages {
		pos := problem.Pos{File: m.GetFile(), Line: int(m.GetLine())}
		r, err := d.prepareResource(m)
		if first, repeated := batch.places[r.Ref]; err == nil && repeated {
			err = problem.BadRequest("%s is given twice%s", r.Ref, alsoAt(first))
		}
		if problem.ClassOf(err) == problem.Invalid {
			problems = append(problems, placed(problem.Of(err), pos)...)
			continue
		}
		if err != nil {
			return nil, placedError(err, pos)
		}
		r.pos, batch.places[r.Ref] = pos, pos
		batch.resources = append(batch.resources, r)
	}
	slices.SortStableFunc(batch.resources, func(a, b preparedResource) int { return cmp.Compare(rankOf(a.Kind), rankOf(b.Kind)) })
	return batch, problems.Err(reasonBadResources)
}

func alsoAt(pos problem.Pos) string {
	if pos == (problem.Pos{}) {
		return ""
	}
	return "; the first is at " + pos.String()
}

func rankOf(kind state.Kind) int {
	return slices.IndexFunc(resourceKinds, func(k resourceKind) bool { return k.kind == kind })
}

// put stores every resource on tx, and returns what that did to each, and warnings.
func (b *resourceBatch) put(tx *state.Tx) ([]state.Outcome, problem.List, error) {
	outcomes := make([]state.Outcome, len(b.resources))
	var warnings problem.List
	for i, r := range b.resources {
		outcome, more, err := r.put(tx)
		if err != nil {
			return nil, nil, placedError(err, r.pos)
		}
		outcomes[i] = outcome
		warnings = append(warnings, placed(slices.Concat(r.warnings, more), r.pos)...)
	}
	more, err := tx.CheckConfig(b.renders, b.limits)
	return outcomes, append(warnings, more...), err
}

// placed gives pos to the problems that have no place of their own.
func placed(problems problem.List, pos problem.Pos) problem.List {
	problems = slices.Clone(problems)
	for i := range problems {
		if problems[i].Pos == (problem.Pos{}) {
			problems[i].Pos = pos
		}
	}
	return problems
}

func placedError(err error, pos problem.Pos) error {
	refusal, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	return &problem.Error{Class: refusal.Class, Reason: refusal.Reason, Details: refusal.Details, Problems: placed(problem.Of(err), pos)}
}
