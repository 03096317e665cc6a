package tosca

import (
	"cmp"

	"github.com/berth-io/berth/server/internal/value"
)

// relationshipInterfaces is the interfaces that a requirement gives its relationship.
type relationshipInterfaces struct {
	node    *Node
	index   int // in its Requirements
	written *value.Value
}

// noteInterfaces keeps those of the requirement that is about to be added to n.
func (s *scope) noteInterfaces(n *Node, requirement *value.Value) {
	relationship := requirement.Get("relationship")
	holders := [...]*value.Value{requirement, relationship, nil}
	if template := s.relationships[textOf(cmp.Or(relationship.Get("type"), relationship))]; template != nil {
		holders[2] = template.body
	}
	for _, holder := range holders {
		if written := holder.Get("interfaces"); written != nil {
			s.interfaces = append(s.interfaces, relationshipInterfaces{n, len(n.Requirements), written})
		}
	}
}

// checkInterfaces links the functions in the interfaces that the topology uses. Those of a
// type are tried on the first node or relationship that has the type.
func (s *scope) checkInterfaces(nodes []value.Entry) {
	seen := map[*Type]bool{}
	for i, n := range s.template.Nodes {
		s.linkInterfaces(Extra{Node: n}, nodes[i].Value.Get("interfaces"))
		s.linkInherited(Extra{Node: n}, n.Type, seen)
		for j := range n.Requirements {
			r := &n.Requirements[j]
			s.linkInherited(Extra{Node: n, Requirement: r}, r.Relationship, seen)
		}
	}
	for _, own := range s.interfaces {
		s.linkInterfaces(Extra{Node: own.node, Requirement: &own.node.Requirements[own.index]}, own.written)
	}
}

func (s *scope) linkInherited(at Extra, t *Type, seen map[*Type]bool) {
	for ; t != nil && !seen[t]; t = t.Parent {
		seen[t] = true
		if d := s.declarations[t]; d != nil {
			s.scopeOf(t).lenient().linkInterfaces(at, d.body.Get("interfaces"))
		}
	}
}

// linkInterfaces finds the functions at any depth of v.
func (s *scope) linkInterfaces(at Extra, v *value.Value) {
	if v == nil || !s.spend(1, v.Place()) {
		return
	}
	if c, ok := s.callIn(v, nil); ok {
		at.Kind, at.Value = "interface input", s.call(c, nil)
		s.addExtra(at)
		return
	}
	for _, e := range namedItems(v) {
		inner := at
		if e.Key != "default" && e.Key != "value" { // those belong to the input's definition
			inner.Name = e.Key
		}
		s.linkInterfaces(inner, e.Value)
	}
}
