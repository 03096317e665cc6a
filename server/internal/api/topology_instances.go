package api

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/topology"
)

func (s *topologyService) ListInstances(ctx context.Context, req *berthv1.ListInstancesRequest) (*berthv1.ListInstancesResponse, error) {
	at, page, err := s.readNodePage(ctx, req)
	if err != nil {
		return nil, err
	}
	ids := at.view.Instances(at.node)
	wanted := func(id topology.ID) bool {
		return req.GetState() == "" || at.view.InstanceState(at.node, id) == req.GetState()
	}
	resp := &berthv1.ListInstancesResponse{Total: int32(ids.Len()), Revision: at.revision()}
	after, counted, _ := strings.Cut(page.after, " ")
	if req.GetState() != "" {
		// The first page counts and its token carries the total, or a long list would take quadratic time.
		if _, err := fmt.Sscan(counted, &resp.Total); err != nil {
			resp.Total = countIDs(ids, wanted)
		}
		if counted = fmt.Sprint(" ", resp.Total); resp.Total == 0 {
			resp.Warnings = problemsToProto(topology.CheckState(req.GetState()))
		}
	}
	for id := range idsAfter(ids, after) {
		if !wanted(id) {
			continue
		}
		m := at.instance(id)
		if req.GetIncludeRelationships() {
			m.Relationships = at.relationships(id)
		}
		if !page.take(m.Id+counted, proto.Size(m)) {
			break
		}
		resp.Instances = append(resp.Instances, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func countIDs(ids topology.IDs, wanted func(topology.ID) bool) (count int32) {
	for id := range ids.All() {
		if wanted(id) {
			count++
		}
	}
	return count
}

func (s *topologyService) GetInstance(ctx context.Context, req *berthv1.GetInstanceRequest) (*berthv1.GetInstanceResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	id, err := at.view.Instance(at.node, req.GetInstance())
	if err != nil {
		return nil, err
	}
	resp := &berthv1.GetInstanceResponse{
		Instance: at.instance(id), Attributes: lookupsToProto(at.node, at.view.Attributes(at.node, id)), Revision: at.revision(),
	}
	resp.Instance.Relationships = at.relationships(id)
	for range mostHostsInLists {
		host, ok := at.view.HostInstance(at.node, id)
		if !ok {
			break
		}
		at.node, id = at.node.Host(), host
		resp.Hosts = append(resp.Hosts, &berthv1.HostInstance{Node: at.node.Name(), Instance: at.instance(id)})
	}
	return resp, nil
}

func (s *topologyService) GetRequirement(ctx context.Context, req *berthv1.GetRequirementRequest) (*berthv1.GetRequirementResponse, error) {
	at, page, err := s.readNodePage(ctx, req)
	if err != nil {
		return nil, err
	}
	r, err := at.view.Relationship(at.node, req.GetName(), int(req.GetIndex()))
	if err != nil {
		return nil, err
	}
	first, err := at.instanceOrFirst(req.GetInstance())
	if err != nil {
		return nil, err
	}
	ids := at.view.Instances(at.node)
	if at.view.Target(r.Requirement) == nil {
		ids = nil
	} else if req.GetInstance() != "" {
		ids = topology.Span(first, 1)
	}
	resp := &berthv1.GetRequirementResponse{
		Requirement: requirementToProto(at.view, r), Properties: lookupsToProto(at.node, at.view.RelationshipProperties(r, first)),
		Allocation: lookupsToProto(at.node, at.view.Allocation(r, first)), Total: int32(ids.Len()), Revision: at.revision(),
	}
	for id := range idsAfter(ids, page.after) {
		m := &berthv1.RelationshipInstance{
			Id: id.String(), State: validText(at.view.RelationshipState(r, id)), Attributes: lookupsToProto(at.node, at.view.RelationshipAttributes(r, id)),
			Targets: idsToProto(at.view.Targets(at.node, id, r.Requirement)), Revision: at.relationshipRevision(r, id),
		}
		if !page.take(m.Id, proto.Size(m)) {
			break
		}
		resp.Instances = append(resp.Instances, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (at nodeAt) relationshipRevision(r topology.Relationship, id topology.ID) int64 {
	return int64(deployment.InstanceRevision(at.snapshot, at.view.ID, r.Key(), id))
}

// instanceOrFirst returns the id that text names, or with no text the node's first.
func (at nodeAt) instanceOrFirst(text string) (topology.ID, error) {
	if text != "" {
		return at.view.Instance(at.node, text)
	}
	if id, ok := at.view.Instances(at.node).At(0); ok {
		return id, nil
	}
	return topology.FirstInstance, nil
}

func (s *topologyService) ScaleNode(ctx context.Context, req *berthv1.ScaleNodeRequest) (*berthv1.ScaleNodeResponse, error) {
	resize, err := resizeFromProto(req)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.ScaleNodeResponse, error) {
		if err := deployment.Kind.CheckRevision(tx.Snapshot, req.GetDeployment(), req.IfRevision); err != nil {
			return nil, err
		}
		revision := tx.Revision()
		scaled, err := deployment.ScaleNode(tx, req.GetDeployment(), req.GetNode(), resize, s.Limits)
		if err != nil {
			return nil, err
		}
		if !req.GetDryRun() {
			revision = tx.Revision()
		}
		return &berthv1.ScaleNodeResponse{
			Nodes: topology.Names(scaled.Stack), Added: idsToProto(scaled.Added), Removed: idsToProto(scaled.Removed),
			Count: int32(scaled.Count), Revision: int64(revision),
		}, nil
	})
}

func resizeFromProto(req *berthv1.ScaleNodeRequest) (topology.Resize, error) {
	var given []topology.Resize
	if req.Delta != nil {
		given = append(given, topology.By(req.GetDelta()))
	}
	if req.Count != nil {
		given = append(given, topology.To(req.GetCount()))
	}
	if len(req.GetRemove()) > 0 {
		given = append(given, topology.Remove(req.GetRemove()))
	}
	if len(given) != 1 {
		return nil, problem.BadRequest("give exactly one of delta, count and remove")
	}
	return given[0], nil
}

func (at nodeAt) instance(id topology.ID) *berthv1.Instance {
	m := &berthv1.Instance{
		Id: id.String(), State: validText(at.view.InstanceState(at.node, id)),
		Revision: int64(deployment.InstanceRevision(at.snapshot, at.view.ID, at.node.Name(), id)),
	}
	if host, ok := at.view.HostInstance(at.node, id); ok {
		m.Host = host.String()
	}
	return m
}

func (at nodeAt) relationships(id topology.ID) []*berthv1.Relationship {
	var out []*berthv1.Relationship
	requirements := at.node.Template().Requirements
	for i := range requirements {
		r := &requirements[i]
		if target := at.view.Target(r); target != nil {
			out = append(out, &berthv1.Relationship{
				Requirement: r.Name, Target: target.Name(), Instances: idsToProto(at.view.Targets(at.node, id, r)),
			})
		}
	}
	return out
}

// idsAfter yields the ids that follow a page's last key.
func idsAfter(ids topology.IDs, after string) iter.Seq[topology.ID] {
	if last, ok := topology.ParseID(after); ok {
		return ids.From(last + 1)
	}
	return ids.All()
}

func idsToProto(ids topology.IDs) []*berthv1.IdRange {
	out := make([]*berthv1.IdRange, len(ids))
	for i, r := range ids {
		out[i] = &berthv1.IdRange{First: r.First.String(), Last: r.Last.String()}
	}
	return out
}
