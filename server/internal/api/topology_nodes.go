package api

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/fvbommel/sortorder"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
)

// With every host of every node, the list of one long chain would be quadratic in size.
const mostHostsInLists = 100

func (s *topologyService) ListNodes(ctx context.Context, req *berthv1.ListNodesRequest) (*berthv1.ListNodesResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	nodes := view.List()
	if req.GetDerivedFrom() != "" {
		ancestor, err := view.Type(req.GetDerivedFrom(), tosca.NodeType)
		if err != nil {
			return nil, err
		}
		nodes = view.ListOfType(ancestor)
	}
	resp := &berthv1.ListNodesResponse{Total: int32(nodes.Total), Revision: int64(snapshot.Revision())}
	for node := range nodes.After(page.after) {
		m := s.briefNodeToProto(view, node)
		if !req.GetBrief() {
			addNodeDetails(m, node, mostHostsInLists)
		}
		if !page.take(node.Name(), proto.Size(m)) {
			break
		}
		resp.Nodes = append(resp.Nodes, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *topologyService) GetNode(ctx context.Context, req *berthv1.GetNodeRequest) (*berthv1.GetNodeResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	m := s.nodeToProto(at)
	return &berthv1.GetNodeResponse{
		Name: m.Name, Type: m.Type, Ancestors: m.Ancestors, Hosts: m.Hosts, Scaling: m.Scaling,
		InstanceCount: m.InstanceCount, Metadata: m.Metadata, Host: m.Host, Requirements: m.Requirements,
		Capabilities: m.Capabilities, Properties: m.Properties, Substitutable: m.Substitutable,
		File: m.File, Line: m.Line, Depth: m.Depth, Revision: at.revision(),
	}, nil
}

func (s *topologyService) ListHostedNodes(ctx context.Context, req *berthv1.ListHostedNodesRequest) (*berthv1.ListHostedNodesResponse, error) {
	at, page, err := s.readNodePage(ctx, req)
	if err != nil {
		return nil, err
	}
	hosted := at.view.ListHosted(at.node)
	resp := &berthv1.ListHostedNodesResponse{Total: int32(hosted.Total), Revision: at.revision()}
	for node := range hosted.After(page.after) {
		if !page.take(node.Name(), len(node.Name())) {
			break
		}
		resp.Nodes = append(resp.Nodes, node.Name())
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *topologyService) DeleteNode(ctx context.Context, req *berthv1.DeleteNodeRequest) (*berthv1.DeleteNodeResponse, error) {
	deletion := &deployment.NodeDeletion{Deployment: req.GetDeployment(), Node: req.GetNode(), Cascade: req.GetCascade()}
	if snapshot, err := s.db.Read(ctx, true); err == nil {
		// Only the write may refuse: this could be the retry of one that succeeded.
		_ = deletion.Prepare(snapshot)
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.DeleteNodeResponse, error) {
		if err := deployment.Kind.CheckRevision(tx.Snapshot, req.GetDeployment(), req.IfRevision); err != nil {
			return nil, err
		}
		gone, err := deployment.DeleteNode(tx, s.Catalog, deletion)
		return &berthv1.DeleteNodeResponse{Nodes: gone, Revision: int64(tx.Revision())}, err
	})
}

func (s *topologyService) nodeToProto(at nodeAt) *berthv1.Node {
	m := s.briefNodeToProto(at.view, at.node)
	addNodeDetails(m, at.node, math.MaxInt)
	return m
}

func (s *topologyService) briefNodeToProto(view *topology.View, node *topology.Node) *berthv1.Node {
	template, scaling := node.Template(), node.Scaling()
	if scaling.Max == tosca.Unbounded {
		scaling.Max = s.Limits.Instances
	}
	pos := template.Place.Pos()
	m := &berthv1.Node{
		Name: node.Name(), Type: node.Type().Name, Depth: int32(node.Depth()),
		Scaling:       &berthv1.Scaling{Min: int32(scaling.Min), Default: int32(scaling.Default), Max: int32(scaling.Max)},
		InstanceCount: int32(view.Instances(node).Len()),
		Substitutable: template.Substitutable, File: validText(pos.File), Line: int32(pos.Line),
	}
	if governor := node.Governor(); governor.Scalable() {
		m.Scaling.GovernedBy = governor.Name()
	}
	if host := node.Host(); host != nil {
		m.Host = host.Name()
	}
	for _, r := range view.Relationships(node) {
		m.Requirements = append(m.Requirements, requirementToProto(view, r))
	}
	return m
}

func requirementToProto(view *topology.View, r topology.Relationship) *berthv1.Requirement {
	m := &berthv1.Requirement{
		Name: r.Name, Definition: r.DefName, Relationship: typeName(r.Relationship), Capability: typeName(r.CapabilityType), Hosts: r.Hosts,
		CapabilityName: r.CapabilityName, Index: int32(r.Index),
	}
	if m.CapabilityName == "" && r.Capability != nil {
		m.CapabilityName = r.Capability.Name
	}
	if target := view.Target(r.Requirement); target != nil {
		m.Target = target.Name()
	}
	return m
}

func addNodeDetails(m *berthv1.Node, node *topology.Node, mostHosts int) {
	m.Ancestors = ancestorNames(node.Type())
	m.Capabilities, m.Properties = node.CapabilityNames(), node.PropertyNames()
	for host := range node.Hosts() {
		if len(m.Hosts) == mostHosts {
			break
		}
		m.Hosts = append(m.Hosts, host.Name())
	}
	m.Metadata = metadataToProto(node.Template().Metadata)
}

func (s *topologyService) GetType(ctx context.Context, req *berthv1.GetTypeRequest) (*berthv1.GetTypeResponse, error) {
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	t, err := view.Type(req.GetType(), tosca.NodeType, tosca.CapabilityType, tosca.RelationshipType, tosca.DataType,
		tosca.ArtifactType, tosca.InterfaceType, tosca.GroupType, tosca.PolicyType)
	if err != nil {
		return nil, err
	}
	property := func(def *tosca.Property) *berthv1.Definition {
		m := &berthv1.Definition{Name: def.Name, Required: def.Required, Inherited: def.Owner != t}
		if def.Schema != nil {
			m.Type = typeName(def.Schema.Type)
		}
		if def.Default != nil && def.Default.Op == tosca.Literal {
			m.Default = new(validText(topology.Text(def.Default.Value)))
		}
		return m
	}
	pos := t.Place.Pos()
	return &berthv1.GetTypeResponse{
		Name: t.Name, Kind: strings.TrimSuffix(t.Kind.String(), " type"), Ancestors: ancestorNames(t),
		Properties: definitionsToProto(t.Properties.All(), property),
		Attributes: definitionsToProto(t.Attributes.All(), property),
		Capabilities: definitionsToProto(t.Capabilities.All(), func(def *tosca.CapabilityDef) *berthv1.Definition {
			return &berthv1.Definition{Name: def.Name, Type: def.Type.Name, Inherited: def.Owner != t}
		}),
		Requirements: definitionsToProto(t.Requirements.All(), func(def *tosca.RequirementDef) *berthv1.Definition {
			return &berthv1.Definition{Name: def.Name, Type: typeName(def.Capability), Required: def.Min > 0, Inherited: def.Owner != t}
		}),
		File: validText(pos.File), Line: int32(pos.Line), Revision: int64(snapshot.Revision()),
	}, nil
}

func definitionsToProto[T any](defs iter.Seq[*T], convert func(*T) *berthv1.Definition) []*berthv1.Definition {
	var out []*berthv1.Definition
	for def := range defs {
		out = append(out, convert(def))
	}
	slices.SortFunc(out, func(a, b *berthv1.Definition) int { return sortorder.NaturalCompare(a.Name, b.Name) })
	return out
}

func typeName(t *tosca.Type) string {
	if t == nil {
		return ""
	}
	return t.Name
}

func ancestorNames(t *tosca.Type) []string {
	var names []string
	for t = t.Parent; t != nil; t = t.Parent {
		names = append(names, t.Name)
	}
	return names
}
