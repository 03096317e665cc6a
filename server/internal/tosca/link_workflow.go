package tosca

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// Workflow is an imperative workflow.
type Workflow struct {
	Name           string
	Place          value.Place
	Description    string
	Metadata       Metadata
	Inputs         Table[Property]
	Preconditions  *value.Value // as written, or nil
	Outputs        *value.Value // likewise
	Implementation *Implementation
	Steps          []*WorkflowStep
}

// WorkflowStep is one step of a Workflow.
type WorkflowStep struct {
	Name                 string
	Place                value.Place
	Target               string // a node or a group
	Relationship         string // a requirement of the target
	Host                 string
	Filter               *value.Value // as written, or nil
	Activities           []Activity
	OnSuccess, OnFailure []string
}

// Activity is one thing that a step or a trigger does.
type Activity struct {
	Kind   string // delegate, set_state, call_operation or inline
	Place  value.Place
	Value  string // the workflow, the state or the operation
	Inputs Assignments
}

var activityKinds = keys("delegate set_state call_operation inline")

func (s *scope) linkWorkflows(topology *value.Value) {
	if topology.Get("workflows") == nil { // Alien4Cloud once kept them beside the topology
		topology = s.doc.root
	}
	for _, e := range s.section(topology, "workflows", topologySubject) {
		s.template.Workflows = append(s.template.Workflows, s.lenient().workflow(e))
	}
}

func (s *scope) workflow(e value.Entry) *Workflow {
	of := &subject{kind: "workflow", name: e.Key}
	w := &Workflow{
		Name: e.Key, Place: e.Place, Description: s.description(e.Value, of), Metadata: s.metadata(e.Value, of),
		Preconditions: s.asWritten(firstOf(e.Value, "precondition", "preconditions")), Outputs: s.asWritten(e.Value.Get("outputs")),
		Implementation: s.implementation(e.Value.Get("implementation"), holder{of: of}),
	}
	for _, input := range s.section(e.Value, "inputs", of) {
		def := &Property{Name: input.Key, Place: input.Place}
		s.linkParameter(def, input.Value, of.part("input", input.Key))
		w.Inputs.set(input.Key, def)
	}
	s.workflowInputs = w.Inputs
	for _, step := range s.section(e.Value, "steps", of) {
		w.Steps = append(w.Steps, s.step(step, e.Value.Get("steps"), of.part("step", step.Key)))
	}
	return w
}

func (s *scope) asWritten(v *value.Value) *value.Value {
	if v.IsNull() {
		return nil
	}
	return s.detached(v)
}

// step also reads the older keys of Alien4Cloud: node, activity and on-success.
func (s *scope) step(e value.Entry, steps *value.Value, of *subject) *WorkflowStep {
	target := firstOf(e.Value, "target", "node")
	step := &WorkflowStep{
		Name: e.Key, Place: e.Place, Target: textOf(target), Relationship: textOf(e.Value.Get("target_relationship")),
		Host: textOf(e.Value.Get("operation_host")), Filter: s.asWritten(e.Value.Get("filter")),
		Activities: s.activities(firstOf(e.Value, "activities", "activity"), of),
	}
	if target.IsScalar() && s.member(target, of) != nil && !s.doc.dialect.alien {
		s.checkCalls(step, of)
	}
	following := func(keys ...string) (names []string) {
		for _, next := range itemsOf(firstOf(e.Value, keys...)) {
			if s.spend(1, next.Place()) && steps.Get(textOf(next)) == nil {
				s.fail(next.Place(), "%s leads to the step %s, which does not exist%s", of, shown(next), s.hint(textOf(next), steps, steps.Keys()))
			}
			names = append(names, textOf(next))
		}
		return names
	}
	step.OnSuccess, step.OnFailure = following("on_success", "on-success"), following("on_failure", "on-failure")
	return step
}

