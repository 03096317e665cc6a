package api

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/app"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/topology"
)

// plannerService serves berth.v1.Planner.
type plannerService struct {
	berthv1.UnimplementedPlannerServer
	*deps
	latest latestPlans
}

func newPlannerService(d *deps) Service {
	return Service{
		Register: func(r grpc.ServiceRegistrar) { berthv1.RegisterPlannerServer(r, &plannerService{deps: d}) },
		Routes:   berthv1.RegisterPlannerHandler,
		Access: Rules{
			berthv1.Planner_GetApp_FullMethodName:        app.Kind.Read,
			berthv1.Planner_ListApps_FullMethodName:      app.Kind.Read,
			berthv1.Planner_PlanApp_FullMethodName:       app.Kind.Read,
			berthv1.Planner_StreamPlanApp_FullMethodName: app.Kind.Read,
			berthv1.Planner_ListPlans_FullMethodName:     app.Kind.Read,
			berthv1.Planner_PutApp_FullMethodName:        app.Kind.Write,
			berthv1.Planner_DeleteApp_FullMethodName:     app.Kind.Write,
			berthv1.Planner_CommitApp_FullMethodName:     app.Kind.Write,
			berthv1.Planner_RollbackApp_FullMethodName:   app.Kind.Write,
			berthv1.Planner_ListTargets_FullMethodName: access.OrOwnAgent(app.Kind.Read,
				func(r *berthv1.ListTargetsRequest) *string { return &r.Cluster }),
			berthv1.Planner_WatchTargets_FullMethodName: access.OrOwnAgent(app.Kind.Read,
				func(r *berthv1.WatchTargetsRequest) *string { return &r.Cluster }),
		},
	}
}

// compute plans an app, starting from its latest result.
func (s *plannerService) compute(snapshot *db.Snapshot, name string) (*plan.Result, problem.List, error) {
	in, warnings, err := app.PlanInput(snapshot, name)
	if err != nil {
		return nil, nil, err
	}
	in.MaxBytes = s.Limits.PlanBytes
	result, err := plan.Compute(in, s.latest.Get(name))
	if err != nil {
		return nil, nil, err
	}
	return result, slices.Concat(result.Warnings, warnings), nil
}

// computeStored is compute on what is really stored, which the next plan will resemble.
func (s *plannerService) computeStored(snapshot *db.Snapshot, name string) (*plan.Result, problem.List, error) {
	result, warnings, err := s.compute(snapshot, name)
	if err == nil {
		s.latest.Put(name, result, func(other string) bool { return app.Kind.Revision(snapshot, other) != 0 })
	}
	return result, warnings, err
}

func (s *plannerService) PlanApp(ctx context.Context, req *berthv1.PlanAppRequest) (*berthv1.PlanAppResponse, error) {
	batch, err := s.prepareResources(req.GetResources())
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	var result *plan.Result
	var warnings problem.List
	if req.GetAgainstStored() || len(req.GetResources())+len(req.GetDrains())+len(req.GetScales()) > 0 {
		result, warnings, err = s.whatIf(snapshot, req, batch)
	} else {
		result, warnings, err = s.computeStored(snapshot, req.GetName())
	}
	if err != nil {
		return nil, err
	}
	resp := planToProto(req.GetName(), result, req.GetIncludeFiles())
	resp.Warnings, resp.Revision = findingsToProto(warnings.Distinct()), int64(snapshot.Revision())
	return resp, nil
}

// whatIf plans on a draft that holds the request's changes.
func (s *plannerService) whatIf(snapshot *db.Snapshot, req *berthv1.PlanAppRequest, batch *resource.Batch) (*plan.Result, problem.List, error) {
	if req.GetAgainstStored() && app.Kind.Revision(snapshot, req.GetName()) != 0 {
		stored, _, err := s.computeStored(snapshot, req.GetName())
		if err != nil {
			return nil, nil, err
		}
		committed := snapshot.Draft()
		if _, err := app.CommitPlan(committed, req.GetName(), stored.Plan, nil); err != nil {
			return nil, nil, err
		}
		snapshot = committed.Snapshot
	}
	draft := snapshot.Draft()
	_, warnings, err := batch.Put(draft)
	if err == nil {
		err = s.drainAndScale(draft, req)
	}
	if err != nil {
		return nil, nil, err
	}
	result, more, err := s.compute(draft.Snapshot, req.GetName())
	return result, append(warnings, more...), err
}

