package tosca

import (
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// valuesKey is the key that holds properties or attributes, with the word for one of them.
type valuesKey struct{ key, one string }

var (
	propertiesKey = valuesKey{"properties", "property"}
	attributesKey = valuesKey{"attributes", "attribute"}
)

var definitionKeys = keys(`type description required default value status constraints validation
	key_schema entry_schema metadata external-schema external_schema mapping password`)

// defineProperties returns a table with the definitions and refinements of body laid over it.
func (s *scope) defineProperties(table Table[Property], body *value.Value, key valuesKey, owner *Type, of *subject) Table[Property] {
	entries := s.section(body, key.key, of)
	if len(entries) == 0 || !s.spend(table.Len()+len(entries), body.Place()) {
		return table
	}
	table = table.clone()
	for _, e := range entries {
		e.Key = s.unescaped(e.Key)
		p := &Property{Name: e.Key, Required: key == propertiesKey}
		inherited := table.Get(e.Key)
		if inherited != nil {
			*p = *inherited
		}
		p.Place, p.Owner = e.Place, owner
		s.define(p, inherited, e.Value, of.part(key.one, e.Key))
		p.Required = p.Required && key == propertiesKey
		table.set(e.Key, p)
		s.names.add(&s.names.values, e.Key)
	}
	return table
}

// define reads a definition, or the bare value that may stand in its place.
func (s *scope) define(p, inherited *Property, body *value.Value, of *subject) {
	written, fixes := body, s.doc.dialect.is2() && inherited != nil
	if s.isDefinition(body, inherited) {
		s.readDefinition(p, body, of)
		written, fixes = firstOf(body, "value", "default"), !body.Get("value").IsNull() && !s.doc.dialect.alien
		untyped := p.Schema == nil || s.doc.dialect.is2() && textOf(body.Get("type")) == "" && p.Schema.base() == anything
		if untyped && inherited == nil && !p.Owner.incomplete {
			s.warn(p.Place, "%s has no type", of)
		}
	} else if _, isCall := s.callIn(body, nil); inherited == nil && !isCall && !p.Owner.incomplete {
		s.warn(p.Place, "%s refines no definition, so it has no type", of)
		p.Required = false
	}
	s.checkFixed(inherited, written, of)
	if fixes && !written.IsNull() && of.kind == propertiesKey.one {
		p.fixed = written.String()
		s.spendText(len(p.fixed), p.Place)
	}
	switch {
	case !written.IsNull():
		p.DefaultOwner = p.Owner
		s.setDefault(p, written, of)
	case s.defaults[inherited] == nil:
	case p.Schema != nil && (inherited.Schema == nil || p.Schema.Type != inherited.Schema.Type):
		s.retypeDefault(p, s.defaults[inherited], of)
	default:
		s.awaitDefault(p, s.defaults[inherited])
	}
}

// checkFixed warns of a value that takes the place of one that def has fixed.
func (s *scope) checkFixed(def *Property, written *value.Value, of *subject) {
	if def.overriddenBy(written) {
		s.warn(written.Place(), "%s is fixed at %s (%s), and cannot be given another value; this one is used all the same",
			of, shortened(def.fixed), def.Place.Pos())
	}
}

// isDefinition tells a definition from a value, which may well be a map with a key "type".
func (s *scope) isDefinition(body *value.Value, inherited *Property) bool {
	if _, isCall := s.callIn(body, inherited.schema()); isCall || body.Kind() != value.Map {
		return false
	}
	if inherited == nil {
		return body.Len() == 0 || slices.ContainsFunc(body.Entries(), func(e value.Entry) bool { return definitionKeys.has(e.Key) })
	}
	if s.findType(DataType, body.Get("type")) != nil {
		return true
	}
	base := inherited.Schema.base()
	if base != fieldsType && base != mapType && base != anything {
		return true
	}
	allFields := !slices.ContainsFunc(body.Entries(), func(e value.Entry) bool { return inherited.Schema.field(e.Key) == nil })
	return definitionKeys.hasAll(body) && !allFields
}

func (s *scope) readDefinition(p *Property, body *value.Value, of *subject) {
	s.checkKeys(body, definitionKeys, of)
	p.Schema = s.refineSchema(p.Schema, body, of)
	if written := body.Get("required"); !written.IsNull() {
		if required := asBoolean(written, true); required != nil {
			p.Required = required.Bool()
		} else {
			s.warn(written.Place(), "required of %s must be true or false, not %s", of, shown(written))
		}
	}
}

var schemaKeys = keys("type description constraints validation key_schema entry_schema required default metadata")

// refineSchema returns inherited, which may be nil, with what body restates.
func (s *scope) refineSchema(inherited *Schema, body *value.Value, of *subject) *Schema {
	schema := &Schema{dialect: s.doc.dialect}
	if inherited != nil {
		*schema = *inherited
		schema.dialect = s.doc.dialect
	}
	if written := body.Get("type"); !written.IsNull() || s.findType(DataType, written) != nil {
		t := s.typeNamed(DataType, written, of)
		if inherited != nil && t != inherited.Type && t.base != inherited.Type.base {
			schema.rules, schema.Key, schema.Entry = nil, nil, nil // they were made for another kind of value
		}
		schema.Type = t
		s.checkConcrete(t, written, of)
	}
	schema.Key = s.innerSchema(schema.Key, body.Get("key_schema"), of)
	schema.Entry = s.innerSchema(schema.Entry, body.Get("entry_schema"), of)
	if rules := s.declareRules(body, of); s.doc.dialect.is2() {
		schema.rules = slices.Concat(schema.rules, rules)
	} else if len(rules) > 0 {
		schema.rules = rules
	}
	if schema.Type == nil {
		if len(schema.rules) == 0 {
			return nil
		}
		schema.Type = primitives["any"]
	}
	return schema
}

func (s *scope) innerSchema(inherited *Schema, written *value.Value, of *subject) *Schema {
	switch {
	case written.IsNull() || !s.spend(1, written.Place()):
		return inherited
	case written.Kind() != value.Map:
		t := s.typeNamed(DataType, written, of)
		s.checkConcrete(t, written, of)
		return &Schema{Type: t, dialect: s.doc.dialect}
	}
	s.checkKeys(written, schemaKeys, of.part("the schema", ""))
	return s.refineSchema(inherited, written, of)
}

func (s *scope) awaitDefault(p *Property, def *pending) {
	s.defaults[p], s.properties = def, append(s.properties, p)
}

func (s *scope) setDefault(p *Property, written *value.Value, of *subject) {
	of = of.part("the default", "")
	s.awaitDefault(p, &pending{
		link:    func() *Expr { return s.typed(written, p.Schema, *of) },
		onCycle: func() { s.fail(written.Place(), "%s needs itself, in a cycle of defaults or inputs", of) },
	})
}

// retypeDefault converts an inherited default to the type that a refinement gave.
func (s *scope) retypeDefault(p *Property, inherited *pending, of *subject) {
	s.awaitDefault(p, &pending{onCycle: inherited.onCycle, link: func() *Expr {
		def := s.use(inherited, p.Place)
		if def == nil {
			return nil
		}
		c := typeChecker{report: s.report.lenient(), linker: s.linker, subject: *of.part("the inherited default", ""), place: p.Place}
		if def = c.expr(def, p.Schema); c.failures > 0 {
			return nil
		}
		return def
	}})
}

// defaultOf returns the default of p, or nil, even before the defaults have been linked.
func (l *linker) defaultOf(p *Property, at value.Place) *Expr {
	if def := l.defaults[p]; def != nil {
		return l.use(def, at)
	}
	return p.Default
}

// linkDefinitions links the constraints and defaults of the types.
func (l *linker) linkDefinitions() {
	l.linkRules()
	for _, p := range l.properties {
		if p.Default = l.defaultOf(p, p.Place); p.Default == nil {
			p.DefaultOwner = nil
		}
	}
}
