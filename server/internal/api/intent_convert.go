package api

import (
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/intent"
	"github.com/berth-io/berth/server/internal/value/json"
)

// holdsIntent is a request with an intent in one of its forms.
type holdsIntent interface {
	GetIntent() *structpb.Value
	GetFile() *berthv1.File
}

// intentSource returns the intent of a request as a file, which for an object is JSON.
func intentSource(req holdsIntent) (file string, source []byte, err error) {
	const field = "intent"
	if (req.GetIntent() == nil) == (req.GetFile() == nil) {
		return "", nil, problem.BadRequest("give the intent as either intent or file")
	}
	if f := req.GetFile(); f != nil {
		return f.GetName(), fileContent(f), nil
	}
	if text, ok := req.GetIntent().GetKind().(*structpb.Value_StringValue); ok {
		return field, []byte(text.StringValue), nil
	}
	// An object with a file is the Intent that GetIntent returned, sent back.
	if fields := req.GetIntent().GetStructValue().GetFields(); fields["file"].GetStructValue() != nil && fields["revision"] != nil {
		var got berthv1.Intent
		if text, err := protojson.Marshal(req.GetIntent()); err == nil && protojson.Unmarshal(text, &got) == nil {
			return got.GetFile().GetName(), fileContent(got.GetFile()), nil
		}
	}
	object, err := valueFromProto(field, req.GetIntent())
	if err != nil {
		return "", nil, err
	}
	source, err = json.Write(object)
	return field, source, err
}

func (d *deps) intentItem(m *berthv1.Intent) (resource.Item, error) {
	given, warnings, err := intent.Prepare(m.GetName(), m.GetFile().GetName(), fileContent(m.GetFile()), d.Limits)
	if err != nil {
		return resource.Item{}, err
	}
	return intent.Item(given, warnings), nil
}

func intentToProto(from *intent.Intent, revision db.Revision) *berthv1.Intent {
	return &berthv1.Intent{Name: from.Name, File: fileToProto(from.File, string(from.Source)), Revision: int64(revision)}
}

func clusterGroupsToProto(groups []placement.Group) []*berthv1.ClusterGroup {
	out := make([]*berthv1.ClusterGroup, len(groups))
	for i, g := range groups {
		out[i] = &berthv1.ClusterGroup{
			GroupNumber: strconv.Itoa(g.Number), Choice: count32(g.Choice), OptionalClusters: clusterRefsToProto(g.Clusters),
		}
	}
	return out
}

func verdictToProto(v placement.Verdict) *berthv1.ClusterExplanation {
	m := &berthv1.ClusterExplanation{
		Cluster: clusterRefToProto(v.Cluster), Outcome: v.Outcome.String(), Selected: v.Outcome.Selected(), Reason: validText(v.Reason),
	}
	if v.Term != nil {
		m.Term, m.File, m.Line = v.Term.Path, v.Term.Pos.File, count32(v.Term.Pos.Line)
	}
	if v.Group > 0 {
		m.GroupNumber = strconv.Itoa(v.Group)
	}
	return m
}
