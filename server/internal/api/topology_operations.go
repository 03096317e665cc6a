package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// contextRequest says in which instance, and perhaps which of its relationships, to evaluate.
type contextRequest interface {
	GetInstance() string
	GetRequirement() string
	GetIndex() int32
	GetTargetInstance() string
}

func (at nodeAt) context(req contextRequest) (c topology.Context, err error) {
	c.Node = at.node
	if c.Instance, err = at.instanceOrFirst(req.GetInstance()); err != nil {
		return c, err
	}
	if req.GetRequirement() == "" {
		if req.GetTargetInstance() != "" || req.GetIndex() != 0 {
			return c, problem.BadRequest("targetInstance and index need a requirement")
		}
		return c, nil
	}
	r, err := at.view.Relationship(at.node, req.GetRequirement(), int(req.GetIndex()))
	if c.Relationship = r.Requirement; err != nil || req.GetTargetInstance() == "" {
		return c, err
	}
	targets := at.view.Targets(at.node, c.Instance, r.Requirement)
	id, ok := topology.ParseID(req.GetTargetInstance())
	if c.Target = &id; !ok || !targets.Contains(id) {
		return c, problem.New(problem.Missing, problem.ReasonNotFound, "requirement %q of node %q does not lead to the instance %q, but to %.200s",
			r.Name, at.node.Name(), req.GetTargetInstance(), cmp.Or(targets.String(), "none")).With("kind", "instance").With("name", req.GetTargetInstance())
	}
	return c, nil
}

