package tosca

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// typeList is the types that something is limited to. An empty one allows any.
type typeList []*Type

func (list typeList) allow(t *Type) bool {
	return len(list) == 0 || t == nil || t.incomplete || slices.ContainsFunc(list, t.DerivesFrom)
}

func (list typeList) hasKind(kind Kind) bool {
	return slices.ContainsFunc(list, func(t *Type) bool { return t.Kind == kind })
}

func (list typeList) String() string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Name
	}
	return shortened(strings.Join(names, " or "))
}

// validTypes is what a capability, relationship, group or policy may be used with.
type validTypes struct{ sources, targets, capabilities, relationships, members typeList }

// readValidTypes returns valid with the lists that body restates.
func (s *scope) readValidTypes(valid validTypes, body *value.Value, of *subject) validTypes {
	for _, e := range body.Entries() {
		switch e.Key {
		case "valid_source_types", "valid_source_node_types":
			valid.sources = s.typeList(e, of, NodeType)
		case "valid_target_node_types":
			valid.targets = s.typeList(e, of, NodeType)
		case "valid_target_types", "valid_capability_types":
			valid.capabilities = s.typeList(e, of, CapabilityType)
		case "valid_relationship_types":
			valid.relationships = s.typeList(e, of, RelationshipType)
		case "members":
			valid.members = s.typeList(e, of, NodeType)
		case "targets":
			valid.members = s.typeList(e, of, NodeType, GroupType)
		}
	}
	return valid
}

// typeList returns an empty list if a name is unknown, since that may be the type that is used.
// Libraries of 1.x types often name ones that they do not import, so only 2.0 earns a warning.
func (s *scope) typeList(e value.Entry, of *subject, kinds ...Kind) (list typeList) {
	if s.doc.dialect.is2() && !isList(e.Value) {
		s.warn(e.Place, "%s of %s must be a list, not %s", e.Key, of, e.Value.Kind())
	}
	for _, written := range e.Value.Items() {
		t := cmp.Or(s.findType(kinds[0], written), s.findType(kinds[len(kinds)-1], written))
		if t == nil && s.doc.dialect.is2() {
			s.warn(written.Place(), "%s", s.unknownType(kinds[0], written, of))
		}
		if t == nil || !s.spend(1, written.Place()) {
			return nil
		}
		list = append(list, t)
	}
	return list
}

// checkTarget warns if the node that a requirement names cannot fulfil it.
func (s *scope) checkTarget(source *Node, r *Requirement, of *subject) {
	if r.Is("attachment") && r.Target.Type.DerivesFrom(s.template.Type(NodeType, "Compute")) {
		return // Alien4Cloud attaches a volume to a Compute, which in the standard has no capability for that
	}
	want := wanted{capability: r.CapabilityType, capabilityName: r.CapabilityName}
	// Alien4Cloud matches by capability alone.
	if r.Def != nil && !s.doc.dialect.alien {
		want.node = r.Def.Node
	}
	why := r.misfit(want)
	var hint string
	if why != "" {
		hint = s.targetHint(source, r.Target, want)
	} else if !s.doc.dialect.alien {
		why = r.disallowed(source)
	}
	switch {
	case why == "":
	case r.Hosts:
		s.warn(r.Place, "node %q cannot host node %q: %s%s", r.Target.Name, source.Name, why, hint)
	default:
		s.warn(r.Place, "node %q cannot fulfil %s: %s%s", r.Target.Name, of, why, hint)
	}
}

// misfit says what the target lacks, if anything.
func (r *Requirement) misfit(want wanted) string {
	target := r.Target.Type
	switch {
	case target.incomplete:
	case want.node != nil && r.Def.Owner.Builtin && want.capabilityName == "" && want.capability == r.Def.Capability && target.DerivesFrom(want.node):
		// Some built-in definitions name a node type that lacks their capability, and mean the node type.
	case want.capabilityName != "" && target.Capabilities.Get(want.capabilityName) == nil:
		return fmt.Sprintf("it has no capability %q", want.capabilityName)
	case want.capability != nil && r.Capability == nil:
		return "it has no capability of the type " + want.capability.Name
	case want.capability != nil && !r.Capability.Type.offers(want.capability):
		return fmt.Sprintf("its capability %q is a %s, not a %s", r.Capability.Name, r.Capability.Type.Name, want.capability.Name)
	case want.node != nil && !target.DerivesFrom(want.node) && want.node.Name != "tosca.nodes.Root":
		return fmt.Sprintf("it is a %s, and the requirement's definition asks for a %s", target.Name, want.node.Name)
	}
	return ""
}

// offers reports whether a capability of the type t will do for one of the wanted type. Hosts
// offer a Container before 1.2 and a Compute since, and files of both ages are imported together.
func (t *Type) offers(wanted *Type) bool {
	if wanted.Name == "tosca.capabilities.Compute" && wanted.Parent != nil && t.DerivesFrom(wanted.Parent) {
		return wanted.Parent.Name == "tosca.capabilities.Container" || t.DerivesFrom(wanted)
	}
	return t.incomplete || t.DerivesFrom(wanted)
}

// disallowed says which list of valid types the relationship breaks, if any.
func (r *Requirement) disallowed(source *Node) string {
	var relationship, capability validTypes
	var capabilityType *Type
	if r.Relationship != nil {
		relationship = r.Relationship.valid
	}
	if c := r.Capability; c != nil {
		capability, capabilityType = c.Type.valid, c.Type
		if c.valid.sources != nil {
			capability.sources = c.valid.sources
		}
		if c.valid.relationships != nil {
			capability.relationships = c.valid.relationships
		}
	}
	switch {
	case !capability.sources.allow(source.Type):
		return fmt.Sprintf("its capability %q serves only a %s", r.Capability.Name, capability.sources)
	case !capability.relationships.allow(r.Relationship):
		return fmt.Sprintf("its capability %q takes only the relationship %s", r.Capability.Name, capability.relationships)
	case !relationship.capabilities.allow(capabilityType):
		return fmt.Sprintf("the relationship %s leads only to a capability of the type %s", r.Relationship.Name, relationship.capabilities)
	case !relationship.targets.allow(r.Target.Type):
		return fmt.Sprintf("the relationship %s leads only to a %s", r.Relationship.Name, relationship.targets)
	case !relationship.sources.allow(source.Type):
		return fmt.Sprintf("the relationship %s starts only at a %s", r.Relationship.Name, relationship.sources)
	default:
		return ""
	}
}

// targetHint suggests the only node that fits, or else the one that fits with the nearest name.
func (s *scope) targetHint(source, target *Node, want wanted) string {
	names, known := s.fitting[want]
	if !known && s.spend(len(s.template.Nodes)/stepsPerValue, source.Place) {
		for _, n := range s.template.Nodes {
			if want.fits(n.Type) {
				names = append(names, n.Name)
			}
		}
		s.fitting[want] = names
	}
	if len(names) <= 2 {
		if others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == source.Name }); len(others) == 1 {
			return fmt.Sprintf("; did you mean %q?", others[0])
		}
	}
	return s.hint(target.Name, want, slices.Values(names))
}
