package api

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value/json"
)

// The names that problems give to documents that came without one.
const (
	inlineTemplateName = "template.yaml"
	inlineInputsName   = "inputs.yaml"
)

// templateMessage is any message that carries a template with its inputs.
type templateMessage interface {
	GetTemplate() string
	GetFiles() []*berthv1.File
	GetEntry() string
	GetCsar() []byte
	GetImportPaths() []string
	GetInputs() *structpb.Struct
	GetInputsFile() *berthv1.File
	GetInputTexts() map[string]string
}

// deploymentMessage is a Deployment or a PutDeploymentRequest.
type deploymentMessage interface {
	templateMessage
	GetId() string
}

func (d *deps) deploymentItem(m deploymentMessage) (resource.Item, error) {
	if m.GetId() == "" {
		return resource.Item{}, problem.BadRequest("a deployment needs an id")
	}
	if err := resource.CheckName("a deployment", m.GetId()); err != nil {
		return resource.Item{}, err
	}
	source, err := deploymentSourceFromProto(m)
	if err != nil {
		return resource.Item{}, err
	}
	if whole, ok := m.(*berthv1.Deployment); ok {
		source.Removed = whole.GetRemovedNodes()
	}
	return deployment.Item(m.GetId(), source, d.Limits)
}

func deploymentSourceFromProto(m templateMessage) (*deployment.Source, error) {
	source := &deployment.Source{Entry: m.GetEntry(), ImportPaths: m.GetImportPaths(), InputTexts: m.GetInputTexts()}
	switch hasTemplate, hasArchive := m.GetTemplate() != "", len(m.GetCsar()) > 0; {
	case hasTemplate && (hasArchive || m.GetEntry() != ""):
		return nil, problem.BadRequest("template cannot be given together with entry or csar")
	case hasTemplate:
		source.Entry, source.Files = inlineTemplateName, []tosca.File{{Name: inlineTemplateName, Data: m.GetTemplate()}}
	case hasArchive:
		source.Archive = m.GetCsar()
	case len(m.GetFiles()) == 0:
		return nil, problem.BadRequest("a deployment needs a template, files with an entry, or a csar")
	}
	named := map[string]bool{inlineTemplateName: m.GetTemplate() != ""}
	for _, file := range m.GetFiles() {
		switch name := file.GetName(); {
		case name == "":
			return nil, problem.BadRequest("each of files needs a name")
		case named[name]:
			return nil, problem.BadRequest("two files are named %q", name)
		}
		named[file.GetName()] = true
		source.Files = append(source.Files, tosca.File{Name: file.GetName(), Data: fileString(file)})
	}
	if file := m.GetInputsFile(); file != nil {
		source.InputsFile = tosca.File{Name: cmp.Or(file.GetName(), inlineInputsName), Data: fileString(file)}
	}
	inputs, err := structFromProto("inputs", m.GetInputs())
	if err == nil && inputs.Len() > 0 {
		source.InputsJSON, err = json.Write(inputs)
	}
	return source, err
}

func deploymentToProto(id string, summary *stored.DeploymentSummary) *berthv1.Deployment {
	return &berthv1.Deployment{
		Id: id, TemplateName: summary.GetTemplateName(), Dialect: summary.GetDialect(),
		NodeCount: summary.GetNodes(), Revision: summary.GetRevision(),
	}
}

// addDeploymentSource fills in m so that storing it again changes nothing.
func addDeploymentSource(m *berthv1.Deployment, source *deployment.Source) error {
	m.Entry, m.Csar, m.ImportPaths = source.Entry, source.Archive, source.ImportPaths
	m.InputTexts, m.RemovedNodes = source.InputTexts, source.Removed
	for _, file := range source.Files {
		m.Files = append(m.Files, fileToProto(file.Name, file.Data))
	}
	if source.InputsFile.Name != "" {
		m.InputsFile = fileToProto(source.InputsFile.Name, source.InputsFile.Data)
	}
	if len(source.InputsJSON) == 0 {
		return nil
	}
	m.Inputs = &structpb.Struct{}
	return protojson.Unmarshal(source.InputsJSON, m.Inputs)
}

// findingsToProto puts a template's problems in the order of their files and lines. A
// response holds two such lists, so each keeps to half a page and counts what is left out.
func findingsToProto(list problem.List) []*berthv1.Problem {
	sorted := slices.SortedStableFunc(slices.Values(list), func(a, b problem.Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
	out, size := problemsToProto(sorted), 0
	for i, p := range out {
		if size += proto.Size(p) + itemOverhead; size > maxPageBytes/2 {
			return append(out[:i], problemsToProto(problem.List{problem.At(problem.Pos{}, "and %d more", len(out)-i)})...)
		}
	}
	return out
}
