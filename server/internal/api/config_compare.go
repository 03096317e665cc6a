package api

import (
	"context"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/config"
)

func (s *configService) CompareConfigSet(ctx context.Context, req *berthv1.CompareConfigSetRequest) (*berthv1.CompareConfigSetResponse, error) {
	if req.GetName() == "" {
		return nil, problem.BadRequest("give the name of the config set to compare with")
	}
	job, err := s.merge(ctx, &berthv1.RenderConfigRequest{
		Name: req.GetName(), Cluster: req.GetCluster(), Deployment: req.GetDeployment(), Instance: req.GetInstance(),
		App: req.GetApp(), AllowStale: req.GetAllowStale(),
	}, req.InstanceCount)
	if err != nil {
		return nil, err
	}
	wanted, err := job.merged.Render(job.scope.Resolve)
	if err != nil {
		return nil, err
	}
	given := make([]render.Source, len(req.GetFiles()))
	for i, file := range req.GetFiles() {
		given[i] = sourceFromProto(file)
	}
	all, warnings, err := config.Compare(req.GetName(), given, wanted, s.Limits)
	if err != nil {
		return nil, err
	}
	changes, omitted := fitChanges(all)
	return &berthv1.CompareConfigSetResponse{
		NeedsReload: len(all) > 0, Changes: changes, OmittedChanges: omitted, Hash: render.Hash(wanted),
		Warnings: configWarnings(job.warnings, warnings), Revision: int64(job.revision),
	}, nil
}
