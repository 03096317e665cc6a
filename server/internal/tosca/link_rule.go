package tosca

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// declareRules returns the constraints and the validation of body, to be linked later.
func (s *scope) declareRules(body *value.Value, of *subject) []*rule {
	var rules []*rule
	for _, key := range []string{"constraints", "validation"} {
		if written := body.Get(key); written.IsScalar() && !s.doc.dialect.is2() {
			s.warn(written.Place(), "%s of %s must be a list, not %s", key, of, shown(written))
		}
		for _, clause := range namedItems(body.Get(key)) {
			if !s.spend(1+clause.Value.Len(), clause.Place) {
				return nil
			}
			text := clause.Key + ": " + clause.Value.String()
			s.spendText(len(text), clause.Place)
			r := &rule{place: clause.Place, text: strings.Clone(shortened(text))}
			s.rules[r] = func() {
				r.test = s.ruleScope(r).clause(clause, &Expr{Op: checkedValue, Place: clause.Place})
				r.readsProperties = r.test.holds(func(e *Expr) bool { return e.Op == GetProperty })
				r.takesLength = r.test.holds(func(e *Expr) bool { return e.fn == functions["length"] })
			}
			rules, s.ruleOrder = append(rules, r), append(s.ruleOrder, r)
		}
	}
	return rules
}

// holds reports whether e, which may be nil, or any part of it is one that is wanted.
func (e *Expr) holds(wanted func(*Expr) bool) bool {
	return e != nil && (wanted(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.holds(wanted) }))
}

// ruleScope is lenient: a constraint that cannot be read does not make any value wrong.
func (s *scope) ruleScope(r *rule) *scope {
	inner := s.lenient()
	inner.rule = r
	return inner
}

func (l *linker) linkRules() {
	for _, r := range l.ruleOrder {
		l.linkRule(r)
	}
}

func (l *linker) linkRule(r *rule) {
	if link := l.rules[r]; link != nil {
		delete(l.rules, r)
		link()
	}
}

var (
	valueOperators = keys("equal greater_than greater_or_equal less_than less_or_equal in_range valid_values")
	// lengthOperators gives the comparison that each makes of the length.
	lengthOperators = map[string]string{"length": "equal", "min_length": "greater_or_equal", "max_length": "less_or_equal"}
	operators       = slices.Concat(valueOperators, keys("length min_length max_length pattern schema"))
)

// clause returns the test that one clause makes of checked, or nil if it makes none.
func (s *scope) clause(clause value.Entry, checked *Expr) *Expr {
	name, dollar := strings.CutPrefix(clause.Key, "$")
	if dollar && (!operators.has(name) || holdsFunction(clause.Value)) {
		return s.call(writtenCall{name: name, written: clause.Key, args: clause.Value, place: clause.Place}, nil)
	}
	// A 2.0 operator that does not say what it tests is read as in 1.x.
	operand := clause.Value
	if dollar && operand.Len() == 1 && isList(operand) && name != "valid_values" {
		operand = operand.Items()[0]
	}
	switch {
	case valueOperators.has(name):
		return s.pure(functions[name], clause.Place, checked, s.expr(operand, nil))
	case lengthOperators[name] != "":
		length := s.pure(functions["length"], clause.Place, checked)
		return s.pure(functions[lengthOperators[name]], clause.Place, length, s.typed(operand, integerSchema, subject{kind: clause.Key}))
	case name == "pattern":
		pattern, split, err := compilePattern(`^(?:` + textOf(operand) + `)$`)
		if err == nil {
			s.rule.adviseIf(split)
			return s.pure(matcher(pattern), clause.Place, checked)
		}
		s.warn(clause.Place, "this constraint is not checked: %v", err)
	case name == "schema":
		test, err := schemaTest(operand)
		if err == nil {
			s.rule.adviseIf(true)
			return s.pure(test, clause.Place, checked)
		}
		s.warn(clause.Place, "this constraint is not checked: %v", err)
	default:
		s.warn(clause.Place, "the constraint %q does not exist, and is ignored%s", name, s.hint(name, "constraints", slices.Values(operators)))
	}
	return nil
}

var integerSchema = &Schema{Type: primitives["integer"]}

// holdsFunction reports whether v has a 2.0 function at any depth.
func holdsFunction(v *value.Value) bool {
	return strings.HasPrefix(textOf(v), "$") || slices.ContainsFunc(v.Items(), holdsFunction) ||
		slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return strings.HasPrefix(e.Key, "$") || holdsFunction(e.Value) })
}
