package tosca

import (
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

var (
	mapSections = keys(`dsl_definitions repositories functions node_types capability_types relationship_types data_types
		artifact_types interface_types group_types policy_types inputs outputs node_templates relationship_templates groups workflows`)
	listSections   = keys("imports policies")
	repositoryKeys = keys("url description metadata")
)

// checkGrammar warns where a TOSCA 2.0 file breaks its grammar in a way that Berth can read
// all the same. The older dialects are written too loosely in practice for these to help.
func (s *scope) checkGrammar() {
	if !s.doc.dialect.is2() {
		return
	}
	root, topology := s.doc.root, s.doc.topology()
	if at := root.Find("tosca_definitions_version"); at > 0 {
		s.warn(root.Entries()[at].Place, "tosca_definitions_version must be the first key of the file")
	}
	for _, e := range slices.Concat(root.Entries(), topology.Entries()) {
		s.checkSection(e)
	}
	if topology.Kind() == value.Map && topology.Get("node_templates") == nil {
		s.warn(topology.Place(), "the service template has no node_templates")
	}
	for _, e := range root.Get("repositories").Entries() {
		if of := (&subject{kind: "repository", name: e.Key}); !e.Value.IsScalar() {
			if s.lenient().checkKeys(e.Value, repositoryKeys, of); e.Value.Get("url").IsNull() {
				s.warn(e.Place, "%s has no url", of)
			}
		}
	}
	for _, e := range topology.Get("node_templates").Entries() {
		s.checkRequirementList(e.Value, &subject{kind: "node", name: e.Key})
	}
	for kind := range kindCount {
		for _, e := range root.Get(kindNames[kind] + "_types").Entries() {
			s.checkTypeGrammar(kind, e)
		}
	}
}

// refusedIfNoMap are the sections whose shape is checked where they are read.
var refusedIfNoMap = slices.DeleteFunc(slices.Clone(mapSections), keys("dsl_definitions repositories functions groups").has)

func (s *scope) checkSection(section value.Entry) {
	wanted := value.Map
	if listSections.has(section.Key) {
		wanted = value.List
	} else if !mapSections.has(section.Key) {
		return
	}
	switch kind := section.Value.Kind(); {
	case kind == value.Null:
		s.warn(section.Place, "%s is empty; fill it in or leave it out", section.Key)
	case kind != wanted && !refusedIfNoMap.has(section.Key):
		s.warn(section.Place, "%s must be %s, not %s", section.Key, wanted, kind)
	}
	for _, e := range section.Value.Entries() {
		if e.Key == "" {
			s.warn(e.Place, "a name in %s is empty", section.Key)
		}
	}
}

func (s *scope) checkRequirementList(body *value.Value, of *subject) {
	if written := body.Get("requirements"); written.Kind() == value.Map {
		s.warn(written.Place(), "the requirements of %s must be a list, not a map", of)
	}
}

func (s *scope) checkTypeGrammar(kind Kind, e value.Entry) {
	of := &subject{kind: kind.String(), name: e.Key}
	if version := e.Value.Get("version"); version != nil && !versionGrammar.MatchString(textOf(version)) {
		s.warn(version.Place(), "the version of %s, %s, is not of the form MAJOR.MINOR[.FIX[.QUALIFIER[-BUILD]]]", of, shown(version))
	}
	if s.checkRequirementList(e.Value, of); kind != InterfaceType {
		return
	}
	s.lenient().checkKeys(e.Value, interfaceKeys, of)
	for _, input := range e.Value.Get("inputs").Entries() {
		if input.Value.Kind() != value.Map {
			s.warn(input.Place, "%s must be a definition, not %s", of.part("input", input.Key), input.Value.Kind())
		}
	}
	for _, op := range slices.Concat(e.Value.Get("operations").Entries(), e.Value.Get("notifications").Entries()) {
		if op.Value.Get("implementation") != nil || op.Value.IsScalar() {
			s.warn(op.Place, "%s has an implementation, which only a node or a relationship can give", of.part("operation", op.Key))
		}
	}
}
