package state

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// DeploymentSource is all that a deployment is compiled from.
type DeploymentSource struct {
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

// CompiledDeployment is a source that is ready to be stored.
type CompiledDeployment struct {
	*topology.Deployment
	data []byte
}

// Compile is the slow part of storing a deployment, and needs no Tx. It returns the
// warnings even with an error.
func (source *DeploymentSource) Compile(lim limits.Limits) (*CompiledDeployment, problem.List, error) {
	compiled, warnings, err := source.Check(lim)
	if err != nil {
		return nil, warnings, err
	}
	data, err := source.encode()
	return &CompiledDeployment{Deployment: compiled, data: data}, warnings, err
}

// Check is Compile for a source that will not be stored.
func (source *DeploymentSource) Check(lim limits.Limits) (*topology.Deployment, problem.List, error) {
	bundle := tosca.Bundle{Files: source.Files, Entry: source.Entry, Archive: source.Archive, ImportPaths: source.ImportPaths}
	inputs, warnings, err := source.inputs(lim)
	if err != nil {
		return nil, warnings, err
	}
	bundle.Inputs = inputs
	compiled, more, err := topology.Load(bundle, source.Removed, lim)
	return compiled, append(warnings, more...), err
}

func (source *DeploymentSource) inputs(lim limits.Limits) (*value.Value, problem.List, error) {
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

// sourceHeader is the first field of a stored source. The fields after it are the archive,
// the inputs file, and the content of each of Files.
type sourceHeader struct {
	Files       []string          `json:"files,omitempty"`
	Entry       string            `json:"entry,omitempty"`
	ImportPaths []string          `json:"importPaths,omitempty"`
	InputsFile  string            `json:"inputsFile,omitempty"`
	InputsJSON  string            `json:"inputs,omitempty"`
	InputTexts  map[string]string `json:"inputTexts,omitempty"`
	Removed     []string          `json:"removed,omitempty"`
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

func (source *DeploymentSource) encode() ([]byte, error) {
	inputs := storedInputs(source.InputsFile)
	header := sourceHeader{
		Entry: source.Entry, ImportPaths: source.ImportPaths, InputsFile: inputs.Name,
		InputsJSON: string(source.InputsJSON), InputTexts: source.InputTexts, Removed: source.Removed,
	}
	for _, file := range source.Files {
		header.Files = append(header.Files, file.Name)
	}
	encoded, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	data := appendField(appendField(appendField(nil, encoded), source.Archive), inputs.Data)
	for _, file := range source.Files {
		data = appendField(data, file.Data)
	}
	return data, nil
}

func decodeDeploymentSource(data []byte) (*DeploymentSource, error) {
	fields := fieldReader{rest: data}
	var header sourceHeader
	if err := json.Unmarshal(fields.field(), &header); err != nil {
		return nil, damaged("a deployment's source cannot be read: %v", err)
	}
	source := &DeploymentSource{
		Entry: header.Entry, ImportPaths: header.ImportPaths, InputsJSON: []byte(header.InputsJSON),
		InputTexts: header.InputTexts, Removed: header.Removed,
	}
	if archive := fields.field(); len(archive) > 0 {
		source.Archive = archive
	}
	source.InputsFile = tosca.File{Name: header.InputsFile, Data: string(fields.field())}
	for _, name := range header.Files {
		source.Files = append(source.Files, tosca.File{Name: name, Data: string(fields.field())})
	}
	if fields.failed {
		return nil, damaged("a deployment's source is cut short")
	}
	return source, nil
}

func compileStoredDeployment(_ string, data []byte) (*topology.Deployment, error) {
	source, err := decodeDeploymentSource(data)
	if err != nil {
		return nil, err
	}
	compiled, _, err := source.Check(limits.None())
	return compiled, err
}
