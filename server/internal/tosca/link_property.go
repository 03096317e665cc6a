package tosca

import (
	"maps"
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
	written := body
	if s.isDefinition(body, inherited) {
		s.readDefinition(p, body, of)
		if written = firstOf(body, "value", "default"); p.Schema == nil && inherited == nil && !p.Owner.incomplete {
			s.warn(p.Place, "%s has no type", of)
		}
	} else if _, isCall := s.callIn(body, nil); inherited == nil && !isCall && !p.Owner.incomplete {
		s.warn(p.Place, "%s refines no definition, so it has no type", of)
		p.Required = false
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
		return &Schema{Type: s.typeNamed(DataType, written, of), dialect: s.doc.dialect}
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
	return nil
}

// linkDefinitions links the constraints and defaults of the types.
func (l *linker) linkDefinitions() {
	for _, r := range l.ruleOrder {
		l.linkRule(r)
	}
	for _, p := range l.properties {
		if p.Default = l.defaultOf(p, p.Place); p.Default == nil {
			p.DefaultOwner = nil
		}
	}
}

// defineShape reads what only a data type has.
func (s *scope) defineShape(t *Type, body *value.Value, of *subject) {
	t.key = s.innerSchema(t.key, body.Get("key_schema"), of)
	t.entry = s.innerSchema(t.entry, body.Get("entry_schema"), of)
	if rules := s.declareRules(body, of); len(rules) > 0 && s.spend(len(t.rules), t.Place) {
		t.rules = slices.Concat(t.rules, rules)
	}
	if t.base == anything && t.Properties.Len() > 0 {
		t.base = fieldsType
	}
	if t.base == scalarType {
		s.defineUnits(t, body, of)
	}
}

func (s *scope) defineUnits(t *Type, body *value.Value, of *subject) {
	exact, number := map[string]float64{}, (*Schema)(nil)
	if t.units != nil && s.spend(len(t.units.exact), t.Place) {
		exact, number = maps.Clone(t.units.exact), t.units.number
	}
	own, prefixes := s.multipliers(body, "units", of), s.multipliers(body, "prefixes", of)
	if len(own) == 0 {
		own = maps.Clone(exact)
	}
	if !s.spend(len(own)*len(prefixes), t.Place) {
		return
	}
	for _, unit := range slices.Sorted(maps.Keys(own)) {
		for prefix, multiple := range prefixes {
			exact[prefix+unit] = multiple * own[unit]
		}
	}
	if maps.Copy(exact, own); len(exact) == 0 {
		s.fail(t.Place, "%s derives from scalar, so it needs units", of)
		return
	}
	t.units = newUnits(exact)
	t.units.number = s.innerSchema(number, body.Get("data_type"), of)
}

func (s *scope) multipliers(body *value.Value, key string, of *subject) map[string]float64 {
	multipliers := map[string]float64{}
	for _, e := range s.section(body, key, of) {
		if factor, ok := floatOf(e.Value); ok && factor > 0 {
			multipliers[e.Key] = factor
		} else {
			s.fail(e.Place, "the multiplier %q of %s must be a number above zero, not %s", e.Key, of, shown(e.Value))
		}
	}
	return multipliers
}
