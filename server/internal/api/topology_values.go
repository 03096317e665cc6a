package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
)

func (s *topologyService) GetProperty(ctx context.Context, req *berthv1.GetPropertyRequest) (*berthv1.GetPropertyResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	m, err := at.property(req)
	if err != nil {
		return nil, err
	}
	return &berthv1.GetPropertyResponse{Found: m.Found, Value: m.Value, Text: m.Text, Source: m.Source, Revision: at.revision()}, nil
}

func (s *topologyService) ListAttributes(ctx context.Context, req *berthv1.ListAttributesRequest) (*berthv1.ListAttributesResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	return &berthv1.ListAttributesResponse{Names: at.view.AttributeNames(at.node), Revision: at.revision()}, nil
}

func (s *topologyService) GetAttribute(ctx context.Context, req *berthv1.GetAttributeRequest) (*berthv1.GetAttributeResponse, error) {
	at, page, err := s.readNodePage(ctx, req)
	if err != nil {
		return nil, err
	}
	query, ids, err := at.attributeQuery(req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.GetAttributeResponse{Total: int32(ids.Len()), Revision: at.revision()}
	for id := range idsAfter(ids, page.after) {
		m := at.attribute(id, query)
		if !page.take(m.Id, proto.Size(m)) {
			break
		}
		resp.Instances = append(resp.Instances, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

// valueQuestion is what a call of its own and a question of Query have in common.
type valueQuestion interface {
	GetName() string
	GetPath() []string
	GetCapability() string
}

type propertyQuestion interface {
	valueQuestion
	GetAs() string
	GetMandatory() bool
}

type attributeQuestion interface {
	valueQuestion
	GetInstance() string
}

func queryFromProto(q valueQuestion) (topology.Query, error) {
	if q.GetName() == "" {
		return topology.Query{}, problem.BadRequest("name must say which property or attribute to look up")
	}
	return topology.Query{Capability: q.GetCapability(), Name: q.GetName(), Keys: q.GetPath()}, nil
}

func (at nodeAt) property(q propertyQuestion) (*berthv1.Lookup, error) {
	query, err := queryFromProto(q)
	if err != nil {
		return nil, err
	}
	found := at.view.Property(at.node, query)
	wasFound := found.Found()
	if found.Value, err = topology.Conversion(q.GetAs()).Convert(at.node, query, found, q.GetMandatory()); err != nil {
		return nil, err
	}
	m := lookupToProto(at.node, found)
	m.Found = wasFound // a conversion gives a value even for what is absent
	return m, nil
}

// attributeQuery returns what q asks, and of which instances.
func (at nodeAt) attributeQuery(q attributeQuestion) (topology.Query, topology.IDs, error) {
	query, err := queryFromProto(q)
	if err != nil || q.GetInstance() == "" {
		return query, at.view.Instances(at.node), err
	}
	id, err := at.view.Instance(at.node, q.GetInstance())
	return query, topology.Span(id, 1), err
}

func (at nodeAt) attribute(id topology.ID, query topology.Query) *berthv1.InstanceLookup {
	return &berthv1.InstanceLookup{Id: id.String(), Lookup: lookupToProto(at.node, at.view.Attribute(at.node, id, query))}
}

var sourceKinds = [...]string{
	topology.Nowhere: "", topology.FromTemplate: "template", topology.FromType: "type", topology.FromInstance: "instance",
	topology.FromBerth: "initial", topology.FromService: "substitution", topology.FromOptional: "optional",
}

// lookupToProto converts the answer to a question that was put to the node asked, if any.
func lookupToProto(asked *topology.Node, found topology.Lookup) *berthv1.Lookup {
	m := &berthv1.Lookup{
		Found: found.Found(), Value: valueToProto(found.Value), Text: validText(topology.Text(found.Value)), Source: sourceToProto(&found.Source),
	}
	if asked != nil {
		m.Source.Hosts = found.Source.AppendThrough(nil, asked)
	}
	return m
}

func lookupsToProto(asked *topology.Node, all []topology.NamedLookup) map[string]*berthv1.Lookup {
	byName := make(map[string]*berthv1.Lookup, len(all))
	for _, found := range all {
		byName[validText(found.Name)] = lookupToProto(asked, found.Lookup)
	}
	return byName
}

func sourceToProto(from *topology.Source) *berthv1.Source {
	pos := from.Pos()
	m := &berthv1.Source{
		Kind: sourceKinds[from.Origin], File: validText(pos.File), Line: int32(pos.Line), Type: typeName(from.Type), Deployment: from.Service,
		Reason: validText(from.Waits), Input: from.Input(), Function: from.Function(), Arguments: from.Arguments(),
	}
	if from.Node != nil {
		m.Node = from.Node.Name()
	}
	if from.Origin == topology.FromInstance || from.Origin == topology.FromBerth {
		m.Instance = from.Instance.String()
	}
	for i := range from.Reads {
		m.Reads = append(m.Reads, sourceToProto(&from.Reads[i]))
	}
	return m
}