func (s *topologyService) ListOperations(ctx context.Context, req *berthv1.ListOperationsRequest) (*berthv1.ListOperationsResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	asked, err := at.context(req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListOperationsResponse{Revision: at.revision()}
	if asked.Instance != topology.FirstInstance {
		resp.Instance = asked.Instance.String()
	}
	add := func(c topology.Context, index int) {
		for _, op := range at.view.Operations(c) {
			m := at.operation(c, op)
			if m.Index = int32(index); op.Notification {
				resp.Notifications = append(resp.Notifications, m)
			} else {
				resp.Operations = append(resp.Operations, m)
			}
		}
	}
	if asked.Relationship == nil {
		add(asked, 0)
	}
	for _, r := range at.view.Relationships(at.node) {
		if c := asked; c.Relationship == r.Requirement || c.Relationship == nil && r.Target != nil {
			c.Relationship = r.Requirement
			add(c, r.Index)
		}
	}
	return resp, nil
}

func (at nodeAt) operation(c topology.Context, op topology.Operation) *berthv1.Operation {
	m := &berthv1.Operation{
		Interface: op.Interface, InterfaceType: typeName(op.InterfaceType), Name: op.Name, Description: op.Description,
		Inputs: lookupsToProto(at.node, op.Values), Source: definedAt(c.Node, op.Owner, op.Place),
	}
	if impl := op.Implementation; impl != nil {
		m.Artifact, m.TimeoutSeconds, m.OperationHost = at.artifact(c, impl.Primary), int32(impl.Timeout), impl.Host
		m.Implementation = m.Artifact.GetFile()
		for _, dependency := range impl.Dependencies {
			m.Dependencies = append(m.Dependencies, at.artifact(c, dependency))
		}
	}
	for output := range op.Outputs.All() {
		m.Outputs = append(m.Outputs, &berthv1.OperationOutput{Name: output.Name, Mapping: output.To})
	}
	if r := c.Relationship; r != nil {
		if m.Requirement = r.Name; r.Target != nil {
			m.Target, m.TargetInstances = r.Target.Name, idsToProto(at.view.Targets(at.node, c.Instance, r))
		}
	}
	return m
}

// definedAt is the source of what a type wrote, or with no owner the template.
func definedAt(node *topology.Node, owner *tosca.Type, place value.Place) *berthv1.Source {
	from := topology.Source{Origin: topology.FromTemplate, Node: node, Type: owner}
	if owner != nil {
		from.Origin = topology.FromType
	}
	m := sourceToProto(&from)
	m.File, m.Line = placeToProto(place)
	return m
}

func placeToProto(place value.Place) (file string, line int32) {
	return validText(place.Pos().File), int32(place.Pos().Line)
}

func (at nodeAt) artifact(c topology.Context, a *tosca.Artifact) *berthv1.Artifact {
	if a == nil {
		return nil
	}
	return &berthv1.Artifact{
		Name: a.Name, Type: typeName(a.Type), File: a.File, Repository: a.Repository, RepositoryUrl: a.RepositoryURL,
		Checksum: a.Checksum, ChecksumAlgorithm: a.ChecksumAlgorithm, Path: a.Path, Size: int64(a.Size), DeployPath: a.DeployPath,
		Version: a.Version, Description: a.Description, Source: definedAt(c.Node, a.Owner, a.Place),
		Properties: lookupsToProto(c.Node, at.view.Properties(c, a.Properties, a.Type)),
	}
}

func (at nodeAt) firstInstance() topology.Context {
	return topology.Context{Node: at.node, Instance: topology.FirstInstance}
}

func (s *topologyService) ListArtifacts(ctx context.Context, req *berthv1.ListArtifactsRequest) (*berthv1.ListArtifactsResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListArtifactsResponse{Revision: at.revision()}
	for a := range at.node.Template().Artifacts().All() {
		resp.Artifacts = append(resp.Artifacts, at.artifact(at.firstInstance(), a))
	}
	return resp, nil
}

func (s *topologyService) GetArtifact(ctx context.Context, req *berthv1.GetArtifactRequest) (*berthv1.GetArtifactResponse, error) {
	at, err := s.readNode(ctx, req)
	if err != nil {
		return nil, err
	}
	artifacts := at.node.Template().Artifacts()
	a := artifacts.Get(req.GetName())
	if a == nil {
		return nil, problem.NotFound("artifact", req.GetName(), artifacts.Names())
	}
	resp := &berthv1.GetArtifactResponse{Artifact: at.artifact(at.firstInstance(), a), Revision: at.revision()}
	if a.Path != "" {
		resp.Content, resp.NextPageToken, err = s.filePiece(at.snapshot, req.GetDeployment(), a.Path, req.GetPageToken())
	}
	return resp, err
}

func (s *topologyService) GetDeploymentFile(ctx context.Context, req *berthv1.GetDeploymentFileRequest) (*berthv1.GetDeploymentFileResponse, error) {
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	content, next, err := s.filePiece(snapshot, req.GetDeployment(), req.GetPath(), req.GetPageToken())
	return &berthv1.GetDeploymentFileResponse{Content: content, NextPageToken: next, Revision: int64(snapshot.Revision())}, err
}

// filePiece returns as much of a file as fits a message. A token holds an offset and the file's
// hash, so that pieces of two versions are never joined.
func (s *topologyService) filePiece(snapshot *db.Snapshot, id, path, token string) (piece []byte, next string, err error) {
	text, err := deployment.File(snapshot, id, path, s.Limits)
	if err != nil {
		return nil, "", err
	}
	content, offset := []byte(text), 0
	format := fmt.Sprintf("%.8x-%%d", sha256.Sum256(content))
	if _, err := fmt.Sscanf(token, format, &offset); token != "" && (err != nil || offset < 0 || offset > len(content)) {
		return nil, "", problem.New(problem.Invalid, reasonBadPageToken, "pageToken is not of this file, or the file has changed; start again without one")
	}
	if content = content[offset:]; len(content) > maxPageBytes {
		return content[:maxPageBytes], fmt.Sprintf(format, offset+maxPageBytes), nil
	}
	return content, "", nil
}

func (s *topologyService) Evaluate(ctx context.Context, req *berthv1.EvaluateRequest) (*berthv1.EvaluateResponse, error) {
	written, err := s.expressionFromProto(req.GetExpression())
	if err != nil {
		return nil, err
	}
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	at, c := nodeAt{snapshot: snapshot, view: view}, topology.Context{}
	if req.GetNode() != "" {
		if at.node, err = view.Node(req.GetNode()); err == nil {
			c, err = at.context(req)
		}
	} else if req.GetInstance()+req.GetRequirement()+req.GetTargetInstance() != "" {
		err = problem.BadRequest("instance, requirement and targetInstance need a node")
	}
	if err != nil {
		return nil, err
	}
	found, warnings, err := view.Evaluate(c, written, s.Limits)
	m := lookupToProto(at.node, found)
	return &berthv1.EvaluateResponse{
		Found: m.Found, Value: m.Value, Text: m.Text, Source: m.Source, Warnings: findingsToProto(warnings), Revision: at.revision(),
	}, err
}

func (s *topologyService) expressionFromProto(m *structpb.Value) (*value.Value, error) {
	written, err := valueFromProto("expression", m)
	if written.Kind() == value.String {
		var documents []*value.Value
		documents, _, err = yaml.ReadAny("expression", written.Text(), yaml.Options{Limits: s.Limits, Lenient: true})
		if written = nil; len(documents) == 1 {
			written = documents[0]
		}
	}
	if err == nil && written.IsNull() {
		err = problem.BadRequest(`expression must be one TOSCA value, such as {"get_property": ["SELF", "port"]}`)
	}
	return written, err
}
