package server

import (
	"context"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
)

// configService serves berth.v1.ConfigRender. This file has what is stored,
// config_render.go the rendering, and config_published.go the life cycle.
type configService struct {
	berthv1.UnimplementedConfigRenderServer
	*deps
}

func newConfigService(d *deps) *configService { return &configService{deps: d} }

func (s *configService) PutConfigSet(ctx context.Context, req *berthv1.PutConfigSetRequest) (*berthv1.PutConfigSetResponse, error) {
	set, warnings, err := prepareConfigSet(&berthv1.ConfigSet{
		Name: req.GetName(), Files: req.GetFiles(), Overrides: req.GetOverrides(),
	}, s.renders, s.limits)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.PutConfigSetResponse, error) {
		if err := tx.CheckConfigSetRevision(set.Name, req.IfRevision); err != nil {
			return nil, err
		}
		if _, err := tx.PutConfigSet(set); err != nil {
			return nil, err
		}
		all, err := s.checkPut(tx, warnings)
		return &berthv1.PutConfigSetResponse{Warnings: all, Revision: int64(tx.Revision())}, err
	})
}

func (s *configService) PutOverrides(ctx context.Context, req *berthv1.PutOverridesRequest) (*berthv1.PutOverridesResponse, error) {
	overrides, warnings, err := prepareOverrides(&berthv1.Overrides{
		Name: req.GetName(), Documents: req.GetDocuments(), Manifest: req.GetManifest(),
		Selector: req.GetSelector(), OnError: req.GetOnError(),
	}, s.renders, s.limits)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.PutOverridesResponse, error) {
		if err := tx.CheckOverridesRevision(overrides.Name, req.IfRevision); err != nil {
			return nil, err
		}
		if _, err := tx.PutOverrides(overrides); err != nil {
			return nil, err
		}
		all, err := s.checkPut(tx, warnings)
		return &berthv1.PutOverridesResponse{Warnings: all, Revision: int64(tx.Revision())}, err
	})
}

// checkPut ends a put, and adds its warnings to those that were known before.
func (s *configService) checkPut(tx *state.Tx, known problem.List) ([]*berthv1.Problem, error) {
	found, err := tx.CheckConfig(s.renders, s.limits)
	return configWarnings(known, found), err
}

func (s *configService) GetConfigSet(ctx context.Context, req *berthv1.GetConfigSetRequest) (*berthv1.GetConfigSetResponse, error) {
	snap, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	set, revision, err := snap.ConfigSet(req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetConfigSetResponse{ConfigSet: configSetToProto(set, revision, withContent), Revision: int64(snap.Revision())}, nil
}

func (s *configService) GetOverrides(ctx context.Context, req *berthv1.GetOverridesRequest) (*berthv1.GetOverridesResponse, error) {
	snap, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	overrides, revision, err := snap.Overrides(req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetOverridesResponse{Overrides: overridesToProto(overrides, revision, withContent), Revision: int64(snap.Revision())}, nil
}

func (s *configService) DeleteConfigSet(ctx context.Context, req *berthv1.DeleteConfigSetRequest) (*berthv1.DeleteConfigSetResponse, error) {
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.DeleteConfigSetResponse, error) {
		if err := tx.CheckConfigSetRevision(req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		err := tx.DeleteConfigSet(req.GetName())
		return &berthv1.DeleteConfigSetResponse{Revision: int64(tx.Revision())}, err
	})
}

func (s *configService) DeleteOverrides(ctx context.Context, req *berthv1.DeleteOverridesRequest) (*berthv1.DeleteOverridesResponse, error) {
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.DeleteOverridesResponse, error) {
		if err := tx.CheckOverridesRevision(req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		err := tx.DeleteOverrides(req.GetName())
		return &berthv1.DeleteOverridesResponse{Revision: int64(tx.Revision())}, err
	})
}

func (s *configService) ListConfigSets(ctx context.Context, req *berthv1.ListConfigSetsRequest) (*berthv1.ListConfigSetsResponse, error) {
	page, snap, err := s.startList(ctx, req)
	if err != nil {
		return nil, err
	}
	records, total := snap.ConfigSets(page.after)
	resp := &berthv1.ListConfigSetsResponse{Total: int32(total), Revision: int64(snap.Revision())}
	for found := range records {
		// One that cannot be read is listed by name, so that it can be found and replaced.
		item := &berthv1.ConfigSet{Name: found.Name, Revision: int64(found.Revision)}
		if set, err := found.Value(); err == nil {
			item = configSetToProto(set, found.Revision, withoutContent)
		}
		if !page.take(found.Name, proto.Size(item)) {
			break
		}
		resp.ConfigSets = append(resp.ConfigSets, item)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *configService) ListOverrides(ctx context.Context, req *berthv1.ListOverridesRequest) (*berthv1.ListOverridesResponse, error) {
	page, snap, err := s.startList(ctx, req)
	if err != nil {
		return nil, err
	}
	records, total := snap.OverrideSets(page.after)
	resp := &berthv1.ListOverridesResponse{Total: int32(total), Revision: int64(snap.Revision())}
	for found := range records {
		item := &berthv1.Overrides{Name: found.Name, Revision: int64(found.Revision)}
		if overrides, err := found.Value(); err == nil {
			item = overridesToProto(overrides, found.Revision, withoutContent)
		}
		if !page.take(found.Name, proto.Size(item)) {
			break
		}
		resp.Overrides = append(resp.Overrides, item)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

type configListRequest interface {
	listRequest
	readRequest
}

func (s *configService) startList(ctx context.Context, req configListRequest) (*pager, *state.Snapshot, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, nil, err
	}
	snap, err := s.snapshot(ctx, req)
	return page, snap, err
}
