package tosca

import (
	"cmp"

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
		} else if count := written.body.Get("count"); count != nil {
			r.Count = s.count(count, *of.part("the count", ""))
		}
		r.Optional = written.body.Get("optional").Bool()
		s.linkRelationship(&r, written.body, of)
		if firstOf(written.body, "interfaces", "allocation", "relationship") != nil {
			s.requirementBodies = append(s.requirementBodies, requirementBody{n, len(n.Requirements), written.body})
		}
		if want, isOpen := s.linkTarget(&r, written, of); isOpen {
			s.open = append(s.open, openRequirement{node: n, index: len(n.Requirements), want: want,
				filter: written.body.Get("node_filter"), optional: r.Optional || s.mapped[mappedRequirement{n.Name, r.Name}]})
		} else if r.Target != nil {
			s.checkTarget(n, &r, of)
		}
		n.Requirements = append(n.Requirements, r)
	}
}

// requirementBody is what a node wrote for a requirement, kept until the targets are bound.
type requirementBody struct {
	node  *Node
	index int // in its Requirements
	body  *value.Value
}

// linkAllocations reads how much of its target's capability each requirement takes.
func (s *scope) linkAllocations() {
	for _, written := range s.requirementBodies {
		r := &written.node.Requirements[written.index]
		of := (&subject{kind: "node", name: written.node.Name}).part("requirement", r.Name)
		offered := &noProperties
		if r.Capability != nil {
			offered = &r.Capability.Properties
		}
		for _, e := range s.section(written.body, "allocation", of) {
			def := offered.Get(e.Key)
			if def == nil && r.Capability != nil && !r.Capability.Type.incomplete {
				s.warn(e.Place, "%s allocates %q, which is no property of capability %q of node %q%s",
					of, e.Key, r.Capability.Name, r.Target.Name, s.hint(e.Key, offered, offered.Names()))
			}
			var schema *Schema
			if def.schema() != nil {
				schema = &Schema{Type: def.Schema.Type} // a part need not meet the constraints on the whole
			}
			if amount := s.typed(e.Value, schema, *of.part("the allocation", e.Key)); !amount.isUnset() {
				r.Allocation = append(r.Allocation, Assignment{Name: e.Key, Value: amount, Def: def})
			}
		}
		sorted(r.Allocation)
	}
}

// linkTarget sets the target, or else returns what a target would have to be.
func (s *scope) linkTarget(r *Requirement, written listedRequirement, of *subject) (want wanted, isOpen bool) {
	target := written.body.Get("node")
	if target.IsNull() {
		target = written.short()
	}
	if isList(target) && target.Len() == 2 {
		index := s.withIndexWord(words{nil, s.expr(target.Items()[1], nil)})[1]
		r.TargetIndex = s.conformed(index, integerSchema, *of.part("the target's index", ""))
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
	r.CapabilityType, r.CapabilityName = want.capability, want.capabilityName
	if r.Def != nil {
		r.CapabilityType = cmp.Or(want.capability, r.Def.Capability)
		if want.capability == nil {
			r.CapabilityName = cmp.Or(want.capabilityName, r.Def.capabilityName)
		}
	}
	if r.Target != nil && s.spend(r.Target.Type.Capabilities.Len()/stepsPerValue, r.Place) {
		r.connect(r.Target)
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
func (r *Requirement) connect(target *Node) {
	r.Target = target
	if r.Capability = target.Type.Capabilities.Get(r.CapabilityName); r.Capability == nil {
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
