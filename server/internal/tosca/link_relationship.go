package tosca

import (
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// linkRelationship sets the relationship's type and values.
func (s *scope) linkRelationship(r *Requirement, body *value.Value, of *subject) {
	written := body.Get("relationship")
	name := written
	if written.Kind() == value.Map {
		s.checkKeys(written, relationshipKeys, of.part("the relationship", ""))
		name = written.Get("type")
	}
	switch template := s.relationships[textOf(name)]; {
	case template != nil:
		shared := s.linkRelationshipTemplate(template, name.Place())
		r.Relationship, r.Properties, r.Attributes = shared.Relationship, shared.Properties, shared.Attributes
		r.Template = shared.Template
	case !name.IsNull():
		r.Relationship = s.relationshipNamed(name, of)
	case r.Def != nil && r.Def.Relationship != nil:
		r.Relationship = r.Def.Relationship
		if s.declarations[r.Relationship] == nil {
			s.fail(r.Place, "%s has the relationship type %q from its definition (%s), and that type does not exist",
				of, r.Relationship.Name, r.Def.Place.Pos())
		}
		s.markUsed(r.Relationship)
	case r.Is("host"):
		r.Relationship, r.Hosts = s.template.Type(RelationshipType, "HostedOn"), true
	}
	r.Hosts = r.Hosts || r.Relationship != nil && r.Relationship.hosts
	s.assignRelationship(r, written, of)
	s.assignRelationship(r, body, of) // where Alien4Cloud puts the properties
	if properties, _ := r.Definitions(); r.Relationship != nil {
		s.checkRequired(properties, r.Properties, r.Place, of)
	}
}

func (s *scope) relationshipNamed(name *value.Value, of *subject) *Type {
	if text := textOf(name); len(s.relationships) > 0 && s.findType(RelationshipType, name) == nil {
		if hint := s.hint(text, "relationship templates", maps.Keys(s.relationships)); hint != "" {
			s.fail(name.Place(), "%s names the relationship template %q, which does not exist%s", of, text, hint)
			return unknownType(RelationshipType, text)
		}
	}
	return s.typeNamed(RelationshipType, name, of)
}

func (s *scope) assignRelationship(r *Requirement, body *value.Value, of *subject) {
	properties, attributes := r.Definitions()
	complete := r.Relationship != nil && !r.Relationship.incomplete
	r.Properties = overlaid(r.Properties, s.assign(body, propertiesKey, properties, complete, of))
	r.Attributes = overlaid(r.Attributes, s.assign(body, attributesKey, attributes, false, of))
}

func overlaid(base, over Assignments) Assignments {
	if len(over) == 0 {
		return base
	}
	kept := slices.DeleteFunc(slices.Clone(base), func(a Assignment) bool { return over.Get(a.Name) != nil })
	return sorted(append(kept, over...))
}

// relationshipTemplate is linked once, into a Requirement that has only a relationship.
type relationshipTemplate struct {
	pending
	body   *value.Value
	linked Requirement
}

func (s *scope) declareRelationships(topology *value.Value) {
	const kind = "relationship template"
	s.section(topology, "relationship_templates", topologySubject)
	for _, e := range s.withCopies(topology.Get("relationship_templates"), kind) {
		t, of := &relationshipTemplate{body: e.Value, linked: Requirement{Name: e.Key, Template: e.Key}}, &subject{kind: kind, name: e.Key}
		t.onCycle = func() { s.fail(e.Place, "%s needs its own values, in a cycle of functions", of) }
		t.link = func() *Expr {
			s.checkKeys(e.Value, relationshipKeys, of)
			if written := e.Value.Get("type"); !written.IsNull() {
				t.linked.Relationship = s.typeNamed(RelationshipType, written, of)
			} else if e.Value.Get("copy").IsNull() {
				s.fail(e.Place, "%s has no type", of)
			}
			s.assignRelationship(&t.linked, e.Value, of)
			return nil
		}
		s.relationships[e.Key] = t
	}
}

func (s *scope) linkRelationshipTemplate(t *relationshipTemplate, at value.Place) *Requirement {
	s.use(&t.pending, at)
	return &t.linked
}