func (s *plannerService) drainAndScale(draft *db.Tx, req *berthv1.PlanAppRequest) error {
	planned, _, err := app.Records.Load(draft.Snapshot, req.GetName())
	if err != nil {
		return err
	}
	for _, name := range req.GetDrains() {
		id, err := placement.ParseClusterID(name)
		if err != nil {
			return err
		}
		if _, err := cluster.SetState(draft, id, placement.Draining); err != nil {
			return err
		}
	}
	for _, scale := range req.GetScales() {
		if _, err := deployment.ScaleNode(draft, planned.Deployment, scale.GetNode(), topology.To(scale.GetCount()), s.Limits); err != nil {
			return err
		}
	}
	return nil
}

func (s *plannerService) StreamPlanApp(req *berthv1.StreamPlanAppRequest, stream grpc.ServerStreamingServer[berthv1.StreamPlanAppResponse]) error {
	whole, err := s.PlanApp(stream.Context(), req.GetRequest())
	if err != nil {
		return err
	}
	for part := range parts(whole) {
		if err := stream.Send(&berthv1.StreamPlanAppResponse{Part: part}); err != nil {
			return err
		}
	}
	return nil
}

func (s *plannerService) CommitApp(ctx context.Context, req *berthv1.CommitAppRequest) (*berthv1.CommitAppResponse, error) {
	if req.GetPlanId() == "" {
		return nil, problem.BadRequest("a commit needs the planId of the plan that was reviewed")
	}
	if err := checkMaxRemoved(req.MaxRemoved); err != nil {
		return nil, err
	}
	// Rendering here leaves the write queue only what changes meanwhile. A failure is the
	// write's to report: this may be the retry of one that succeeded.
	if snapshot, err := s.db.Read(ctx, false); err == nil {
		_, _, _ = s.computeStored(snapshot, req.GetName())
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.CommitAppResponse, error) {
		if err := app.Kind.CheckRevision(tx.Snapshot, req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		current, _, err := s.compute(tx.Snapshot, req.GetName())
		if err != nil {
			return nil, err
		}
		if current.ID != req.GetPlanId() {
			return nil, problem.New(problem.Precondition, plan.ReasonStalePlan,
				"plan %s is not the current plan of app %q, which is %s; review that one", req.GetPlanId(), req.GetName(), current.ID).
				With("planId", current.ID)
		}
		summary, err := app.CommitPlan(tx, req.GetName(), current.Plan, req.MaxRemoved)
		return &berthv1.CommitAppResponse{PlanId: current.ID, Summary: summaryToProto(summary), Revision: int64(tx.Revision())}, err
	})
}

func (s *plannerService) RollbackApp(ctx context.Context, req *berthv1.RollbackAppRequest) (*berthv1.RollbackAppResponse, error) {
	if err := checkMaxRemoved(req.MaxRemoved); err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.RollbackAppResponse, error) {
		if err := app.Kind.CheckRevision(tx.Snapshot, req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		earlier, err := app.EarlierPlan(tx.Snapshot, req.GetName(), req.GetPlanId())
		if err != nil {
			return nil, err
		}
		summary, err := app.RollBackPlan(tx, req.GetName(), earlier, req.MaxRemoved)
		return &berthv1.RollbackAppResponse{PlanId: earlier.ID, Summary: summaryToProto(summary), Revision: int64(tx.Revision())}, err
	})
}

func checkMaxRemoved(limit *int32) error {
	if limit != nil && *limit < 0 {
		return problem.BadRequest("maxRemoved cannot be negative; leave it out to allow any number")
	}
	return nil
}

func (s *plannerService) ListPlans(ctx context.Context, req *berthv1.ListPlansRequest) (*berthv1.ListPlansResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	commits, err := app.PlanCommits(snapshot, req.GetName())
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListPlansResponse{Revision: int64(snapshot.Revision())}
	for _, c := range commits {
		resp.Plans = append(resp.Plans, &berthv1.CommittedPlan{
			PlanId: c.ID, Revision: int64(c.Revision), Time: timestamppb.New(c.Time), TargetCount: count32(c.Targets),
		})
	}
	return resp, nil
}
