package tosca

import (
	"maps"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// dialect is what a tosca_definitions_version stands for.
type dialect struct {
	version int    // 10 for 1.0, and so on to 20
	alien   bool   // written for Alien4Cloud or Yorc
	profile string // a file of built-in types beyond the normative ones
}

func (d dialect) is2() bool { return d.version == 20 }

var dialects = map[string]dialect{
	"tosca_simple_yaml_1_0":              {version: 10},
	"tosca_simple_yaml_1_1":              {version: 11},
	"tosca_simple_yaml_1_2":              {version: 12},
	"tosca_simple_yaml_1_3":              {version: 13},
	"tosca_2_0":                          {version: 20},
	"tosca_simple_yaml_1_0_0_wd03":       {version: 10, alien: true},
	"yorc_tosca_simple_yaml_1_0":         {version: 10, alien: true},
	"tosca_simple_profile_for_nfv_1_0_0": {version: 10, profile: "nfv-early.yaml"},
	"tosca_simple_profile_for_nfv_1_0":   {version: 10, profile: "nfv.yaml"},
}

func dialectNamed(name string) (dialect, bool) {
	if strings.HasPrefix(name, "alien_dsl_") {
		return dialect{version: 10, alien: true}, true
	}
	// The 1.x specifications let a version's namespace stand for its name.
	if version, ok := strings.CutPrefix(name, "http://docs.oasis-open.org/tosca/ns/simple/yaml/"); ok {
		name = "tosca_simple_yaml_" + strings.ReplaceAll(version, ".", "_")
	}
	d, ok := dialects[name]
	return d, ok
}

// document is one file, parsed.
type document struct {
	location
	root    *value.Value
	dialect dialect
	builtin bool
	imports []imported

	types []*Type
	home  *namespace         // where its names are looked up
	known map[typeName]*Type // the answers so far
}

// imported is an import that was found. doc is nil for the built-in types.
type imported struct {
	doc    *document
	prefix string
}

// parse returns the one YAML document of a file.
func parse(name, data string, lim limits.Limits) (*value.Value, problem.List, error) {
	docs, warnings, err := yaml.ReadAny(name, data, yaml.Options{Limits: lim, Lenient: true})
	switch {
	case err != nil:
		return nil, nil, err
	case len(docs) == 0:
		return nil, nil, refusal(name, "the file is empty")
	case len(docs) > 1:
		return nil, nil, problem.NewAt(problem.Invalid, ReasonInvalidTemplate, docs[1].Pos(),
			"a second YAML document starts here; a TOSCA file holds one")
	case docs[0].Kind() != value.Map:
		return nil, nil, problem.NewAt(problem.Invalid, ReasonInvalidTemplate, docs[0].Pos(),
			"a TOSCA file is a map that starts with tosca_definitions_version, but this is %s", docs[0].Kind())
	}
	return docs[0], warnings, nil
}

// readDialect reports whether the dialect is known. An imported file that names none is
// read in that of its importer.
func (d *document) readDialect(importer *document, r report) bool {
	const key = "tosca_definitions_version"
	written := d.root.Get(key)
	switch {
	case written.IsNull() && importer != nil:
		r.warn(d.root.Place(), "%s is missing; the file is read in the dialect of %s", key, importer.name)
		d.dialect = importer.dialect
		return true
	case written.IsNull():
		r.fail(d.root.Place(), "%s is missing; start the file with a line such as \"%[1]s: tosca_simple_yaml_1_3\"", key)
		return false
	}
	var known bool
	if d.dialect, known = dialectNamed(strings.TrimSpace(written.Text())); !known {
		hint := problem.DidYouMean(written.Text(), maps.Keys(dialects))
		if hint == "" {
			hint = "; Berth reads tosca_simple_yaml_1_0 to 1_3, tosca_2_0, alien_dsl_* and the NFV profiles"
		}
		r.fail(written.Place(), "the dialect %s does not exist%s", shown(written), hint)
	}
	return known
}

// topology returns the file's topology. Either key is found in files of either generation.
func (d *document) topology() *value.Value {
	return firstOf(d.root, "service_template", "topology_template")
}

// header returns template_name or the like, which early files give outside of metadata.
func header(root *value.Value, key string) string {
	if text := textOf(root.Get("metadata").Get(key)); text != "" {
		return text
	}
	return textOf(root.Get(key))
}
