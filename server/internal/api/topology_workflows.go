package api

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
)

// listWritten answers the request for a page of what a template lists. Policies may share a
// name, so the position is the key.
func listWritten[T any, M proto.Message](ctx context.Context, s *topologyService, req interface {
	listRequest
	deploymentRequest
}, list func(*tosca.Template) ([]T, error), convert func(*topology.View, T) M,
) (out recordPage[M], err error) {
	page, err := newPager(req)
	if err != nil {
		return out, err
	}
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return out, err
	}
	items, err := list(view.Template())
	first, _ := strconv.Atoi(page.after)
	for i := max(first, 0); i < len(items); i++ {
		m := convert(view, items[i])
		if !page.take(strconv.Itoa(i+1), proto.Size(m)) {
			break
		}
		out.items = append(out.items, m)
	}
	out.next, out.total, out.revision = page.nextToken(), count32(len(items)), int64(snapshot.Revision())
	return out, err
}

func (s *topologyService) ListGroups(ctx context.Context, req *berthv1.ListGroupsRequest) (*berthv1.ListGroupsResponse, error) {
	page, err := listWritten(ctx, s, req, func(t *tosca.Template) ([]*tosca.Group, error) { return t.Groups, nil }, groupToProto)
	return &berthv1.ListGroupsResponse{Groups: page.items, NextPageToken: page.next, Total: page.total, Revision: page.revision}, err
}

func (s *topologyService) ListPolicies(ctx context.Context, req *berthv1.ListPoliciesRequest) (*berthv1.ListPoliciesResponse, error) {
	page, err := listWritten(ctx, s, req, func(t *tosca.Template) ([]*tosca.Policy, error) { return t.Policies, nil }, policyToProto)
	return &berthv1.ListPoliciesResponse{Policies: page.items, NextPageToken: page.next, Total: page.total, Revision: page.revision}, err
}

func (s *topologyService) ListWorkflows(ctx context.Context, req *berthv1.ListWorkflowsRequest) (*berthv1.ListWorkflowsResponse, error) {
	page, err := listWritten(ctx, s, req, func(t *tosca.Template) ([]*tosca.Workflow, error) {
		if req.GetName() == "" {
			return t.Workflows, nil
		}
		var names []string
		for i, w := range t.Workflows {
			if names = append(names, w.Name); w.Name == req.GetName() {
				return t.Workflows[i : i+1], nil
			}
		}
		return nil, problem.NotFound("workflow", req.GetName(), slices.Values(names))
	}, workflowToProto)
	return &berthv1.ListWorkflowsResponse{Workflows: page.items, NextPageToken: page.next, Total: page.total, Revision: page.revision}, err
}

func (s *topologyService) GetOrder(ctx context.Context, req *berthv1.GetOrderRequest) (*berthv1.GetOrderResponse, error) {
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	waves, err := view.Order()
	resp := &berthv1.GetOrderResponse{Revision: int64(snapshot.Revision())}
	for _, wave := range waves {
		resp.Waves = append(resp.Waves, &berthv1.CreationWave{Nodes: topology.Names(wave)})
	}
	return resp, err
}

func metadataToProto(metadata tosca.Metadata) map[string]string {
	m := make(map[string]string, len(metadata))
	for _, entry := range metadata {
		m[entry.Key] = entry.Value
	}
	return m
}

func groupToProto(view *topology.View, g *tosca.Group) *berthv1.TopologyGroup {
	m := &berthv1.TopologyGroup{
		Name: g.Name, Type: g.Type.Name, Ancestors: ancestorNames(g.Type), Members: view.Present(g.Members), Description: g.Description,
		Metadata: metadataToProto(g.Metadata), Properties: lookupsToProto(nil, view.Properties(topology.Context{}, g.Properties, g.Type)),
	}
	m.File, m.Line = placeToProto(g.Place)
	return m
}

func policyToProto(view *topology.View, p *tosca.Policy) *berthv1.TopologyPolicy {
	g := groupToProto(view, &p.Group)
	m := &berthv1.TopologyPolicy{
		Name: g.Name, Type: g.Type, Ancestors: g.Ancestors, Targets: g.Members, Description: g.Description,
		Metadata: g.Metadata, Properties: g.Properties, File: g.File, Line: g.Line,
	}
	for _, t := range p.Triggers {
		m.Triggers = append(m.Triggers, &berthv1.PolicyTrigger{
			Name: t.Name, Event: t.Event, Description: t.Description, Condition: valueToProto(t.Condition),
			Action: activitiesToProto(view, topology.Context{}, t.Action), Definition: valueToProto(t.Definition),
		})
	}
	return m
}

func workflowToProto(view *topology.View, w *tosca.Workflow) *berthv1.Workflow {
	m := &berthv1.Workflow{
		Name: w.Name, Description: w.Description, Metadata: metadataToProto(w.Metadata), Inputs: lookupsToProto(nil, view.Inputs(w.Inputs)),
		Preconditions: valueToProto(w.Preconditions), Outputs: valueToProto(w.Outputs),
	}
	if m.File, m.Line = placeToProto(w.Place); w.Implementation != nil {
		m.Implementation = nodeAt{view: view}.artifact(topology.Context{}, w.Implementation.Primary)
	}
	for _, step := range w.Steps {
		c := nodeAt{node: view.Find(step.Target)}.firstInstance()
		if c.Node != nil && step.Relationship != "" {
			r, _ := view.Relationship(c.Node, step.Relationship, 0) // without it, SOURCE and TARGET say why they have no value
			c.Relationship = r.Requirement
		}
		converted := &berthv1.WorkflowStep{
			Name: step.Name, Target: step.Target, TargetRelationship: step.Relationship, OperationHost: step.Host,
			Filter: valueToProto(step.Filter), Activities: activitiesToProto(view, c, step.Activities), OnSuccess: step.OnSuccess, OnFailure: step.OnFailure,
		}
		converted.File, converted.Line = placeToProto(step.Place)
		m.Steps = append(m.Steps, converted)
	}
	return m
}

func activitiesToProto(view *topology.View, c topology.Context, activities []tosca.Activity) (out []*berthv1.WorkflowActivity) {
	for _, a := range activities {
		out = append(out, &berthv1.WorkflowActivity{Kind: a.Kind, Value: a.Value, Inputs: lookupsToProto(c.Node, view.Properties(c, a.Inputs, nil))})
	}
	return out
}
