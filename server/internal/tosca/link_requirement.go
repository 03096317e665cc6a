package tosca

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

var (
	requirementKeys = keys(`node capability relationship type_requirement properties node_filter occurrences count
		directives optional allocation interfaces description metadata`)
	relationshipKeys = keys("type properties attributes interfaces description metadata copy")
)

func (s *scope) linkRequirements(n *Node, body *value.Value, node *subject) {
	if listed := body.Get("requirements").Len(); listed > 0 {
		n.Requirements = make([]Requirement, 0, listed)
	}
	for written := range s.requirementsIn(body, requirementKeys, node) {
		of := node.part("requirement", written.Key)
		r := Requirement{Name: written.Key, Place: written.Place, DefName: cmp.Or(textOf(written.body.Get("type_requirement")), written.Key)}
		if r.Def = n.Type.Requirements.Get(r.DefName); r.Def == nil && !n.Type.incomplete {
			s.warn(r.Place, "%s has the requirement %q, which its type does not declare%s",
				node, r.DefName, s.hint(r.DefName, "requirements of "+n.Type.Name, n.Type.Requirements.Names()))
		}
		if count := asInteger(written.body.Get("count")); count.Kind() == value.Int && count.Int() < 0 {
			s.fail(count.Place(), "the count of %s is %d, and cannot be negative", of, count.Int())
		}
		s.linkRelationship(&r, written.body, of)
		s.noteInterfaces(n, written.body)
		if want, isOpen := s.linkTarget(&r, written, of); isOpen {
			s.open = append(s.open, openRequirement{node: n, index: len(n.Requirements), want: want,
				filter: written.body.Get("node_filter"), optional: written.body.Get("optional").Bool()})
		}
		n.Requirements = append(n.Requirements, r)
	}
}

// linkTarget sets the target, or else returns what a target would have to be.
func (s *scope) linkTarget(r *Requirement, written listedRequirement, of *subject) (want wanted, isOpen bool) {
	target := written.body.Get("node")
	if target.IsNull() {
		target = written.short()
	}
	if isList(target) && target.Len() == 2 {
		r.TargetIndex = s.typed(target.Items()[1], integerSchema, *of.part("the target's index", ""))
		target = target.Items()[0]
	} else if isList(target) && target.Len() == 1 {
		target = target.Items()[0]
	}
	if target.Kind() == value.Map {
		if e := s.expr(target, nil); e.Op == Literal {
			target = e.Value
		}
	}
	if !target.IsNull() {
		if r.Target = s.template.nodes[textOf(target)]; r.Target == nil && !s.wantType(&want, target, of) {
			return want, false
		}
	}
	s.wantCapability(&want, r, written.body.Get("capability"), of)
	r.CapabilityType = want.capability
	if r.Def != nil {
		r.CapabilityType = cmp.Or(want.capability, r.Def.Capability)
	}
	if r.Target != nil && s.spend(r.Target.Type.Capabilities.Len()/stepsPerValue, r.Place) {
		r.connect(r.Target, want)
	}
	return want, r.Target == nil
}

func (s *scope) wantType(want *wanted, target *value.Value, of *subject) bool {
	if want.node = s.findType(NodeType, target); want.node == nil {
		want.capability = s.findType(CapabilityType, target)
	}
	switch name := textOf(target); {
	case want.node != nil || want.capability != nil:
		return true
	case name == "":
		s.fail(target.Place(), "%s must name a node or a node type, not %s", of, shown(target))
	default:
		s.fail(target.Place(), "%s points at %q, which is neither a node nor a type%s",
			of, name, cmp.Or(s.nodeHint(name), s.typeHint(NodeType, name)))
	}
	return false
}

// wantCapability reads `capability`, which is a capability's name or else a type's.
func (s *scope) wantCapability(want *wanted, r *Requirement, written *value.Value, of *subject) {
	if written.IsNull() {
		return
	}
	name, offering := textOf(written), want.node
	if r.Target != nil {
		offering = r.Target.Type
	}
	if offering != nil && offering.Capabilities.Get(name) != nil {
		want.capabilityName = name
		return
	}
	if want.capability = s.findType(CapabilityType, written); want.capability != nil {
		return
	}
	if r.Target == nil {
		want.capabilityName = name
	}
	if offering != nil && offering.incomplete || r.Target == nil && s.names.parts[name] {
		return
	}
	hint := s.typeHint(CapabilityType, name)
	if offering != nil {
		hint = cmp.Or(s.hint(name, "capabilities of "+offering.Name, offering.Capabilities.Names()), hint)
	}
	s.warn(written.Place(), "%s names %s, which is neither a capability of its target nor a capability type%s", of, shown(written), hint)
}

// connect sets the target, and the capability of the target that fulfils r.
func (r *Requirement) connect(target *Node, want wanted) {
	r.Target = target
	name := want.capabilityName
	if name == "" && want.capability == nil && r.Def != nil {
		name = r.Def.capabilityName
	}
	if r.Capability = target.Type.Capabilities.Get(name); r.Capability == nil {
		r.Capability = offered(target.Type, r.CapabilityType, r.DefName)
	}
	if r.Capability != nil && r.CapabilityType == nil {
		r.CapabilityType = r.Capability.Type
	}
}

// offered returns the capability of t that is of the wanted type, by preference the one
// named like the requirement. If none is of that type, the name alone decides.
func offered(t, wanted *Type, requirement string) *CapabilityDef {
	namesake := t.Capabilities.Get(requirement)
	if wanted == nil || namesake != nil && namesake.Type.DerivesFrom(wanted) {
		return namesake
	}
	for c := range t.Capabilities.All() {
		if c.Type.DerivesFrom(wanted) {
			return c
		}
	}
	return namesake
}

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
		t, of := &relationshipTemplate{body: e.Value}, &subject{kind: kind, name: e.Key}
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
