package server

import (
	"context"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
	"github.com/berth-io/berth/server/internal/topology"
)

// topologyService serves berth.v1.TopologyQuery. This file has the calls on whole
// deployments; the other topology files have those on nodes, values and instances.
type topologyService struct {
	berthv1.UnimplementedTopologyQueryServer
	*deps
}

func newTopologyService(d *deps) *topologyService { return &topologyService{deps: d} }

func (s *topologyService) PutDeployment(ctx context.Context, req *berthv1.PutDeploymentRequest) (*berthv1.PutDeploymentResponse, error) {
	compiled, warnings, err := s.prepareDeployment(req)
	if err != nil {
		return nil, err
	}
	resp, err := write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.PutDeploymentResponse, error) {
		if err := tx.CheckDeploymentRevision(req.GetId(), req.IfRevision); err != nil {
			return nil, err
		}
		_, effects, err := tx.PutDeployment(req.GetId(), compiled)
		if err != nil {
			return nil, err
		}
		effects = append(effects, tx.StrandedApps(req.GetId())...)
		summary, err := tx.DeploymentSummary(req.GetId())
		return &berthv1.PutDeploymentResponse{
			Deployment: deploymentToProto(summary), Warnings: findingsToProto(effects), Revision: int64(tx.Revision()),
		}, err
	})
	if err != nil {
		return nil, err
	}
	// The template's own warnings can quote values, so they are not stored with the response.
	resp.Warnings = append(resp.Warnings, findingsToProto(warnings)...)
	return resp, nil
}

func (s *topologyService) CheckDeployment(ctx context.Context, req *berthv1.CheckDeploymentRequest) (*berthv1.CheckDeploymentResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	source, err := deploymentSourceFromProto(req)
	if err != nil {
		return nil, err
	}
	compiled, warnings, err := source.Check(s.limits)
	resp := &berthv1.CheckDeploymentResponse{
		Valid: err == nil, Problems: findingsToProto(problem.Of(err)), Warnings: findingsToProto(warnings),
		Revision: int64(snapshot.Revision()),
	}
	if err == nil {
		resp.NodeCount, resp.Dialect = int32(len(compiled.Nodes())), compiled.Template().Dialect
	}
	return resp, nil
}

func (s *topologyService) GetDeployment(ctx context.Context, req *berthv1.GetDeploymentRequest) (*berthv1.GetDeploymentResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	summary, err := snapshot.DeploymentSummary(req.GetId())
	if err != nil {
		return nil, err
	}
	resp := &berthv1.GetDeploymentResponse{Deployment: deploymentToProto(summary), Revision: int64(snapshot.Revision())}
	if req.GetIncludeSources() {
		source, err := snapshot.DeploymentSource(req.GetId())
		if err != nil {
			return nil, err
		}
		if err := addDeploymentSource(resp.Deployment, source); err != nil {
			return nil, err
		}
	}
	if req.GetIncludeOutputs() {
		view, err := snapshot.Deployment(req.GetId())
		if err != nil {
			return nil, err
		}
		for _, output := range view.Template().Outputs {
			resp.Outputs = append(resp.Outputs, &berthv1.Output{Name: output.Name, Lookup: lookupToProto(nil, view.Output(&output))})
		}
	}
	return resp, nil
}

func (s *topologyService) ListDeployments(ctx context.Context, req *berthv1.ListDeploymentsRequest) (*berthv1.ListDeploymentsResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListDeploymentsResponse{Total: int32(snapshot.DeploymentCount()), Revision: int64(snapshot.Revision())}
	for summary, err := range snapshot.Deployments(page.after) {
		if err != nil {
			return nil, err
		}
		m := deploymentToProto(summary)
		if !page.take(summary.ID, proto.Size(m)) {
			break
		}
		resp.Deployments = append(resp.Deployments, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *topologyService) DeleteDeployment(ctx context.Context, req *berthv1.DeleteDeploymentRequest) (*berthv1.DeleteDeploymentResponse, error) {
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.DeleteDeploymentResponse, error) {
		if err := tx.CheckDeploymentRevision(req.GetId(), req.IfRevision); err != nil {
			return nil, err
		}
		err := tx.DeleteDeployment(req.GetId())
		return &berthv1.DeleteDeploymentResponse{Revision: int64(tx.Revision())}, err
	})
}

// deploymentRequest is a read within one deployment.
type deploymentRequest interface {
	readRequest
	GetDeployment() string
}

func (s *topologyService) readDeployment(ctx context.Context, req deploymentRequest) (*state.Snapshot, *topology.View, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	view, err := snapshot.Deployment(req.GetDeployment())
	return snapshot, view, err
}

// nodeRequest is a read of one node.
type nodeRequest interface {
	deploymentRequest
	GetNode() string
}

// nodeAt is a node as it is at one revision.
type nodeAt struct {
	snapshot *state.Snapshot
	view     *topology.View
	node     *topology.Node
}

func (at nodeAt) revision() int64 { return int64(at.snapshot.Revision()) }

func (s *topologyService) readNode(ctx context.Context, req nodeRequest) (nodeAt, error) {
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nodeAt{}, err
	}
	node, err := view.Node(req.GetNode())
	return nodeAt{snapshot, view, node}, err
}
