package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/state"
)

func (s *plannerService) PutApp(ctx context.Context, req *berthv1.PutAppRequest) (*berthv1.PutAppResponse, error) {
	app, err := prepareApp(req)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.PutAppResponse, error) {
		if err := tx.CheckAppRevision(app.Name, req.IfRevision); err != nil {
			return nil, err
		}
		if _, err := tx.PutApp(app); err != nil {
			return nil, err
		}
		_, revision, err := tx.App(app.Name)
		return &berthv1.PutAppResponse{App: appToProto(app, revision), Revision: int64(tx.Revision())}, err
	})
}

func (s *plannerService) GetApp(ctx context.Context, req *berthv1.GetAppRequest) (*berthv1.GetAppResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	app, revision, err := snapshot.App(req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetAppResponse{App: appToProto(app, revision), Revision: int64(snapshot.Revision())}, nil
}

func (s *plannerService) DeleteApp(ctx context.Context, req *berthv1.DeleteAppRequest) (*berthv1.DeleteAppResponse, error) {
	defer s.latest.Delete(req.GetName())
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.DeleteAppResponse, error) {
		if err := tx.CheckAppRevision(req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		err := tx.DeleteApp(req.GetName())
		return &berthv1.DeleteAppResponse{Revision: int64(tx.Revision())}, err
	})
}

func (s *plannerService) ListApps(ctx context.Context, req *berthv1.ListAppsRequest) (*berthv1.ListAppsResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	records, total := snapshot.Apps(page.after)
	resp := &berthv1.ListAppsResponse{Total: count32(total), Revision: int64(snapshot.Revision())}
	for found := range records {
		// One that cannot be read is still listed, by name, so that it can be deleted.
		app, err := found.Value()
		if err != nil {
			app = &plan.App{Name: found.Name}
		}
		m := appToProto(app, found.Revision)
		if !page.take(found.Name, proto.Size(m)) {
			break
		}
		resp.Apps = append(resp.Apps, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

// appMessage is an App or a PutAppRequest.
type appMessage interface {
	GetName() string
	GetDeployment() string
	GetComponents() []*berthv1.Component
}

func prepareApp(m appMessage) (*plan.App, error) {
	if err := checkName("an app", m.GetName()); err != nil {
		return nil, err
	}
	app := &plan.App{Name: m.GetName(), Deployment: m.GetDeployment()}
	for _, c := range m.GetComponents() {
		app.Components = append(app.Components, plan.Component{
			Node: c.GetNode(), Intent: c.GetIntent(), ConfigSets: c.GetConfigSets(),
			Sharing: cmp.Or(plan.Sharing(c.GetInstances()), plan.Duplicate),
		})
	}
	return app, app.Validate()
}

func appToProto(app *plan.App, revision state.Revision) *berthv1.App {
	m := &berthv1.App{Name: app.Name, Deployment: app.Deployment, Revision: int64(revision)}
	for _, c := range app.Components {
		m.Components = append(m.Components, &berthv1.Component{
			Node: c.Node, Intent: c.Intent, Instances: string(c.Sharing), ConfigSets: c.ConfigSets,
		})
	}
	return m
}
