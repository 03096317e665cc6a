package tosca

import (
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// refinement is what one node type says of a capability's properties and attributes.
type refinement struct {
	owner *Type
	body  *value.Value
}

var capabilityDefKeys = keys(`type description metadata properties attributes occurrences upper_bound
	valid_source_types valid_source_node_types valid_relationship_types`)

func (s *scope) defineCapabilities(t *Type, body *value.Value, of *subject) {
	entries := s.section(body, "capabilities", of)
	if len(entries) == 0 || !s.spend(t.Capabilities.Len()+len(entries), t.Place) {
		return
	}
	t.Capabilities = t.Capabilities.clone()
	for _, e := range entries {
		t.Capabilities.set(e.Key, s.defineCapability(t, e, of.part("capability", e.Key)))
		s.names.add(&s.names.parts, e.Key)
	}
}

func (s *scope) defineCapability(owner *Type, e value.Entry, of *subject) *CapabilityDef {
	def, inherited := &CapabilityDef{}, owner.Capabilities.Get(e.Key)
	if inherited != nil {
		*def = *inherited
	}
	def.Name, def.Place, def.Owner = e.Key, e.Place, owner
	written := e.Value
	if !written.IsScalar() {
		s.checkKeys(e.Value, capabilityDefKeys, of)
		written = e.Value.Get("type")
	}
	if !written.IsNull() {
		kind := CapabilityType
		if s.findType(kind, written) == nil && s.declarations[s.findType(DataType, written)] != nil {
			kind = DataType // as Tacker's nfv_compute has
		}
		def.Type = s.typeNamed(kind, written, of)
	} else if def.Type == nil {
		s.fail(e.Place, "%s has no type", of)
		def.Type = unknownType(CapabilityType, "")
	}
	def.valid = s.readValidTypes(def.valid, e.Value, of)
	earlier := s.refinements[inherited]
	if inherited == nil || def.Type != inherited.Type {
		// What the ancestors said of the old type is said again of the new one.
		def.Properties, def.Attributes = def.Type.Properties, def.Type.Attributes
		for _, r := range earlier {
			s.scopeOf(r.owner).refineCapability(def, r)
		}
	}
	if own := (refinement{owner, e.Value}); firstOf(e.Value, "properties", "attributes") != nil {
		s.refineCapability(def, own)
		earlier = append(slices.Clip(earlier), own)
	}
	s.refinements[def] = earlier
	return def
}

func (s *scope) refineCapability(def *CapabilityDef, r refinement) {
	of := (&subject{kind: "node type", name: r.owner.Name}).part("capability", def.Name)
	def.Properties = s.defineProperties(def.Properties, r.body, propertiesKey, r.owner, of)
	def.Attributes = s.defineProperties(def.Attributes, r.body, attributesKey, r.owner, of)
}

// listedRequirement is an item of a requirements list, in a type or in a node.
type listedRequirement struct {
	value.Entry              // its name, and what follows the name
	body        *value.Value // the map that holds its keys, or nil
}

// short returns what the short form, `name: word`, gives.
func (r listedRequirement) short() *value.Value {
	if r.Value.Kind() == value.Map {
		return nil
	}
	return r.Value
}

// requirementsIn yields the requirements that body lists, with their keys checked.
func (s *scope) requirementsIn(body *value.Value, allowed keySet, of *subject) iter.Seq[listedRequirement] {
	return func(yield func(listedRequirement) bool) {
		for _, item := range itemsOf(body.Get("requirements")) {
			if item.Kind() != value.Map {
				if item.Kind() != value.String {
					s.fail(item.Place(), "each requirement of %s must be a name with a value, not %s", of, shown(item))
				} else if !yield(listedRequirement{Entry: value.Entry{Key: item.Text(), Place: item.Place()}}) {
					return
				}
				continue
			}
			for _, r := range splitRequirements(item, allowed) {
				s.checkRequirementKeys(r, allowed, of)
				if !s.spend(1, r.Place) || !yield(r) {
					return
				}
			}
		}
	}
}

// splitRequirements reads a map as one requirement in the flat form, or else as one for each key.
func splitRequirements(item *value.Value, allowed keySet) []listedRequirement {
	entries := item.Entries()
	name := max(0, slices.IndexFunc(entries, func(e value.Entry) bool { return !allowed.has(e.Key) }))
	hasKeyword := slices.ContainsFunc(entries, func(e value.Entry) bool { return allowed.has(e.Key) })
	if len(entries) > 1 && hasKeyword && entries[name].Value.Kind() != value.Map {
		rest := value.NewMap(slices.Delete(slices.Clone(entries), name, name+1)).At(item.Place())
		return []listedRequirement{{Entry: entries[name], body: rest}}
	}
	listed := make([]listedRequirement, 0, len(entries))
	for i, e := range entries {
		if i != name && allowed.has(e.Key) {
			// A keyword beside a nested form belongs to it: the author indented too little.
			continue
		}
		r := listedRequirement{Entry: e}
		if e.Value.Kind() == value.Map {
			r.body = e.Value
		}
		if i == name && len(entries) > 1 && hasKeyword {
			r.body = withKeywords(e.Value, entries, allowed)
		}
		listed = append(listed, r)
	}
	return listed
}

func withKeywords(body *value.Value, siblings []value.Entry, allowed keySet) *value.Value {
	var merged value.MapBuilder
	for _, e := range siblings {
		if allowed.has(e.Key) && e.Value != body {
			merged.Set(e)
		}
	}
	for _, e := range body.Entries() {
		merged.Set(e)
	}
	return value.NewMap(merged.Entries()).At(body.Place())
}

func (s *scope) checkRequirementKeys(r listedRequirement, allowed keySet, of *subject) {
	if !allowed.hasAll(r.body) {
		s.checkKeys(r.body, allowed, of.part("requirement", r.Key))
	}
}

var requirementDefKeys = keys(`capability node relationship occurrences count_range node_filter description metadata
	type relationship_type lower_bound upper_bound capability_name node_type`)

func (s *scope) defineRequirements(t *Type, body *value.Value, of *subject) {
	if body.Get("requirements").IsNull() || !s.spend(t.Requirements.Len(), t.Place) {
		return
	}
	t.Requirements = t.Requirements.clone()
	for r := range s.requirementsIn(body, requirementDefKeys, of) {
		def := &RequirementDef{Min: 1, Max: 1}
		if s.doc.dialect.is2() {
			def.Min, def.Max = 0, Unbounded
		}
		if inherited := t.Requirements.Get(r.Key); inherited != nil {
			*def, s.filters[def], s.requirementInterfaces[def] = *inherited, s.filters[inherited], s.requirementInterfaces[inherited]
		}
		def.Name, def.Place, def.Owner = r.Key, r.Place, t
		of := of.part("requirement", r.Key)
		s.defineTarget(def, r, of)
		s.defineRelationship(def, firstOf(r.body, "relationship", "relationship_type"), of)
		s.defineOccurrences(def, r.body, of)
		if filter := r.body.Get("node_filter"); !filter.IsNull() {
			s.filters[def] = &nodeFilter{written: filter, scope: s.lenient()}
		}
		t.Requirements.set(r.Key, def)
		s.names.add(&s.names.parts, r.Key)
	}
}

// defineTarget reads the types that a requirement asks for. The short form and Alien4Cloud's
// `type` may name a type of any kind.
func (s *scope) defineTarget(def *RequirementDef, r listedRequirement, of *subject) {
	node := firstOf(r.body, "node", "node_type")
	if node != nil {
		if def.Node = s.findType(NodeType, node); def.Node == nil {
			s.warn(node.Place(), "%s", s.unknownType(NodeType, node, of))
		}
	}
	for _, written := range []*value.Value{r.short(), r.body.Get("type"), r.body.Get("capability")} {
		if written.IsNull() {
			continue
		}
		if t := s.findType(CapabilityType, written); t != nil {
			def.Capability, def.capabilityName = t, ""
		} else if t := s.findType(NodeType, written); t != nil {
			def.Node = t
		} else if t := s.findType(RelationshipType, written); t != nil {
			def.setRelationship(t)
		} else if def.Capability = nil; s.declaresCapability(def.Node, textOf(written)) {
			def.capabilityName = textOf(written)
		} else {
			s.warn(written.Place(), "%s", s.unknownType(CapabilityType, written, of))
		}
	}
}

// declaresCapability reads the declarations, since the node type may not be flat yet.
func (s *scope) declaresCapability(t *Type, name string) bool {
	for range s.limits.Depth {
		d := s.declarations[t]
		if d == nil || d.body.Get("capabilities").Get(name) != nil {
			return d != nil
		}
		t = s.scopeOf(t).findType(NodeType, d.body.Get("derived_from"))
	}
	return false
}

func (def *RequirementDef) setRelationship(t *Type) {
	if def.Relationship != t {
		def.Relationship, def.Properties, def.Attributes = t, t.Properties, t.Attributes
	}
}

func (s *scope) defineRelationship(def *RequirementDef, written *value.Value, of *subject) {
	name := written
	if written.Kind() == value.Map {
		name = written.Get("type")
	}
	if !name.IsNull() {
		t := s.findType(RelationshipType, name)
		if t == nil {
			// It refuses the template only where a node assigns the requirement and names no other.
			s.warn(name.Place(), "%s", s.unknownType(RelationshipType, name, of))
			t = unknownType(RelationshipType, textOf(name))
		}
		def.setRelationship(t)
	}
	if written.Get("interfaces") != nil {
		s.requirementInterfaces[def] = append(slices.Clip(s.requirementInterfaces[def]), refinement{def.Owner, written})
	}
	def.Properties = s.defineProperties(def.Properties, written, propertiesKey, def.Owner, of)
	def.Attributes = s.defineProperties(def.Attributes, written, attributesKey, def.Owner, of)
}

func (s *scope) defineOccurrences(def *RequirementDef, body *value.Value, of *subject) {
	lower, upper := body.Get("lower_bound"), body.Get("upper_bound")
	if written := firstOf(body, "count_range", "occurrences"); written.Len() == 2 && isList(written) {
		lower, upper = written.Items()[0], written.Items()[1]
	} else if written != nil {
		lower, upper = written, written
	}
	bound := func(written *value.Value, into *int) {
		switch n := asInteger(written); {
		case written.IsNull():
		case isUnbounded(written):
			*into = Unbounded
		case n.Kind() == value.Int && n.Int() >= 0:
			*into = int(min(n.Int(), int64(Unbounded)))
		default:
			s.warn(written.Place(), "a bound of %s must be a count or UNBOUNDED, not %s", of, shown(written))
		}
	}
	bound(lower, &def.Min)
	bound(upper, &def.Max)
	if asInteger(lower) != nil && asInteger(upper) != nil && def.Min > def.Max {
		s.fail(lower.Place(), "%s has a lower bound of %d, above its upper bound of %d", of, def.Min, def.Max)
	}
}
