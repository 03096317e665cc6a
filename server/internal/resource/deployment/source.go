package deployment

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// Source is all that a deployment is compiled from.
type Source struct {
	Files       []tosca.File
	Entry       string
	Archive     []byte
	ImportPaths []string // folders among Files
	// Each of these overrides the inputs of the one before.
	InputsFile tosca.File
	InputsJSON []byte
	InputTexts map[string]string
	// Removed are the nodes that were deleted after loading.
	Removed []string
}

// Compiled is a source that is ready to be stored.
type Compiled struct {
	*topology.Deployment
	record *stored.DeploymentSource
}

// Compile is the slow part of storing a deployment, and needs no Tx. It returns the
// warnings even with an error.
func (source *Source) Compile(lim limits.Limits) (*Compiled, problem.List, error) {
	compiled, warnings, err := source.Check(lim)
	if err != nil {
		return nil, warnings, err
	}
	return &Compiled{Deployment: compiled, record: source.toStored()}, warnings, nil
}

// Check is Compile for a source that will not be stored.
func (source *Source) Check(lim limits.Limits) (*topology.Deployment, problem.List, error) {
	bundle := source.bundle()
	inputs, warnings, err := source.inputs(lim)
	if err != nil {
		return nil, warnings, err
	}
	bundle.Inputs = inputs
	compiled, more, err := topology.Load(bundle, source.Removed, lim)
	return compiled, append(warnings, more...), err
}

func (source *Source) bundle() tosca.Bundle {
	return tosca.Bundle{Files: source.Files, Entry: source.Entry, Archive: source.Archive, ImportPaths: source.ImportPaths}
}

func (source *Source) inputs(lim limits.Limits) (*value.Value, problem.List, error) {
	var (
		inputs   value.MapBuilder
		warnings problem.List
	)
	files := []tosca.File{source.InputsFile}
	if len(source.InputsJSON) > 0 {
		files = append(files, tosca.File{Name: "inputs", Data: string(source.InputsJSON)})
	}
	for _, file := range files {
		if file.Name == "" {
			continue
		}
		documents, more, err := yaml.ReadAny(file.Name, file.Data, yaml.Options{Limits: lim})
		if warnings = append(warnings, more...); err != nil {
			return nil, warnings, err
		}
		if len(documents) == 0 {
			warnings.Add(problem.Pos{File: file.Name}, "the file is empty, and gives no inputs")
		}
		for i, document := range documents {
			if document.Kind() != value.Map && !document.IsNull() || i > 0 {
				return nil, warnings, problem.NewAt(problem.Invalid, tosca.ReasonInvalidTemplate, document.Pos(),
					"inputs must be one map, from the name of each input to its value")
			}
			for _, entry := range document.Entries() {
				inputs.Set(entry)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(source.InputTexts)) {
		inputs.Set(value.Entry{Key: name, Value: value.NewString(source.InputTexts[name])})
	}
	return value.NewMap(inputs.Entries()), warnings, nil
}

// storedInputs drops what only says where the inputs stood in a resource file, so that
// moving them does not count as a change.
func storedInputs(file tosca.File) tosca.File {
	if file.Data == "" {
		return tosca.File{}
	}
	if strings.IndexByte(file.Data, 0) < 0 { // in UTF-16, a newline has two bytes
		file.Data = strings.TrimLeft(file.Data, "\n")
	}
	if strings.EqualFold(path.Ext(file.Name), ".json") {
		return tosca.File{Name: "inputs.json", Data: file.Data}
	}
	return tosca.File{Name: "inputs.yaml", Data: file.Data}
}

func (source *Source) toStored() *stored.DeploymentSource {
	inputs := storedInputs(source.InputsFile)
	m := &stored.DeploymentSource{
		Entry: source.Entry, Archive: source.Archive, ImportPaths: source.ImportPaths,
		InputsFile: &stored.File{Name: inputs.Name, Content: inputs.Data},
		InputsJson: source.InputsJSON, InputTexts: source.InputTexts, Removed: source.Removed,
	}
	for _, file := range source.Files {
		m.Files = append(m.Files, &stored.File{Name: file.Name, Content: file.Data})
	}
	return m
}

func sourceFromStored(m *stored.DeploymentSource) *Source {
	source := &Source{
		Entry: m.GetEntry(), Archive: m.GetArchive(), ImportPaths: m.GetImportPaths(),
		InputsFile: tosca.File{Name: m.GetInputsFile().GetName(), Data: m.GetInputsFile().GetContent()},
		InputsJSON: m.GetInputsJson(), InputTexts: m.GetInputTexts(), Removed: m.GetRemoved(),
	}
	for _, file := range m.GetFiles() {
		source.Files = append(source.Files, tosca.File{Name: file.Name, Data: file.Content})
	}
	return source
}

// FromStored compiles a deployment's record.
func FromStored(_ string, m *stored.DeploymentSource) (*topology.Deployment, error) {
	compiled, _, err := sourceFromStored(m).Check(limits.None())
	return compiled, err
}
