package tosca

import (
	"errors"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

// rule is a 1.x constraint or a 2.0 validation: a test of checkedValue.
type rule struct {
	place value.Place
	text  string // as written, for messages
	test  *Expr  // nil if it could not be linked
	// readsProperties says that it compares the value with other properties of its node.
	readsProperties bool
	// advisory says that breaking it earns only a warning. Earlier releases did not check such
	// a rule, and the templates that they stored must still load.
	advisory    bool
	takesLength bool // which makes it advisory for bytes, whose base64 text was once counted
}

func (r *rule) adviseIf(advisory bool) {
	if r != nil && advisory {
		r.advisory = true
	}
}

// errUndecided says that a test needs what only the running topology knows.
var errUndecided = errors.New("the outcome is not known")

// operand is a value with its declared type, which decides how it compares.
type operand struct {
	value  *value.Value
	schema *Schema
}

// evaluator gives the outcome of a rule or a node filter.
type evaluator struct {
	// leaf gives the value of whatever is neither Literal nor Pure.
	leaf   func(*Expr) (operand, error)
	budget *budget // nil once the template is loaded
}

func (ev evaluator) evaluate(e *Expr) (operand, error) {
	switch e.Op {
	case Literal:
		return operand{value: e.Value}, nil
	case Pure:
	default:
		return ev.leaf(e)
	}
	c := call{args: make([]*value.Value, len(e.Args)), limits: limits.Default()}
	var undecided error
	for i, arg := range e.Args {
		result, err := ev.evaluate(arg)
		switch {
		case errors.Is(err, errUndecided):
			undecided = err
		case err != nil:
			return operand{}, err
		case c.schema == nil:
			c.schema = result.schema
		}
		c.args[i] = result.value
	}
	if ev.budget != nil && !ev.budget.spend(c.weight(), e.Place) {
		return operand{}, errUndecided
	}
	v, err := e.fn.call(c)
	if err == nil && v == nil {
		err = undecided // one argument of `and` or `or` may settle it without the others
	}
	return operand{value: v, schema: resultSchema(e.fn, c)}, err
}

// weight is the work of a call, in values.
func (c call) weight() int {
	weight := 0
	for _, arg := range c.args {
		weight += (arg.Len() + len(textOf(arg))/16) / stepsPerValue
	}
	return weight
}

func resultSchema(fn *function, c call) *Schema {
	switch {
	case fn == selectKeys:
		s := c.schema
		for _, key := range c.args[1:] {
			s = s.at(textOf(key))
		}
		return s
	case fn == listOf && c.schema != nil:
		return &Schema{Type: primitives["list"], Entry: c.schema}
	case fn.arithmetic && c.schema.base() == scalarType:
		return c.schema
	default:
		return nil
	}
}

// enforce refuses v if a rule is false of it. A rule that has no outcome passes.
func (c *typeChecker) enforce(rules []*rule, v *value.Value, s *Schema) {
	if len(rules) == 0 || lacksUnit(v, s) {
		return
	}
	ev := evaluator{leaf: func(e *Expr) (operand, error) {
		switch {
		case e.Op == checkedValue:
			return operand{v, s}, nil
		case c.node != nil:
			return (&candidate{node: c.node}).read(e)
		default:
			return operand{}, errUndecided
		}
	}}
	if c.linker != nil {
		ev.budget = &c.linker.budget
	}
	for _, r := range rules {
		if c.linker != nil {
			c.linker.linkRule(r)
		}
		advisory := !c.strict && (r.advisory || isNaN(v) || r.takesLength && s.base() == bytesType)
		if r.test == nil || advisory && c.linker == nil || c.linker != nil && !c.linker.spend(1, c.place) {
			continue
		}
		outcome, err := ev.evaluate(r.test)
		broken := outcome.value.Kind() == value.Bool && !outcome.value.Bool()
		switch {
		case errors.Is(err, errUndecided):
		case errors.Is(err, errBreaksSchema) && !advisory:
			c.refuse(v, "%s %v (%s)", shown(v), err, r.place.Pos())
		case errors.Is(err, errBreaksSchema):
			c.warnOf(v, "%s %v (%s)", shown(v), err, r.place.Pos())
		case err != nil:
			c.warnOf(v, "the constraint %s (%s) cannot be checked: %v", r.text, r.place.Pos(), err)
		case broken && advisory:
			c.warnOf(v, "%s breaks the constraint %s (%s)", shown(v), r.text, r.place.Pos())
		case broken:
			c.refuse(v, "%s breaks the constraint %s (%s)", shown(v), r.text, r.place.Pos())
		}
	}
}
