package tosca

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var (
	interfaceKeys      = keys("type description metadata inputs operations notifications derived_from version")
	operationKeys      = keys("description metadata implementation inputs outputs")
	implementationKeys = keys("primary dependencies timeout operation_host description")
)

// linkOperations links the interfaces and artifacts that the topology uses. The functions
// of a type are tried on the first node or relationship that has the type.
func (s *scope) linkOperations(nodes []value.Entry) {
	for i, n := range s.template.Nodes {
		at, body := FunctionUse{Node: n}, nodes[i].Value
		s.useType(n.Type, at)
		if firstOf(body, "interfaces", "artifacts") != nil {
			h := holder{at: at, of: &subject{kind: "node", name: n.Name}}
			n.interfaces, n.artifacts = s.interfaces(body, n.Type.layers(), h), s.artifacts(body, h)
		}
		for j := range n.Requirements {
			at.Requirement = &n.Requirements[j]
			s.useType(at.Requirement.Relationship, at)
			s.useRequirementDef(at)
		}
	}
	for _, written := range s.requirementBodies {
		r := &written.node.Requirements[written.index]
		h := holder{at: FunctionUse{Node: written.node, Requirement: r}}
		bodies := [...]*value.Value{nil, written.body.Get("relationship"), written.body}
		if r.Template != "" {
			bodies[0] = s.relationships[r.Template].body
		}
		for _, body := range bodies {
			if body.Get("interfaces") != nil {
				h.of = (&subject{kind: "node", name: written.node.Name}).part("requirement", r.Name)
				r.interfaces = append(r.interfaces, s.interfaces(body, r.layers(), h))
			}
		}
	}
}

// holder is a type or template whose interfaces or artifacts are being linked.
type holder struct {
	owner *Type       // nil for a template
	at    FunctionUse // where its functions are tried
	of    *subject
}

func typeHolder(t *Type, at FunctionUse) holder {
	return holder{owner: t, at: at, of: &subject{kind: t.Kind.String(), name: t.Name}}
}

// tryLater has the function, if e is one, evaluated once the topology is known.
func (s *scope) tryLater(at FunctionUse, kind, name string, e *Expr) {
	if e != nil && e.Op != Literal {
		at.Kind, at.Name, at.Value = kind, name, e
		s.template.FunctionUses = append(s.template.FunctionUses, at)
	}
}

func (s *scope) useType(t *Type, at FunctionUse) {
	d := s.declarations[t]
	if d == nil || d.inUse {
		return
	}
	d.inUse = true
	s.useType(t.Parent, at)
	own, h := s.scopeOf(t).lenient(), typeHolder(t, at)
	if t.Kind == InterfaceType {
		inherited, _ := t.layers().definitions("")
		t.interfaces.set("", own.interfaceDef(d.body, inherited, h))
		return
	}
	t.interfaces, t.artifacts = own.interfaces(d.body, t.layers(), h), own.artifacts(d.body, h)
}

func (s *scope) useRequirementDef(at FunctionUse) {
	def := at.Requirement.Def
	for _, r := range s.requirementInterfaces[def] {
		s.useType(def.Relationship, at)
		below := append(def.Relationship.layers(), def.interfaces...)
		def.interfaces = append(def.interfaces, s.scopeOf(r.owner).lenient().interfaces(r.body, below, typeHolder(r.owner, at)))
	}
	delete(s.requirementInterfaces, def)
}

// interfaceName gives one name to each normative interface, which templates spell in several ways.
func (s *scope) interfaceName(written string) string {
	if !s.doc.seesNormative() {
		return written
	}
	return normativeInterface(written)
}

func normativeInterface(written string) string {
	switch strings.ToLower(written) {
	case "standard", "tosca:standard", "tosca.interfaces.node.lifecycle.standard":
		return "Standard"
	case "configure", "tosca:configure", "tosca.interfaces.relationship.configure":
		return "Configure"
	default:
		return written
	}
}

// interfaces links the interfaces that body has, which refine those below.
func (s *scope) interfaces(body *value.Value, below layers, h holder) (own Table[interfaceDef]) {
	for _, e := range namedItems(body.Get("interfaces")) {
		if !s.spend(1+len(below)/stepsPerValue, e.Place) {
			break
		}
		name, inner := s.interfaceName(e.Key), h
		inner.of = h.of.part("interface", e.Key)
		inherited, typ := below.definitions(name)
		var stated *Type
		if written := e.Value.Get("type"); written.IsScalar() {
			stated = s.typeNamed(InterfaceType, written, inner.of)
		} else if typ == nil {
			stated = s.lookUp(s.doc, InterfaceType, e.Key)
		}
		if stated != nil {
			s.useType(stated, h.at)
			declared, _ := stated.layers().definitions("")
			inherited, typ = append(declared, inherited...), stated
		} else if len(inherited) == 0 {
			if hint := s.hint(name, h.of, below.interfaceNames().Names()); hint != "" {
				s.warn(e.Place, "%s has the interface %q, which no type of it declares%s", h.of, e.Key, hint)
			}
		}
		def := s.interfaceDef(e.Value, inherited, inner)
		if def.typ = stated; typ != nil && !typ.incomplete {
			s.checkOperationNames(def, inherited, inner)
		}
		own.set(name, def)
	}
	return own
}

