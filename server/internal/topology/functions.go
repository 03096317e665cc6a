package topology

import (
	"fmt"
	"iter"

	"github.com/berth-io/berth/server/internal/tosca"
)

// function is an expression with what it gives a value to.
type function struct {
	expr       *tosca.Expr
	def        *tosca.Property // nil if undeclared
	kind       string          // "property", "attribute", "output" and so on
	capability string
	name       string
}

func assigned(a *tosca.Assignment, kind, capability string) function {
	return function{expr: a.Value, def: a.Def, kind: kind, capability: capability, name: a.Name}
}

func defaulted(def *tosca.Property, kind, capability string) function {
	return function{expr: def.Default, def: def, kind: kind, capability: capability, name: def.Name}
}

// describe names f for a message: `property "port" of capability "api" of node "web"`.
func (f function) describe(at site) string {
	text := f.kind
	if f.name != "" {
		text += fmt.Sprintf(" %q", f.name)
	}
	if at.relationship != nil {
		text += fmt.Sprintf(" of requirement %q", at.relationship.Name)
	} else if f.capability != "" {
		text += fmt.Sprintf(" of capability %q", f.capability)
	}
	if at.node != nil {
		text += fmt.Sprintf(" of node %q", at.node.Name())
	}
	return text
}

// functionLister finds the values of a node that are not literal. It reads the
// declarations of each type once, however many nodes have that type.
type functionLister map[declarer][]function

// declarer is a node type, or a relationship type as a requirement refines it.
type declarer struct {
	typ         *tosca.Type
	requirement *tosca.RequirementDef
}

// of yields what n assigns, and the defaults that it does not override.
func (l functionLister) of(n *Node) iter.Seq2[site, function] {
	return func(yield func(site, function) bool) {
		for _, f := range l.ofNode(n) {
			if !yield(site{node: n}, f) {
				return
			}
		}
		for i := range n.def.Requirements {
			r := &n.def.Requirements[i]
			if r.TargetIndex != nil && !yield(site{node: n}, targetIndex(r)) {
				return
			}
			for _, f := range l.ofRelationship(r) {
				if !yield(site{node: n, relationship: r}, f) {
					return
				}
			}
		}
	}
}

const targetIndexKind = "the target index of requirement"

func targetIndex(r *tosca.Requirement) function {
	return function{expr: r.TargetIndex, kind: targetIndexKind, name: r.Name}
}

func (l functionLister) ofNode(n *Node) []function {
	defaults, known := l[declarer{typ: n.Type()}]
	if !known {
		defaults = n.holder("").appendDefaults(nil)
		for capability := range n.Type().Capabilities.Names() {
			defaults = n.holder(capability).appendDefaults(defaults)
		}
		l[declarer{typ: n.Type()}] = defaults
	}
	functions := n.holder("").appendAssigned(nil)
	for i := range n.def.Capabilities {
		functions = n.holder(n.def.Capabilities[i].Name).appendAssigned(functions)
	}
	for _, f := range defaults {
		if !n.holder(f.capability).overrides(f) {
			functions = append(functions, f)
		}
	}
	return functions
}

func (l functionLister) ofRelationship(r *tosca.Requirement) []function {
	h, key := relationshipHolder(r), declarer{r.Relationship, r.Def}
	defaults, known := l[key]
	if !known {
		defaults = h.appendDefaults(nil)
		l[key] = defaults
	}
	functions := h.appendAssigned(nil)
	for _, f := range defaults {
		if !h.overrides(f) {
			functions = append(functions, f)
		}
	}
	return functions
}

func (h holder) of(kind string) values {
	if kind == "attribute" {
		return h.attributes
	}
	return h.properties
}

var valueKinds = [...]string{"property", "attribute"}

func (h holder) overrides(f function) bool { return h.of(f.kind).assigned.Get(f.name) != nil }

func (h holder) appendAssigned(functions []function) []function {
	for _, kind := range valueKinds {
		assignments := h.of(kind).assigned
		for i := range assignments {
			if a := &assignments[i]; a.Value.Op != tosca.Literal {
				functions = append(functions, assigned(a, kind, h.capability))
			}
		}
	}
	return functions
}

func (h holder) appendDefaults(functions []function) []function {
	for _, kind := range valueKinds {
		for def := range h.of(kind).declared.All() {
			if def.Default != nil && def.Default.Op != tosca.Literal {
				functions = append(functions, defaulted(def, kind, h.capability))
			}
		}
	}
	return functions
}
