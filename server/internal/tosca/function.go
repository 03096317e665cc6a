package tosca

import (
	"fmt"
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// function is a function of its arguments alone.
type function struct {
	name     string
	min, max int // arguments
	apply    func(call) (*value.Value, error)

	takesUnset bool // otherwise an argument that is unset makes the result unset
	arithmetic bool // the result is in the units of the arguments
	byType     bool // it counts or compares, so the declared type of an argument decides the result
}

// call holds the arguments of a function.
type call struct {
	args   []*value.Value
	schema *Schema // of the first argument that has a declared type
	limits limits.Limits
}

func (f *function) call(c call) (*value.Value, error) {
	if !f.takesUnset && slices.ContainsFunc(c.args, (*value.Value).IsNull) {
		return nil, nil
	}
	return f.apply(c)
}

// Apply returns the result of a Pure function, given the values of its Args. The result is
// nil if it is unset: a key led nowhere, or an argument that it needs is null.
// declared is the type of the first argument that has one, or nil. The error is a
// *problem.Error placed at e.
func (e *Expr) Apply(args []*value.Value, declared *Schema, lim limits.Limits) (*value.Value, error) {
	c := call{args: args, limits: lim}
	if e.fn.arithmetic {
		c.schema = e.Schema
	} else if e.fn.byType {
		c.schema = declared
	}
	v, err := e.fn.call(c)
	switch {
	case err == nil:
		return v, nil
	case problem.ClassOf(err) == problem.Exhausted:
		return nil, limits.UnpackedBytes.Exceeded(e.Pos(), "bytes in the result of "+e.Name, lim.UnpackedBytes)
	default:
		return nil, problem.NewAt(problem.Invalid, ReasonInvalidTemplate, e.Pos(), "%s: %v", e.Name, err)
	}
}

// The functions that syntax stands for.
var (
	listOf     = &function{name: "list", takesUnset: true, apply: makeList}
	mapOf      = &function{name: "map", takesUnset: true, apply: makeMap}
	selectKeys = &function{name: "select", apply: selectWithin}
)

// functions are the pure functions that a template may call, by name without the `$`.
var functions = func() map[string]*function {
	byName := map[string]*function{}
	for _, f := range slices.Concat(textFunctions, logicFunctions, setFunctions, arithmeticFunctions) {
		byName[f.name] = f
	}
	return byName
}()

func orNull(v *value.Value) *value.Value {
	if v == nil {
		return value.NewNull()
	}
	return v
}

func makeList(c call) (*value.Value, error) {
	items := make([]*value.Value, len(c.args))
	for i, arg := range c.args {
		items[i] = orNull(arg)
	}
	return value.NewList(items), nil
}

func makeMap(c call) (*value.Value, error) {
	var entries value.MapBuilder
	for i := 0; i < len(c.args); i += 2 {
		key := c.args[i]
		if key.IsNull() {
			return nil, nil
		}
		name := key.Text()
		if !key.IsScalar() {
			name = key.String()
		}
		entries.Set(value.Entry{Key: name, Value: orNull(c.args[i+1]), Place: key.Place()})
	}
	return value.NewMap(entries.Entries()), nil
}

// selectWithin walks into its first argument along the others.
func selectWithin(c call) (*value.Value, error) {
	v := c.args[0]
	for _, key := range c.args[1:] {
		if !key.IsScalar() {
			return nil, fmt.Errorf("a key or an index is needed, not %s", shown(key))
		}
		v = child(v, key.Text())
	}
	return v, nil
}

func needs(wanted string, got *value.Value) error {
	return fmt.Errorf("%s is needed, not %s", wanted, shown(got))
}
