package server

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
)

// adminService serves berth.v1.Admin.
type adminService struct {
	berthv1.UnimplementedAdminServer
	*deps
}

func newAdminService(d *deps) *adminService { return &adminService{deps: d} }

func (s *adminService) Apply(ctx context.Context, req *berthv1.ApplyRequest) (*berthv1.ApplyResponse, error) {
	if req.GetPrune() && req.GetSet() == "" {
		return nil, problem.BadRequest("prune needs a set, since it deletes what an earlier apply of that set stored")
	}
	batch, err := s.prepareResources(req.GetResources())
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.ApplyResponse, error) {
		outcomes, warnings, err := batch.put(tx)
		if err != nil {
			return nil, err
		}
		var results []*berthv1.AppliedResource
		for i, r := range batch.resources {
			results = append(results, appliedToProto(r.Ref, outcomes[i]))
			if req.GetSet() != "" {
				tx.JoinSet(req.GetSet(), r.Ref)
			}
		}
		if req.GetPrune() {
			pruned, err := prune(tx, req.GetSet(), batch)
			if err != nil {
				return nil, err
			}
			results = append(results, pruned...)
		}
		for _, r := range batch.resources {
			if r.Kind == state.KindIntent {
				warnings = append(warnings, placed(tx.IntentWarnings(r.Name), r.pos)...)
			}
			if r.Kind == state.KindDeployment {
				warnings = append(warnings, placed(tx.StrandedApps(r.Name), r.pos)...)
			}
		}
		sumUpApply(tx, req.GetSet(), results)
		return &berthv1.ApplyResponse{Results: results, Warnings: findingsToProto(warnings), Revision: int64(tx.Revision())}, nil
	})
}

// prune deletes the members of set that batch lacks, users before what they use.
func prune(tx *state.Tx, set string, batch *resourceBatch) ([]*berthv1.AppliedResource, error) {
	var results []*berthv1.AppliedResource
	for _, kind := range slices.Backward(resourceKinds) {
		members, err := tx.SetMembers(set, kind.kind)
		if err != nil {
			return nil, err
		}
		for _, name := range members {
			ref := state.Ref{Kind: kind.kind, Name: name}
			if _, kept := batch.places[ref]; kept {
				continue
			}
			if err := kind.delete(tx, name); err != nil {
				return nil, err
			}
			results = append(results, appliedToProto(ref, state.Deleted))
		}
	}
	return results, nil
}

func appliedToProto(ref state.Ref, outcome state.Outcome) *berthv1.AppliedResource {
	return &berthv1.AppliedResource{Kind: string(ref.Kind), Name: ref.Name, Action: outcome.String()}
}

// sumUpApply gives an apply that changed several resources one event in place of theirs.
func sumUpApply(tx *state.Tx, set string, results []*berthv1.AppliedResource) {
	const mostNamed = 20
	var named []string
	counts, changed := map[string]int{}, 0
	for _, r := range results {
		if counts[r.GetAction()]++; r.GetAction() == state.Unchanged.String() {
			continue
		}
		if changed++; changed <= mostNamed {
			named = append(named, r.GetKind()+"/"+r.GetName())
		}
	}
	if changed < 2 {
		return
	}
	details := map[string]string{"first": strings.Join(named, ", ")}
	var words []string
	for _, outcome := range []state.Outcome{state.Created, state.Updated, state.Deleted, state.Unchanged} {
		count := counts[outcome.String()]
		details[outcome.String()] = strconv.Itoa(count)
		words = append(words, fmt.Sprintf("%d %s", count, outcome))
	}
	tx.EmitSummary(state.Event{Type: "resources.applied", Name: set, Message: "applied resources: " + strings.Join(words, ", "), Details: details})
}
