package tosca

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

var (
	nodeKeys = keys(`type properties requirements capabilities attributes description metadata directives
		interfaces artifacts node_filter copy count tags instance_count occurrences`)
	capabilityKeys = keys("properties attributes occurrences directives")
)

// declareNodes gives each node its name and type, and returns their bodies in the same order.
func (s *scope) declareNodes(topology *value.Value) []value.Entry {
	if entries := s.section(topology, "node_templates", topologySubject); len(entries) > s.limits.Nodes {
		s.stop(limits.Nodes.Exceeded(entries[s.limits.Nodes].Pos(), "nodes", s.limits.Nodes))
		return nil
	}
	entries := s.withCopies(topology.Get("node_templates"), "node")
	t, nodes := s.template, make([]Node, len(entries))
	t.Nodes, t.nodes = make([]*Node, len(entries)), make(map[string]*Node, len(entries))
	for i, e := range entries {
		n := &nodes[i]
		*n = Node{Name: e.Key, Place: e.Place, Index: i}
		n.Substitutable = slices.ContainsFunc(itemsOf(e.Value.Get("directives")), func(d *value.Value) bool {
			return textOf(d) == "substitutable" || textOf(d) == "substitute"
		})
		n.Type = s.typeOfNode(n, e.Value)
		s.names.indexWord = s.names.indexWord || firstOf(e.Value, "instance_count", "occurrences") != nil
		t.Nodes[i], t.nodes[n.Name] = n, n
	}
	return entries
}

func (s *scope) typeOfNode(n *Node, body *value.Value) *Type {
	written, of := body.Get("type"), &subject{kind: "node", name: n.Name}
	if written.IsNull() {
		if body.Get("copy").IsNull() && (body.IsNull() || body.Kind() == value.Map) { // the rest have a fault already
			s.fail(n.Place, "%s has no type", of)
		}
		return unknownType(NodeType, "")
	}
	if n.Substitutable && s.findType(NodeType, written) == nil {
		for _, doc := range s.docs[1:] {
			exposed := doc.topology().Get("substitution_mappings").Get("node_type")
			if s.spend(1, n.Place) && exposed != nil && header(doc.root, "template_name") == textOf(written) {
				n.Service = textOf(written)
				return (&scope{linker: s.linker, report: s.report, doc: doc, uses: s.uses}).typeNamed(NodeType, exposed, of)
			}
		}
	}
	return s.typeNamed(NodeType, written, of)
}

func (s *scope) linkNodes(entries []value.Entry) {
	for i, e := range entries {
		if s.exceeded != nil {
			return
		}
		s.linkNode(s.template.Nodes[i], e.Value)
	}
}

func (s *scope) linkNode(n *Node, body *value.Value) {
	of, t := &subject{kind: "node", name: n.Name}, n.Type
	s.checkKeys(body, nodeKeys, of)
	n.Description, n.Metadata = s.description(body, of), s.metadata(body, of)
	if written := body.Get("count"); !written.IsNull() {
		if count := s.typed(written, integerSchema, *of.part("the count", "")); !count.isUnset() {
			n.Count = count
		}
	}
	s.linkOccurrences(n, body, of)
	n.Properties = s.assign(body, propertiesKey, &t.Properties, !t.incomplete, of)
	// An attribute need not be declared: a property stands for one, and orchestrators add their own.
	n.Attributes = s.assign(body, attributesKey, &t.Attributes, false, of)
	s.typeAttributes(n, of)
	s.linkCapabilities(n, body, of)
	s.linkRequirements(n, body, of)
	s.checkNode(n, body, of)
}

// linkOccurrences reads TOSCA 1.3's way to ask for several instances.
func (s *scope) linkOccurrences(n *Node, body *value.Value, of *subject) {
	if n.Count == nil {
		n.Count = s.count(body.Get("instance_count"), *of.part("the instance_count", ""))
	}
	written := body.Get("occurrences")
	if written.IsNull() {
		return
	}
	bounds := asRange(written).Items()
	if bounds == nil || bounds[0].Kind() != value.Int || bounds[0].Int() < 0 {
		s.warn(written.Place(), "the occurrences of %s are ignored: they must be [LOWER, UPPER] in rising order", of)
		return
	}
	n.Occurrences = &Bounds{Min: int(min(bounds[0].Int(), int64(Unbounded))), Max: Unbounded}
	if bounds[1].Kind() == value.Int {
		n.Occurrences.Max = int(min(bounds[1].Int(), int64(Unbounded)))
	}
}

// count links a count that the template works without. One that is wrong is nil, with a warning.
func (s *scope) count(written *value.Value, what subject) *Expr {
	if written.IsNull() {
		return nil
	}
	switch count := s.lenient().typed(written, integerSchema, what); {
	case count.isUnset() || count.IsFaulty():
	case count.Value.Kind() == value.Int && count.Value.Int() < 0:
		s.warn(written.Place(), "%s is %d, and cannot be negative", &what, count.Value.Int())
	default:
		return count
	}
	return nil
}

// typeAttributes gives a type to the attributes that stand for a property or a capability's attribute.
func (s *scope) typeAttributes(n *Node, of *subject) {
	for i := range n.Attributes {
		a := &n.Attributes[i]
		if a.Def != nil {
			continue
		}
		def := n.Type.Properties.Get(a.Name)
		if rest, ok := strings.CutPrefix(a.Name, "capabilities."); ok {
			capability, name, _ := strings.Cut(rest, ".")
			if c := n.Type.Capabilities.Get(capability); c != nil {
				def = cmp.Or(c.Attributes.Get(name), c.Properties.Get(name))
			}
		} else if def == nil && !n.Type.incomplete {
			s.warn(a.Value.Place, "%s sets the attribute %q, which its type does not declare%s",
				of, a.Name, s.hint(a.Name, "attributes of "+n.Type.Name, n.Type.Attributes.Names()))
		}
		a.Value = s.conformed(a.Value, def.schema(), *of.part("attribute", a.Name))
	}
	n.Attributes = slices.DeleteFunc(n.Attributes, func(a Assignment) bool { return a.Value.isUnset() })
}

func (s *scope) linkCapabilities(n *Node, body *value.Value, node *subject) {
	entries := s.section(body, "capabilities", node)
	if len(entries) == 0 || !s.spend(len(entries), n.Place) {
		return
	}
	n.Capabilities = make([]Capability, len(entries))
	for i, e := range entries {
		of := node.part("capability", e.Key)
		s.checkKeys(e.Value, capabilityKeys, of)
		def := n.Type.Capabilities.Get(e.Key)
		properties, attributes, complete := &noProperties, &noProperties, false
		if def != nil {
			properties, attributes, complete = &def.Properties, &def.Attributes, !def.Type.incomplete
		} else if !n.Type.incomplete {
			s.warn(e.Place, "%s sets the capability %q, which its type does not declare%s",
				node, e.Key, s.hint(e.Key, "capabilities of "+n.Type.Name, n.Type.Capabilities.Names()))
		}
		n.Capabilities[i] = Capability{
			Name: e.Key, Place: e.Place, Def: def,
			Properties: s.assign(e.Value, propertiesKey, properties, complete, of),
			Attributes: s.assign(e.Value, attributesKey, attributes, false, of),
		}
	}
	slices.SortFunc(n.Capabilities, func(a, b Capability) int { return strings.Compare(a.Name, b.Name) })
}