// checkOperationNames warns of an operation that nothing declares. A type may add one, so there
// only a likely misspelling earns the warning.
func (s *scope) checkOperationNames(def *interfaceDef, inherited []*interfaceDef, h holder) {
	for op := range def.operations.All() {
		if slices.ContainsFunc(inherited, func(d *interfaceDef) bool { return d.operations.Get(op.Name) != nil }) {
			continue
		}
		known := operationNames(inherited)
		if !s.spend(known.Len()/stepsPerValue, op.Place) {
			return
		}
		if hint := s.hint(op.Name, h.of, known.Names()); hint != "" || h.owner == nil && known.Len() > 0 {
			s.warn(op.Place, "%s has the operation %q, which its type does not declare%s", h.of, op.Name, hint)
		}
	}
}

// interfaceDef reads an interface. Before 1.3 its operations stand beside its other keys.
func (s *scope) interfaceDef(body *value.Value, inherited []*interfaceDef, h holder) *interfaceDef {
	def := &interfaceDef{inputs: s.operationInputs(body, inherited, "", h)}
	add := func(e value.Entry, notification bool) {
		if s.spend(1, e.Place) {
			op := s.operation(e, inherited, h)
			op.Notification = notification
			def.operations.set(e.Key, op)
		}
	}
	for _, e := range body.Entries() {
		if !interfaceKeys.has(e.Key) {
			add(e, false)
		}
	}
	for _, e := range namedItems(body.Get("operations")) {
		add(e, false)
	}
	for _, e := range namedItems(body.Get("notifications")) {
		add(e, true)
	}
	return def
}

func (s *scope) operation(e value.Entry, inherited []*interfaceDef, h holder) *Operation {
	h.of = h.of.part("operation", e.Key)
	op, implementation := &Operation{Name: e.Key, Place: e.Place, Owner: h.owner}, e.Value
	if e.Value.Kind() == value.Map {
		s.checkKeys(e.Value, operationKeys, h.of)
		op.Description, implementation = s.description(e.Value, h.of), e.Value.Get("implementation")
	}
	op.Implementation, op.Inputs = s.implementation(implementation, h), s.operationInputs(e.Value, inherited, e.Key, h)
	for _, output := range namedItems(e.Value.Get("outputs")) {
		mapping := &OutputMapping{Name: output.Key}
		for _, word := range mappingOf(output.Value).Items() {
			mapping.To = append(mapping.To, textOf(word))
		}
		if s.spend(1+len(mapping.To), output.Place) {
			op.Outputs.set(output.Key, mapping)
		}
	}
	return op
}

func (s *scope) implementation(written *value.Value, h holder) *Implementation {
	if written.Kind() != value.Map || written.Get("file") != nil { // Alien4Cloud gives the artifact in place
		if primary := s.artifact(written, h); primary != nil {
			return &Implementation{Primary: primary}
		}
		return nil
	}
	s.checkKeys(written, implementationKeys, h.of.part("the implementation", ""))
	impl := &Implementation{Primary: s.artifact(written.Get("primary"), h), Host: textOf(written.Get("operation_host"))}
	if timeout := s.count(written.Get("timeout"), *h.of.part("the timeout", "")); timeout != nil {
		impl.Timeout = int(min(timeout.Value.Int(), int64(Unbounded)))
	}
	for _, item := range itemsOf(written.Get("dependencies")) {
		if dependency := s.artifact(item, h); dependency != nil {
			impl.Dependencies = append(impl.Dependencies, dependency)
		}
	}
	return impl
}

// operationInputs links the inputs of an operation or, if operation is empty, of an interface.
func (s *scope) operationInputs(body *value.Value, inherited []*interfaceDef, operation string, h holder) (inputs Table[Property]) {
	for _, e := range namedItems(body.Get("inputs")) {
		input := &Property{Name: e.Key, Place: e.Place, Owner: h.owner}
		for _, def := range inherited {
			before := def.inputs.Get(e.Key)
			if op := def.operations.Get(operation); op != nil {
				before = cmp.Or(op.Inputs.Get(e.Key), before)
			}
			if before != nil && before.declared {
				input.Schema, input.Required = before.Schema, before.Required
			}
		}
		s.linkParameter(input, e.Value, h.of.part("input", e.Key))
		s.tryLater(h.at, "interface input", e.Key, input.Default)
		inputs.set(e.Key, input)
	}
	return inputs
}

// linkParameter reads the definition or the bare value of an operation's or a workflow's input.
func (s *scope) linkParameter(p *Property, written *value.Value, of *subject) {
	// In a template a map is more likely a value, so it must say more to be a definition.
	p.declared = written.Kind() == value.Map && written.Len() > 0 && definitionKeys.hasAll(written) &&
		(p.Owner != nil || firstOf(written, "value", "default") != nil || s.findType(DataType, written.Get("type")) != nil)
	if p.declared {
		p.Required = p.Required || p.Schema == nil
		s.readDefinition(p, written, of)
		written = firstOf(written, "value", "default")
	}
	if e := s.typed(written, p.Schema, *of); !e.isUnset() {
		p.Default, p.DefaultOwner = e, p.Owner
	}
}
