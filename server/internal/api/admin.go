package api

import (
	"context"

	"google.golang.org/grpc"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
)

// adminService serves berth.v1.Admin.
type adminService struct {
	berthv1.UnimplementedAdminServer
	*deps
}

func newAdminService(d *deps) Service {
	return Service{
		Register: func(r grpc.ServiceRegistrar) { berthv1.RegisterAdminServer(r, &adminService{deps: d}) },
		Routes:   berthv1.RegisterAdminHandler,
		Access: Rules{
			berthv1.Admin_Apply_FullMethodName:        access.Writers,
			berthv1.Admin_Backup_FullMethodName:       access.AdminReaders,
			berthv1.Admin_Restore_FullMethodName:      access.AdminWriters,
			berthv1.Admin_ConfirmStore_FullMethodName: access.AdminWriters,
		},
	}
}

func (s *adminService) Apply(ctx context.Context, req *berthv1.ApplyRequest) (*berthv1.ApplyResponse, error) {
	if req.GetPrune() && req.GetSet() == "" {
		return nil, problem.BadRequest("prune needs a set, since it deletes what an earlier apply of that set stored")
	}
	note, err := noteOf(req)
	if err != nil {
		return nil, err
	}
	batch, err := s.prepareResources(req.GetResources())
	if err != nil {
		return nil, err
	}
	return writeOrPreview(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.ApplyResponse, error) {
		tx.Note = note
		changes, warnings, err := batch.Apply(tx, resource.ApplyOptions{
			Caller: access.CallerOf(ctx), Set: req.GetSet(), Prune: req.GetPrune(), Origin: req.GetOrigin(), Force: req.GetForce(),
		})
		resp := &berthv1.ApplyResponse{Warnings: findingsToProto(warnings), Revision: int64(tx.Revision())}
		if req.GetPrune() {
			resp.RemovedTargets = removedTargetsToProto(tx)
		}
		for _, c := range changes {
			resp.Results = append(resp.Results, &berthv1.AppliedResource{Kind: c.Kind, Name: c.Name, Action: c.Outcome.String()})
		}
		return resp, err
	}, addNodeChanges)
}
