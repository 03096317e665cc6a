package tosca

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var (
	// readingFunctions are those of 1.x that no field of a value is likely to be named for.
	readingFunctions = keys("get_input get_input_nf get_property get_attribute get_nodes_of_type")
	// listFunctions are the rest. They are calls only if a list follows: `token: abc` is a credential's.
	listFunctions = keys("concat join token")
	// deferredFunctions need what only an orchestrator has.
	deferredFunctions = keys("get_operation_output get_secret get_vault_secret get_artifact available_allocation")
	bareFunctions     = keys("node_index relationship_index value")
)

// declaredNames holds the names that the files declare anywhere, to settle what a word means.
type declaredNames struct {
	functions map[string]bool
	values    map[string]bool // properties, attributes and fields
	parts     map[string]bool // capabilities and requirements
	indexWord bool            // INDEX is a function
}

func (*declaredNames) add(set *map[string]bool, name string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[name] = true
}

// addFunctions notes the functions that a 2.0 file declares, and Puccini's scriptlets.
func (v *declaredNames) addFunctions(root *value.Value) {
	for name := range root.Get("functions").Keys() {
		v.add(&v.functions, name)
	}
	for key := range root.Get("metadata").Keys() {
		if _, name, ok := strings.Cut(key, ":tosca.function."); ok {
			v.add(&v.functions, name)
		}
	}
}

func (v *declaredNames) declaresFunction(name string) bool {
	return v.functions[name[strings.LastIndexByte(name, ':')+1:]]
}

// writtenCall is a function as a file has it.
type writtenCall struct {
	name    string // without the `$`
	written string
	args    *value.Value
	place   value.Place
}

// callIn reports whether v is a function. Each generation's spelling is known in the other.
func (s *scope) callIn(v *value.Value, schema *Schema) (writtenCall, bool) {
	if v.Kind() != value.Map || v.Len() != 1 {
		return writtenCall{}, false
	}
	e := v.Entries()[0]
	name, dollar := strings.CutPrefix(e.Key, "$")
	var isCall bool
	switch {
	case dollar && s.doc.dialect.is2():
		isCall = !strings.HasPrefix(name, "$")
	case schema.field(e.Key) != nil:
	case listFunctions.has(name):
		isCall = isList(e.Value)
	default:
		isCall = readingFunctions.has(name) || deferredFunctions.has(name) && strings.HasPrefix(name, "get_") ||
			!s.doc.dialect.is2() && s.names.functions[name]
	}
	return writtenCall{name: name, written: e.Key, args: e.Value, place: v.Place()}, isCall
}

func (s *scope) call(c writtenCall, schema *Schema) *Expr {
	e := &Expr{Op: Deferred, Place: c.place, Name: c.written}
	switch c.name {
	case "get_input", "get_input_nf":
		return s.getInput(c)
	case "get_property":
		e.Op = GetProperty
		return s.reference(e, itemsOf(c.args))
	case "get_attribute":
		e.Op = GetAttribute
		return s.reference(e, itemsOf(c.args))
	case "get_nodes_of_type":
		return s.getNodesOfType(e, c)
	case "node_index":
		e.Op = NodeIndex
		return e
	case "relationship_index":
		e.Op = RelationshipIndex
		return e
	case "value":
		return s.valueCall(e, c)
	}
	switch fn := functions[c.name]; {
	case deferredFunctions.has(c.name), s.isDeclared(c.name, fn):
		e.Value = s.pure(listOf, c.place, s.args(itemsOf(c.args), nil)...).Value
	case fn != nil:
		return s.pureCall(e, fn, c, schema)
	default:
		s.warn(c.place, "the function %q is neither built in nor declared, and is never evaluated%s", c.written, s.functionHint(c.name))
	}
	return e
}

func (s *scope) functionHint(name string) string {
	return s.hint(name, "functions", slices.Values(slices.Concat(readingFunctions, slices.Collect(maps.Keys(functions)))))
}

// isDeclared reports whether name means a declared function rather than builtin, which may
// be nil. Only a file's own declaration hides a standard function; in_range is not one.
func (s *scope) isDeclared(name string, builtin *function) bool {
	if builtin == nil || name == "in_range" {
		return s.names.declaresFunction(name)
	}
	return s.doc.root.Get("functions").Get(name) != nil
}

func (s *scope) args(written []*value.Value, schema *Schema) []*Expr {
	args := make([]*Expr, len(written))
	for i, arg := range written {
		args[i] = s.expr(arg, schema)
	}
	return args
}

func (s *scope) pureCall(e *Expr, fn *function, c writtenCall, schema *Schema) *Expr {
	if fn.arithmetic && schema.base() == scalarType {
		e.Schema = schema
	}
	e.Op, e.fn, e.Args = Pure, fn, s.args(itemsOf(c.args), e.Schema)
	if n := len(e.Args); n < fn.min || n > fn.max {
		s.fail(c.place, "%s takes %s, not %d", c.written, fn.arity(), n)
		return faulty(c.place)
	}
	if fn.name == "matches" && e.Args[1].Op == Literal {
		pattern, split, err := compilePattern(textOf(e.Args[1].Value))
		if err != nil {
			s.warn(c.place, "%s is never evaluated: %v", c.written, err)
			return &Expr{Op: Deferred, Place: c.place, Name: c.written}
		}
		e.fn = matcher(pattern)
		s.rule.adviseIf(split)
	}
	return s.fold(e)
}

func (f *function) arity() string {
	switch {
	case f.max == 1:
		return "one argument"
	case f.min == f.max:
		return fmt.Sprintf("%d arguments", f.min)
	case f.max == Unbounded:
		return fmt.Sprintf("%d or more arguments", f.min)
	default:
		return fmt.Sprintf("%d to %d arguments", f.min, f.max)
	}
}

func (s *scope) valueCall(e *Expr, c writtenCall) *Expr {
	if s.rule == nil {
		s.fail(c.place, "%s means something only in a validation", c.written)
		return faulty(c.place)
	}
	e.Op = checkedValue
	return s.within(e, s.args(itemsOf(c.args), nil), c)
}

// within returns the part of e that keys lead to.
func (s *scope) within(e *Expr, keys []*Expr, c writtenCall) *Expr {
	if len(keys) == 0 {
		return e
	}
	return s.fold(&Expr{Op: Pure, Place: c.place, Name: c.written, fn: selectKeys, Args: append([]*Expr{e}, keys...)})
}

// getNodesOfType gives the type its full name, since it may be written under a file's own prefix.
func (s *scope) getNodesOfType(e *Expr, c writtenCall) *Expr {
	args := s.args(itemsOf(c.args), nil)
	if len(args) != 1 {
		s.fail(c.place, "%s takes one argument, not %d", c.written, len(args))
		return faulty(c.place)
	}
	if arg := args[0]; arg.Op == Literal {
		t := s.findType(NodeType, arg.Value)
		if t == nil {
			s.fail(c.place, "%s", s.unknownType(NodeType, arg.Value, &subject{kind: c.written}))
			return faulty(c.place)
		}
		args[0] = literal(value.NewString(t.Name).At(arg.Place))
	}
	e.Op, e.Args = GetNodesOfType, args
	return e
}
