package tosca

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// nodeFilter is a node_filter of either generation. It is linked when first used.
type nodeFilter struct {
	written *value.Value
	scope   *scope

	linked       bool
	tests        []*Expr  // all must be true
	capabilities []string // all must exist; each is a name or a type's full name
}

var filterKeys = keys("properties capabilities")

func (f *nodeFilter) link() {
	if f.linked {
		return
	}
	f.linked = true
	s := f.scope
	if holdsFunction(f.written) && firstOf(f.written, filterKeys...) == nil {
		for _, condition := range itemsOf(f.written) {
			f.require(s.expr(condition, nil))
		}
		return
	}
	s.checkKeys(f.written, filterKeys, &subject{kind: "the node filter"})
	f.linkProperties(f.written, nil)
	for _, e := range namedItems(f.written.Get("capabilities")) {
		name := e.Key
		if t := s.lookUp(s.doc, CapabilityType, name); t != nil && !s.names.parts[name] {
			name = t.Name
		}
		f.capabilities = append(f.capabilities, name)
		f.linkProperties(e.Value, []Step{{Kind: ToCapability, Name: name}})
	}
}

func (f *nodeFilter) require(test *Expr) {
	switch {
	case test == nil:
	case test.fn == functions["and"]:
		for _, arg := range test.Args {
			f.require(arg)
		}
	default:
		f.tests = append(f.tests, test)
	}
}

// linkProperties reads the 1.x form: for each property, constraints or a value it must equal.
func (f *nodeFilter) linkProperties(body *value.Value, steps []Step) {
	s := f.scope
	for _, e := range namedItems(body.Get("properties")) {
		property := &Expr{
			Op: GetProperty, Place: e.Place, Ref: &Reference{Entity: Target, Steps: steps},
			Args: []*Expr{literal(value.NewString(e.Key))},
		}
		clauses := namedItems(e.Value)
		if _, isCall := s.callIn(e.Value, nil); len(clauses) == 0 || isCall && !operators.has(strings.TrimPrefix(clauses[0].Key, "$")) {
			clauses = []value.Entry{{Key: "equal", Value: e.Value, Place: e.Place}}
		}
		for _, clause := range clauses {
			f.require(s.clause(clause, property))
		}
	}
}

// passes reports whether c may pass the filter, which may be nil, and whether that is certain.
func (f *nodeFilter) passes(c *candidate) (passes, certain bool) {
	if f == nil {
		return true, true
	}
	f.link()
	if slices.ContainsFunc(f.capabilities, func(name string) bool { return capabilityOf(c.node.Type, name) == nil }) {
		return false, true
	}
	certain = true
	for _, test := range f.tests {
		outcome, err := evaluator{leaf: c.read, budget: &f.scope.budget}.evaluate(test)
		if errors.Is(err, errUndecided) {
			certain = false
		} else if !outcome.value.Bool() {
			return false, true
		}
	}
	return true, certain
}

// equality returns a property of the target that must have a certain text, if there is one.
func (f *nodeFilter) equality() (property *Expr, text string) {
	if f == nil {
		return nil, ""
	}
	f.link()
	for _, test := range f.tests {
		if test.fn != functions["equal"] || test.Args[0].Op != GetProperty || test.Args[1].Op != Literal {
			continue
		}
		// Text and integers are indexed alike, so the value must be spelt the same as either.
		v := test.Args[1].Value
		if _, isNumeric := floatOf(v); v.IsScalar() && (!isNumeric || asInteger(v).Canonical() == v.Text()) {
			return test.Args[0], v.Text()
		}
	}
	return nil, ""
}

// pathText is the same for references that read the same value.
func pathText(e *Expr) string {
	text := fmt.Sprint(e.Ref.Entity, e.Ref.Steps)
	if e.Ref.Node != nil {
		text += e.Ref.Node.Name
	}
	for _, arg := range e.Args {
		text += " " + arg.Value.String()
	}
	return text
}

// capabilityOf returns a node type's capability by its name or by that of its type, or nil.
func capabilityOf(t *Type, name string) *CapabilityDef {
	if c := t.Capabilities.Get(name); c != nil {
		return c
	}
	for c := range t.Capabilities.All() {
		for ancestor := c.Type; ancestor != nil; ancestor = ancestor.Parent {
			if ancestor.Name == name {
				return c
			}
		}
	}
	return nil
}

// candidate is a node that a filter is tried on, as the target of source.
type candidate struct {
	node, source *Node
	want         wanted
	readSource   bool
}

// read gives a filter the properties that are known without walking the topology.
func (c *candidate) read(e *Expr) (operand, error) {
	if e.Op != GetProperty || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != Literal }) {
		return operand{}, errUndecided
	}
	node, capability, args, err := c.holder(e)
	if err != nil || node == nil {
		return operand{}, err
	}
	name := args.name()
	assigned, def := node.Properties, node.Type.Properties.Get(name)
	if capability != nil {
		assigned, def = nil, capability.Properties.Get(name)
		if set := node.Capability(capability.Name); set != nil {
			assigned = set.Properties
		}
	}
	var expr *Expr
	if a := assigned.Get(name); a != nil {
		expr = a.Value
	} else if def != nil {
		expr = def.Default
	}
	if expr == nil {
		return operand{}, nil
	} else if expr.Op != Literal {
		return operand{}, errUndecided
	}
	found := operand{expr.Value, def.schema()}
	for len(args) > 0 {
		key := args.name()
		found = operand{child(found.value, key), found.schema.at(key)}
	}
	return found, nil
}

// holder follows a reference to a node, or to one of its capabilities. In a filter SELF is
// the relationship that is being made. node is nil if the path leads nowhere.
func (c *candidate) holder(e *Expr) (node *Node, capability *CapabilityDef, args words, err error) {
	node, args = cmp.Or(e.Ref.Node, c.node), e.Args
	steps, atRelationship := e.Ref.Steps, e.Ref.Entity == Self
	switch e.Ref.Entity {
	case Source:
		steps = append([]Step{{Kind: ToSource}}, steps...)
	case Host:
		return nil, nil, nil, errUndecided
	}
	for _, step := range steps {
		switch step.Kind {
		case ToTarget:
		case ToSource:
			if node, c.readSource = c.source, true; node == nil {
				return nil, nil, nil, errUndecided
			}
		case ToCapability:
			if capability = capabilityOf(node.Type, step.Name); capability == nil && atRelationship {
				if step.Name != "" { // it was the property, and keys follow
					args = slices.Concat(words{literal(value.NewString(step.Name))}, args)
				}
				capability = cmp.Or(node.Type.Capabilities.Get(c.want.capabilityName), offered(node.Type, c.want.capability, ""))
			}
			if capability == nil {
				return nil, nil, nil, nil
			}
		default:
			return nil, nil, nil, errUndecided
		}
		atRelationship = false
	}
	return node, capability, args, nil
}
