package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

func (s *topologyService) UpdateInstance(ctx context.Context, req *berthv1.UpdateInstanceRequest) (*berthv1.UpdateInstanceResponse, error) {
	report := deployment.Report{IfRevision: req.IfRevision}
	return reportOne(ctx, s, req, report, func(at nodeAt, done deployment.Reported) *berthv1.UpdateInstanceResponse {
		return &berthv1.UpdateInstanceResponse{Instance: at.instance(done.Instance), Warnings: findingsToProto(done.Warnings), Revision: at.revision()}
	})
}

func (s *topologyService) UpdateRelationship(ctx context.Context, req *berthv1.UpdateRelationshipRequest) (*berthv1.UpdateRelationshipResponse, error) {
	if req.GetName() == "" {
		return nil, problem.BadRequest("name must say which requirement the report is about")
	}
	report := deployment.Report{Requirement: req.GetName(), Index: int(req.GetIndex()), IfRevision: req.IfRevision}
	return reportOne(ctx, s, req, report, func(at nodeAt, done deployment.Reported) *berthv1.UpdateRelationshipResponse {
		return &berthv1.UpdateRelationshipResponse{
			State: validText(at.view.RelationshipState(done.Relationship, done.Instance)), Revision: at.revision(),
			RelationshipRevision: at.relationshipRevision(done.Relationship, done.Instance),
		}
	})
}

// reportMessage is any message that carries attributes for an instance.
type reportMessage interface {
	GetNode() string
	GetInstance() string
	GetAttributes() *structpb.Struct
	GetAttributeTexts() map[string]string
}

type reportRequest interface {
	writeRequest
	reportMessage
	GetDeployment() string
}

// reportOne completes report from req, and stores it.
func reportOne[R proto.Message](ctx context.Context, s *topologyService, req reportRequest, report deployment.Report, respond func(nodeAt, deployment.Reported) R) (none R, err error) {
	report.Node, report.Instance = req.GetNode(), req.GetInstance()
	if report.Attributes, err = s.attributesFromProto(req); err != nil {
		return none, err
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (R, error) {
		view, err := deployment.Get(tx.Snapshot, req.GetDeployment())
		if err != nil {
			return none, err
		}
		done, err := deployment.ReportOne(tx, view, report)
		if err != nil {
			return none, err
		}
		return respond(nodeAt{tx.Snapshot, view, done.Node}, done), nil
	})
}

func (s *topologyService) BatchUpdateInstances(ctx context.Context, req *berthv1.BatchUpdateInstancesRequest) (*berthv1.BatchUpdateInstancesResponse, error) {
	if len(req.GetUpdates()) == 0 {
		return nil, problem.BadRequest("updates must hold at least one report")
	}
	reports := make([]deployment.Report, len(req.GetUpdates()))
	for i, m := range req.GetUpdates() {
		attributes, err := s.attributesFromProto(m)
		if err != nil {
			return nil, deployment.InUpdate(i, err)
		}
		reports[i] = deployment.Report{
			Node: m.GetNode(), Instance: m.GetInstance(), Requirement: m.GetRequirement(), Index: int(m.GetIndex()),
			Attributes: attributes, IfRevision: m.IfRevision,
		}
	}
	return write(ctx, s.deps, req, func(tx *db.Tx) (*berthv1.BatchUpdateInstancesResponse, error) {
		changed, warnings, err := deployment.ReportAll(tx, req.GetDeployment(), reports)
		return &berthv1.BatchUpdateInstancesResponse{Changed: int32(changed), Warnings: findingsToProto(warnings), Revision: int64(tx.Revision())}, err
	})
}

func (s *topologyService) attributesFromProto(req reportMessage) (*value.Value, error) {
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