func (s *scope) activities(written *value.Value, of *subject) []Activity {
	var all []Activity
	for _, e := range namedItems(written) {
		if !s.spend(1, e.Place) || !activityKinds.has(e.Key) {
			if hint := s.hint(e.Key, "activities", slices.Values(activityKinds)); hint != "" {
				s.warn(e.Place, "%s has the unknown activity %q, which is ignored%s", of, e.Key, hint)
			}
			continue
		}
		a := Activity{Kind: e.Key, Place: e.Place, Value: textOf(e.Value) + textOf(firstOf(e.Value, "operation", "workflow"))}
		for _, input := range namedItems(e.Value.Get("inputs")) {
			var p Property
			if s.linkParameter(&p, input.Value, of.part("input", input.Key)); p.Default != nil {
				a.Inputs = append(a.Inputs, Assignment{Name: input.Key, Value: p.Default})
			}
		}
		a.Inputs = sorted(a.Inputs)
		all = append(all, a)
	}
	return all
}

// checkCalls holds each call_operation of a step against the operation of its target.
func (s *scope) checkCalls(step *WorkflowStep, of *subject) {
	n := s.template.nodes[step.Target]
	if n == nil || n.Type.incomplete {
		return
	}
	all := n.layers()
	if step.Relationship != "" {
		at := slices.IndexFunc(n.Requirements, func(r Requirement) bool { return r.Is(step.Relationship) })
		if !s.spend(len(n.Requirements)/stepsPerValue, step.Place) || at < 0 || n.Requirements[at].Relationship == nil {
			return
		}
		all = n.Requirements[at].layers()
	}
	for _, call := range step.Activities {
		if call.Kind != "call_operation" {
			continue
		}
		if op, hint := s.called(call, all); op == nil {
			s.warn(call.Place, "%s calls %q, which is no operation of its target%s", of, call.Value, hint)
		} else if s.doc.dialect.version >= 13 {
			s.checkCallInputs(call, op, of)
		}
	}
}

// called returns the operation that a call names, by its interface's name or type, or else a near match.
func (s *scope) called(call Activity, all layers) (*Operation, string) {
	dot := strings.LastIndexByte(call.Value, '.')
	written, operation := call.Value[:max(dot, 0)], call.Value[dot+1:]
	var known []string
	for name := range all.interfaceNames().Names() {
		defs, typ := all.definitions(name)
		names := operationNames(defs)
		if !s.spend(1+names.Len()/stepsPerValue, call.Place) {
			break
		}
		named := dot < 0 || name == s.interfaceName(written) || typ != nil && typ.DerivesFrom(s.lookUp(s.doc, InterfaceType, written))
		if named && (names.Get(operation) != nil || typ != nil && typ.incomplete) {
			return new(merged(defs, operation)), ""
		}
		for other := range names.Names() {
			known = append(known, name+"."+other)
		}
	}
	return nil, s.hint(call.Value, &known, slices.Values(known))
}

func (s *scope) checkCallInputs(call Activity, op *Operation, of *subject) {
	if !s.spend(op.Inputs.Len(), call.Place) {
		return
	}
	for def := range op.Inputs.All() {
		if def.Required && def.Default == nil && call.Inputs.Get(def.Name) == nil {
			s.warn(call.Place, "%s calls %q without its required input %q", of, call.Value, def.Name)
		}
	}
	for _, given := range call.Inputs {
		def, at := op.Inputs.Get(given.Name), given.Value.Place
		switch from := s.workflowInputs.Get(given.Value.Name); {
		case def == nil && s.doc.dialect.is2():
			s.warn(at, "%s gives %q the input %q, which it does not declare%s", of, call.Value, given.Name, s.hint(given.Name, op, op.Inputs.Names()))
		case def == nil:
		case given.Value.Op != WorkflowInput:
			s.conformed(given.Value, def.Schema, *of.part("input", given.Name))
		case !def.Schema.accepts(from.Schema):
			s.warn(at, "%s gives the input %q of %q, of the type %s, the workflow's input %q, of the type %s",
				of, given.Name, call.Value, def.Schema.Type.Name, from.Name, from.Schema.Type.Name)
		case def.Required && !from.Required && cmp.Or(from.Default, def.Default) == nil:
			s.warn(at, "%s gives the required input %q of %q the workflow's input %q, which is optional", of, given.Name, call.Value, from.Name)
		}
	}
}

// accepts reports whether values of another type are of the kind that s holds.
func (s *Schema) accepts(other *Schema) bool {
	mine, theirs := s.base(), other.base()
	return mine == theirs || mine == anything || theirs == anything ||
		(mine == floatType || mine == numberType) && (theirs == integerType || theirs == floatType)
}
