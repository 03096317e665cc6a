package api

import (
	"cmp"
	"context"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/app"
)

func (s *plannerService) PutApp(ctx context.Context, req *berthv1.PutAppRequest) (*berthv1.PutAppResponse, error) {
	item, err := appItem(req)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.PutAppResponse, error) {
		if _, err := s.Put(tx, item, req.IfRevision); err != nil {
			return nil, err
		}
		found, revision, err := app.Records.Load(tx.Snapshot, item.Name)
		if err != nil {
			return nil, err
		}
		return &berthv1.PutAppResponse{App: appToProto(found, revision), Revision: int64(tx.Revision())}, nil
	})
}

func (s *plannerService) GetApp(ctx context.Context, req *berthv1.GetAppRequest) (*berthv1.GetAppResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	found, revision, err := app.Records.Load(snapshot, req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetAppResponse{App: appToProto(found, revision), Revision: int64(snapshot.Revision())}, nil
}

func (s *plannerService) DeleteApp(ctx context.Context, req *berthv1.DeleteAppRequest) (*berthv1.DeleteAppResponse, error) {
	defer s.latest.Delete(req.GetName())
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.DeleteAppResponse, error) {
		err := s.Delete(tx, app.Kind, req.GetName(), req.IfRevision)
		return &berthv1.DeleteAppResponse{Revision: int64(tx.Revision())}, err
	})
}

func (s *plannerService) ListApps(ctx context.Context, req *berthv1.ListAppsRequest) (*berthv1.ListAppsResponse, error) {
	page, err := listRecords(ctx, s.deps, req, app.Records, func(found db.Record[*plan.App]) *berthv1.App {
		if compiled, err := found.Value(); err == nil {
			return appToProto(compiled, found.Revision)
		}
		return &berthv1.App{Name: found.Name, Revision: int64(found.Revision)}
	})
	return &berthv1.ListAppsResponse{Apps: page.items, NextPageToken: page.next, Total: page.total, Revision: page.revision}, err
}

// appMessage is an App or a PutAppRequest.
type appMessage interface {
	GetName() string
	GetDeployment() string
	GetComponents() []*berthv1.Component
}

func appItem(m appMessage) (resource.Item, error) {
	given := &plan.App{Name: m.GetName(), Deployment: m.GetDeployment()}
	for _, c := range m.GetComponents() {
		given.Components = append(given.Components, plan.Component{
			Node: c.GetNode(), Intent: c.GetIntent(), ConfigSets: c.GetConfigSets(),
			Sharing: cmp.Or(plan.Sharing(c.GetInstances()), plan.Duplicate),
		})
	}
	return app.Item(given)
}

func appToProto(app *plan.App, revision db.Revision) *berthv1.App {
	m := &berthv1.App{Name: app.Name, Deployment: app.Deployment, Revision: int64(revision)}
	for _, c := range app.Components {
		m.Components = append(m.Components, &berthv1.Component{
			Node: c.Node, Intent: c.Intent, Instances: string(c.Sharing), ConfigSets: c.ConfigSets,
		})
	}
	return m
}
