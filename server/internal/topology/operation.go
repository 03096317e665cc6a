package topology

import (
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// FirstInstance stands for whichever instance of a node is its first.
const FirstInstance = firstInstance

// Context is what SELF, HOST, SOURCE and TARGET mean. In the zero Context they mean nothing.
type Context struct {
	Node         *Node
	Instance     ID
	Relationship *tosca.Requirement // of Node, or nil
	// Target is the instance that TARGET means. It is nil for the first that the relationship leads to.
	Target *ID
}

// enter returns an evaluator and a scope for a context.
func (v *View) enter(c Context) (*evaluator, scope) {
	e, s := v.evaluator(), scope{view: v, site: site{node: c.Node, relationship: c.Relationship}, id: c.Instance}
	if c.Node == nil {
		s.id = firstInstance
	}
	if c.Relationship != nil && c.Target != nil {
		s.id = e.instance(s)
		s.index = e.indexOf(s, *c.Target)
		e.peer = peer{requirement: c.Relationship, from: s.id, to: *c.Target}
	}
	return &e, s
}

// indexOf returns the $relationship_index of the relationship of s that leads to target.
func (e *evaluator) indexOf(s scope, target ID) int {
	r := s.relationship
	count, _ := e.relationshipCount(s, r)
	for s.index = 0; r.TargetIndex != nil && s.index < min(count, s.view.Instances(s.view.Target(r)).Len()); s.index++ {
		if paired, ok := e.across(s, r); ok && paired.id == target {
			return s.index
		}
	}
	return e.targets(s, r).Position(target)
}

// Operation is an operation with the values of its inputs.
type Operation struct {
	tosca.Operation
	Values []NamedLookup
}

// Operations returns those of the context's relationship if it has one, and else those of its node.
func (v *View) Operations(c Context) []Operation {
	e, s := v.enter(c)
	return e.operations(s)
}

func (e *evaluator) operations(s scope) (all []Operation) {
	var declared []tosca.Operation
	if s.relationship != nil {
		declared = s.relationship.Operations(s.node.def)
	} else {
		declared = s.node.def.Operations()
	}
	for _, op := range declared {
		if s.relationship == nil {
			op.Outputs = s.node.def.WithOperationOutputs(op)
		}
		all = append(all, Operation{Operation: op, Values: e.inputs(s, op.Inputs)})
	}
	return all
}

func (e *evaluator) inputs(s scope, inputs tosca.Table[tosca.Property]) (all []NamedLookup) {
	for def := range inputs.All() {
		found := Lookup{Source: Source{Waits: "it is declared without a value, for the caller to give", Type: def.Owner, place: def.Place}}
		if def.Default != nil {
			found = e.read(s, defaulted(def, "input", ""), nil)
			found.Source.Origin, found.Source.Node, found.Source.Type = FromTemplate, s.node, def.DefaultOwner
			if def.DefaultOwner != nil {
				found.Source.Origin = FromType
			}
		} else if !def.Required {
			found = optional(def)
		}
		all = append(all, NamedLookup{def.Name, found})
	}
	return all
}

// Inputs looks up the defaults of a workflow's inputs.
func (v *View) Inputs(inputs tosca.Table[tosca.Property]) []NamedLookup {
	e, s := v.enter(Context{})
	return e.inputs(s, inputs)
}

// Properties looks up what a group, a policy, an artifact or an activity assigns, and what its
// type declares. t may be nil.
func (v *View) Properties(c Context, assigned tosca.Assignments, t *tosca.Type) []NamedLookup {
	h := holder{properties: values{assigned: assigned}}
	if t != nil {
		h.properties.declared = t.Properties
	}
	e, s := v.enter(c)
	return e.properties(s, h)
}

// Present returns names without the nodes that were deleted after loading.
func (d *Deployment) Present(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return d.template.Node(name) != nil && d.Find(name) == nil })
}

// Evaluate returns the value of any expression, with the warnings that a template would get for it.
func (v *View) Evaluate(c Context, written *value.Value, lim limits.Limits) (Lookup, problem.List, error) {
	expr, warnings, err := v.template.Expression(written, lim)
	if err != nil {
		return Lookup{}, nil, err
	}
	e, s := v.enter(c)
	found := e.read(s, function{expr: expr, kind: "the expression"}, nil)
	found.Source.Origin, found.Source.Node, found.Source.place = FromTemplate, c.Node, value.Place{}
	return found, warnings, nil
}
