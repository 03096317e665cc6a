package tosca

import (
	"embed"
	"fmt"
	"slices"
	"sync"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// parsedBuiltins holds each built-in file from the first time that a template needs it.
var parsedBuiltins sync.Map

func builtinDocument(file string) *document {
	name := "built-in/" + file
	root, ok := parsedBuiltins.Load(file)
	if !ok {
		data, err := builtinFiles.ReadFile("builtin/" + file)
		if err == nil {
			root, _, err = parse(name, string(data), limits.Default())
		}
		if err != nil {
			panic(fmt.Sprintf("the embedded file %s is broken: %v", file, err))
		}
		parsedBuiltins.Store(file, root)
	}
	return &document{location: location{name: name}, root: root.(*value.Value), dialect: dialect{version: 13}, builtin: true}
}

// builtinDocuments returns the built-in types of a template, the files that override first.
// The entry file chooses the version for all, so that a normative name means one type.
func builtinDocuments(docs []*document) []*document {
	var files []string
	needed := false
	for _, doc := range docs {
		needed = needed || doc.seesNormative() || slices.ContainsFunc(doc.imports, func(i imported) bool { return i.doc == nil })
		if profile := doc.dialect.profile; profile != "" && !slices.Contains(files, profile) {
			files = append(files, profile)
		}
	}
	if !needed {
		return nil
	}
	if docs[0].dialect.version >= 12 {
		files = append(files, "simple-1.2.yaml")
	} else {
		files = append(files, "simple-1.0.yaml")
	}
	var builtins []*document
	for _, file := range append(files, "simple.yaml", "alien4cloud.yaml", "openstack.yaml") {
		builtins = append(builtins, builtinDocument(file))
	}
	return builtins
}

// seesNormative reports whether the file may name the normative types without a prefix.
func (d *document) seesNormative() bool {
	return !d.dialect.is2() || slices.Contains(d.imports, imported{})
}

// normativePrefixes are what a short name may have left out, the likelier first.
var normativePrefixes = [kindCount][]string{
	NodeType:         {"tosca.nodes.network.", "tosca.nodes.", "tosca.nodes.nfv.", "tosca.nodes.nfv.VDU."},
	CapabilityType:   {"tosca.capabilities.", "tosca.capabilities.network.", "tosca.capabilities.nfv."},
	RelationshipType: {"tosca.relationships.", "tosca.relationships.network.", "tosca.relationships.nfv."},
	DataType:         {"tosca.datatypes.", "tosca.datatypes.network.", "tosca.datatypes.nfv."},
	ArtifactType:     {"tosca.artifacts.", "tosca.artifacts.Implementation.", "tosca.artifacts.nfv."},
	InterfaceType:    {"tosca.interfaces.", "tosca.interfaces.node.lifecycle.", "tosca.interfaces.relationship.", "tosca.interfaces.nfv."},
	GroupType:        {"tosca.groups.", "tosca.groups.nfv."},
	PolicyType:       {"tosca.policies.", "tosca.policies.nfv."},
}

// renamed gives the other name of each type that 1.2 renamed.
var renamed = map[string]string{
	"tosca.nodes.BlockStorage":          "tosca.nodes.Storage.BlockStorage",
	"tosca.nodes.ObjectStorage":         "tosca.nodes.Storage.ObjectStorage",
	"tosca.nodes.Storage.BlockStorage":  "tosca.nodes.BlockStorage",
	"tosca.nodes.Storage.ObjectStorage": "tosca.nodes.ObjectStorage",
}
