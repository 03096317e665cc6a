package api

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

func (s *topologyService) ListInstances(ctx context.Context, req *berthv1.ListInstancesRequest) (*berthv1.ListInstancesResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	ids := at.view.Instances(at.node)
	resp := &berthv1.ListInstancesResponse{Total: int32(ids.Len()), Revision: at.revision()}
	for id := range idsAfter(ids, page.after) {
		m := at.instance(id)
		if req.GetIncludeRelationships() {
			m.Relationships = at.relationships(id)
		}
		if !page.take(m.Id, proto.Size(m)) {
			break
		}
		resp.Instances = append(resp.Instances, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *topologyService) UpdateInstance(ctx context.Context, req *berthv1.UpdateInstanceRequest) (*berthv1.UpdateInstanceResponse, error) {
	patch, err := s.attributesFromProto(req)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.UpdateInstanceResponse, error) {
		view, node, err := deployment.Node(tx.Snapshot, req.GetDeployment(), req.GetNode())
		if err != nil {
			return nil, err
		}
		id, err := view.Instance(node, req.GetInstance())
		if err != nil {
			return nil, err
		}
		if err := deployment.ReportInstance(tx, view, node, id, patch, req.IfRevision); err != nil {
			return nil, err
		}
		at := nodeAt{tx.Snapshot, view, node}
		return &berthv1.UpdateInstanceResponse{Instance: at.instance(id), Revision: at.revision()}, nil
	})
}

func (s *topologyService) attributesFromProto(req *berthv1.UpdateInstanceRequest) (*value.Value, error) {
	given, err := structFromProto("attributes", req.GetAttributes())
	if err != nil {
		return nil, err
	}
	entries := slices.Clone(given.Entries())
	for _, name := range slices.Sorted(maps.Keys(req.GetAttributeTexts())) {
		if given.Get(name) != nil {
			return nil, problem.BadRequest("attribute %q is in both attributes and attributeTexts", name)
		}
		v, err := s.readAttributeText(name, req.GetAttributeTexts()[name])
		if err != nil {
			return nil, err
		}
		entries = append(entries, value.Entry{Key: name, Value: v})
	}
	if len(entries) == 0 {
		return nil, problem.BadRequest(`attributes must name something to set, such as {"state": "started"}`)
	}
	return value.NewMap(entries), nil
}

// readAttributeText reads a list or map in brackets, a quoted string, a number, a boolean
// or null. Any other text stays as it is, whatever YAML would make of its ":" or "#".
func (s *topologyService) readAttributeText(name, text string) (*value.Value, error) {
	documents, _, err := yaml.ReadAny("attributeTexts."+name, []byte(text), yaml.Options{Limits: s.Limits})
	structured := strings.IndexAny(text, `[{"'`) == 0
	switch {
	case structured && err != nil:
		return nil, err
	case text == "null":
		return value.NewNull(), nil
	case len(documents) == 1 && (structured || documents[0].IsScalar() && documents[0].Text() == text):
		return documents[0], nil
	default:
		return value.NewString(text), nil
	}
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
