package topology

import (
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// The attributes that every instance has.
const (
	attributeState = "state"
	attributeID    = "tosca_id"
	attributeName  = "tosca_name"

	initialState = "initial"
)

// Query names a property or an attribute, or with Keys a part of one.
type Query struct {
	Capability string // empty for the node's own
	Name       string
	Keys       []string
}

// Lookup is the answer to a Query.
type Lookup struct {
	Value  *value.Value // nil if it was not found
	Source Source
}

// Found reports whether there is a value.
func (l Lookup) Found() bool { return l.Value != nil }

// settled reports whether the search ends here, with a value or with a reason to wait.
func (l Lookup) settled() bool { return l.Value != nil && l.Value != empty || l.Source.Waits != "" }

// empty is the value of what is optional and unset. It is told from "" by its address.
var empty = value.NewString("")

// Origin says what kind of place a value came from.
type Origin uint8

// The origins.
const (
	Nowhere      Origin = iota
	FromTemplate        // the node template assigns it
	FromType            // a type's default
	FromInstance        // it was reported for the instance
	FromBerth           // every instance starts with it
	FromService         // the deployment that substitutes the node exposes it
	FromOptional        // it is unset, and declared optional
)

// Source explains a Lookup.
type Source struct {
	Origin   Origin
	Node     *Node       // that gave the value: the one asked, or one of its hosts
	Instance ID          // of Node, for FromInstance and FromBerth
	Type     *tosca.Type // that holds the default or the declaration
	Expr     *tosca.Expr // what was written there, or nil
	Service  string      // the id of the deployment, for FromService
	// Waits says why there is no value yet, if something is known to be missing.
	Waits string
	// Reads are the first few values that a function was computed from, followed to where each
	// was written or reported.
	Reads []Source

	place  value.Place
	schema *tosca.Schema // the declared type of the value
}

// Pos returns where the value, or the declaration, was written.
func (s Source) Pos() problem.Pos { return s.place.Pos() }

// Function returns the name of the function that was written there, if one was.
func (s Source) Function() string {
	if s.Expr == nil || s.Input() != "" || s.Expr.Op == tosca.Literal || s.Expr.IsList() || s.Expr.IsMap() || s.Expr.IsFaulty() {
		return ""
	}
	return s.Expr.Name
}

// Input returns the input of the template or of a workflow that was written there, if one was.
func (s Source) Input() string {
	if s.Expr == nil || s.Expr.Op != tosca.Literal && s.Expr.Op != tosca.WorkflowInput {
		return ""
	}
	return s.Expr.Name
}

// Arguments returns those of a function that Berth never evaluates, so that the caller can.
func (s Source) Arguments() []string {
	if s.Expr == nil || s.Expr.Op != tosca.Deferred {
		return nil
	}
	return itemTexts(s.Expr.Value)
}

// AppendThrough appends the hosts that a question to asked went through, nearest first, up to
// and including the one that answered.
func (s Source) AppendThrough(names []string, asked *Node) []string {
	if s.Node == nil || !asked.IsHostedOn(s.Node) {
		return names
	}
	names = slices.Grow(names, int(asked.depth-s.Node.depth))
	for asked != s.Node {
		asked = asked.host
		names = append(names, asked.Name())
	}
	return names
}

// Property looks up a property of n. What differs by instance is answered for the first.
func (v *View) Property(n *Node, q Query) Lookup { return v.InstanceProperty(n, firstInstance, q) }

// InstanceProperty looks up a property as one instance of n sees it.
func (v *View) InstanceProperty(n *Node, id ID, q Query) Lookup {
	e := v.evaluator()
	return e.find(v.scope(n, id), question{capability: q.Capability, name: q.Name, keys: q.Keys})
}

// Attribute looks up an attribute of one instance of n. That of a capability may also be
// named `capabilities.CAP.NAME`.
func (v *View) Attribute(n *Node, id ID, q Query) Lookup {
	e, at := v.evaluator(), v.scope(n, id)
	asked := question{attribute: true, capability: q.Capability, name: q.Name, keys: q.Keys}.normal(n)
	found := e.find(at, asked)
	if !found.Found() && found.Source.Waits == "" && len(q.Keys) == 0 {
		found.Source.Waits = e.unreported(at, asked)
	}
	return found
}

// InstanceState returns the attribute `state` of one instance of n.
func (v *View) InstanceState(n *Node, id ID) string {
	return v.Attribute(n, id, Query{Name: attributeState}).Value.Text()
}

// Output evaluates one of the template's outputs.
func (v *View) Output(output *tosca.Assignment) Lookup {
	e := v.evaluator()
	found := e.read(scope{view: v, id: firstInstance}, assigned(output, "output", ""), nil)
	found.Source.Origin = FromTemplate
	return found
}
