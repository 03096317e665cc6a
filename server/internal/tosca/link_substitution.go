package tosca

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

var substitutionKeys = keys("node_type substitution_filter properties attributes capabilities requirements interfaces")

func (s *scope) linkSubstitution(body *value.Value) {
	if body.IsNull() {
		return
	}
	of := &subject{kind: "the substitution mapping"}
	s.checkKeys(body, substitutionKeys, of)
	m := &Substitution{Place: body.Place()}
	if written := body.Get("node_type"); written.IsNull() {
		s.fail(body.Place(), "%s has no node_type", of)
	} else if m.NodeType = s.findType(NodeType, written); m.NodeType == nil {
		s.fail(written.Place(), "%s", s.unknownType(NodeType, written, of))
	}
	exposed := cmp.Or(m.NodeType, unknownType(NodeType, ""))
	m.Properties = s.mapValues(body, propertiesKey, exposed.Properties, of)
	m.Attributes = s.mapValues(body, attributesKey, exposed.Attributes, of)
	for _, e := range namedItems(body.Get("capabilities")) {
		if mapping, ok := s.mapCapability(e, exposed, of.part("capability", e.Key)); ok {
			m.Capabilities = append(m.Capabilities, mapping)
		}
	}
	for _, e := range namedItems(body.Get("requirements")) {
		for _, target := range mappingTargets(e.Value) {
			if node, name := s.mappedPart(target, of.part("requirement", e.Key)); node != nil {
				m.Requirements = append(m.Requirements, RequirementMapping{Name: e.Key, Place: e.Place, Node: node, Requirement: name})
			}
		}
	}
	s.template.Substitution = m
}

// mappedRequirement is a node's requirement that the substitution mapping exposes. Whoever
// uses the template fulfils it.
type mappedRequirement struct{ node, name string }

func (s *scope) declareMappedRequirements(substitution *value.Value) {
	// An ETSI descriptor also has a node of the exposed type, which stands for the whole template.
	exposed := s.findType(NodeType, substitution.Get("node_type"))
	whole := slices.IndexFunc(s.template.Nodes, func(n *Node) bool { return n.Type == exposed })
	for _, e := range namedItems(substitution.Get("requirements")) {
		if whole >= 0 {
			s.mapped[mappedRequirement{s.template.Nodes[whole].Name, e.Key}] = true
		}
		for _, target := range mappingTargets(e.Value) {
			s.mapped[mappedRequirement{textOf(child(target, "0")), textOf(child(target, "1"))}] = true
		}
	}
}

// mappingTargets returns each `[node, name]` of a requirement's mapping; 2.0 may give several.
func mappingTargets(written *value.Value) []*value.Value {
	if written = mappingOf(written); allLists(written.Items()) || isList(written) && written.Len() == 0 {
		return written.Items()
	}
	return []*value.Value{written}
}

// mappingOf unwraps the long form, {mapping: ...}.
func mappingOf(v *value.Value) *value.Value { return cmp.Or(v.Get("mapping"), v) }

// mappedPart reads `[node, name]`, or a node alone.
func (s *scope) mappedPart(written *value.Value, of *subject) (*Node, string) {
	items := itemsOf(written)
	if len(items) == 0 || !items[0].IsScalar() {
		s.fail(written.Place(), "%s must be [node, name], not %s", of, shown(written))
		return nil, ""
	}
	node := s.template.nodes[items[0].Text()]
	if node == nil {
		s.fail(items[0].Place(), "%s names the node %s, which does not exist%s", of, shown(items[0]), s.nodeHint(items[0].Text()))
	}
	return node, textOf(child(written, "1"))
}

func (s *scope) mapCapability(e value.Entry, exposed *Type, of *subject) (CapabilityMapping, bool) {
	m := CapabilityMapping{Name: e.Key, Place: e.Place}
	if written := mappingOf(e.Value); written.Kind() != value.Map {
		if m.Node, m.Capability = s.mappedPart(written, of); m.Node == nil {
			return m, false
		}
		if t := m.Node.Type; t.Capabilities.Get(m.Capability) == nil && !t.incomplete {
			s.fail(written.Place(), "%s names the capability %q, which node %q does not have%s",
				of, m.Capability, m.Node.Name, s.hint(m.Capability, "capabilities of "+t.Name, t.Capabilities.Names()))
		}
	}
	def := cmp.Or(exposed.Capabilities.Get(e.Key), &CapabilityDef{})
	m.Properties = s.assign(e.Value, propertiesKey, &def.Properties, false, of)
	m.Attributes = s.assign(e.Value, attributesKey, &def.Attributes, false, of)
	return m, true
}

func (s *scope) mapValues(body *value.Value, key valuesKey, table Table[Property], of *subject) Assignments {
	var mapped Assignments
	for _, e := range s.section(body, key.key, of) {
		def := table.Get(e.Key)
		if expr := s.mappedValue(e.Value, key, def.schema(), of.part(key.one, e.Key)); !expr.isUnset() {
			mapped = append(mapped, Assignment{Name: e.Key, Value: expr, Def: def})
		}
	}
	return sorted(mapped)
}

// mappedValue reads a mapping to an input or an output, to `[node, name]`, or to a constant.
func (s *scope) mappedValue(written *value.Value, key valuesKey, schema *Schema, of *subject) *Expr {
	if constant := written.Get("value"); constant != nil {
		return s.typed(constant, schema, *of)
	}
	written = mappingOf(written)
	items := itemsOf(written)
	if len(items) == 0 {
		return nil
	}
	name := textOf(items[0])
	switch output := s.template.Outputs.Get(name); {
	case len(items) > 1 && s.template.nodes[name] != nil && key == attributesKey:
		return s.reference(&Expr{Op: GetAttribute, Place: written.Place(), Name: "get_attribute"}, items)
	case len(items) > 1 && s.template.nodes[name] != nil:
		return s.reference(&Expr{Op: GetProperty, Place: written.Place(), Name: "get_property"}, items)
	case output != nil && (key == attributesKey || s.inputs[name] == nil):
		return output.Value
	case s.inputs[name] != nil:
		return s.input(name, written.Place())
	case isList(written) && len(items) == 1 && schema.base() != listType:
		s.fail(written.Place(), "%s is mapped to %q, which is neither an input nor an output%s", of, name, s.inputHint(name))
		return nil
	default:
		return s.typed(written, schema, *of)
	}
}
