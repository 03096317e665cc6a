package tosca

import (
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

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
	s.checkShape(t, body, of)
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
	inherited := t.units
	t.units = newUnits(exact)
	t.units.number = s.innerSchema(number, body.Get("data_type"), of)
	s.checkUnits(t, body, inherited, of)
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

// checkConcrete warns of a value whose type is `scalar` itself, which has no units.
func (s *scope) checkConcrete(t *Type, written *value.Value, of *subject) {
	if t == primitives["scalar"] {
		s.warn(written.Place(), "%s has the abstract type scalar, which has no units; derive a type from it", of)
	}
}

// checkShape warns of keys that make no sense for what a data type derives from.
func (s *scope) checkShape(t *Type, body *value.Value, of *subject) {
	for _, e := range body.Entries() {
		switch {
		case t.incomplete || t.base == anything:
		case e.Key == "properties" && t.base != fieldsType && e.Value.Len() > 0:
			s.warn(e.Place, "%s derives from %q, whose values have no fields, so its properties are ignored", of, t.Parent.Name)
		case scalarKeys.has(e.Key) && t.base != scalarType:
			s.warn(e.Place, "%s does not derive from scalar, so its %s is ignored", of, e.Key)
		case e.Key == "type" && s.doc.dialect.is2():
			s.warn(e.Place, "%s names its parent with type; TOSCA 2.0 has derived_from for that", of)
		}
	}
}

var scalarKeys = keys("units prefixes canonical_unit data_type")

// checkUnits holds a scalar type to the rules of TOSCA 2.0. inherited is its parent's units, or nil.
func (s *scope) checkUnits(t *Type, body *value.Value, inherited *units, of *subject) {
	if written := body.Get("data_type"); !written.IsNull() {
		switch base := t.units.number.base(); {
		case base != integerType && base != floatType && base != anything:
			s.warn(written.Place(), "the data_type of %s must be integer or float, or derive from one", of)
		case inherited != nil && inherited.number.typ() != t.units.number.typ():
			s.warn(written.Place(), "%s cannot change the data_type that it inherits", of)
		}
	}
	if prefixes := body.Get("prefixes"); prefixes.Len() > 0 {
		isOne := func(e value.Entry) bool { factor, _ := floatOf(e.Value); return factor == 1 }
		if inherited == nil && !slices.ContainsFunc(prefixes.Entries(), isOne) {
			s.warn(prefixes.Place(), "one prefix of %s must have the multiplier 1, such as \"\": 1", of)
		}
	}
	ones := slices.DeleteFunc(slices.Sorted(maps.Keys(t.units.exact)), func(unit string) bool { return t.units.exact[unit] != 1 })
	switch canonical := body.Get("canonical_unit"); {
	case !canonical.IsNull() && !slices.Contains(ones, textOf(canonical)):
		s.warn(canonical.Place(), "the canonical_unit of %s must be a unit whose multiplier is 1, not %s", of, shown(canonical))
	case !canonical.IsNull() || inherited != nil:
	case len(ones) == 0:
		s.warn(t.Place, "one unit of %s must have the multiplier 1", of)
	case len(ones) > 1:
		s.warn(t.Place, "%s needs a canonical_unit, since both %q and %q have the multiplier 1", of, ones[0], ones[1])
	}
}
