package tosca

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

var topologySubject = &subject{kind: "the topology"}

func (s *scope) declareInputs(topology, given *value.Value) {
	for _, e := range s.section(topology, "inputs", topologySubject) {
		of := &subject{kind: "input", name: e.Key}
		def, written := s.parameter(e, of)
		s.template.Inputs = append(s.template.Inputs, Assignment{Name: e.Key, Def: def})
		p := &pending{def: def, onCycle: func() { s.fail(e.Place, "%s needs itself, in a cycle of inputs or defaults", of) }}
		p.link = func() *Expr {
			inner := *s
			inner.defaultFor = p
			return inner.inputValue(def, written, given.Get(e.Key), of)
		}
		s.inputs[e.Key] = p
	}
	for _, e := range given.Entries() {
		if s.inputs[e.Key] == nil {
			s.warn(e.Place, "a value is given for the input %q, which the template does not declare%s", e.Key, s.inputHint(e.Key))
		}
	}
}

// parameter reads an input or an output: a definition that may carry a value, or a bare value.
func (s *scope) parameter(e value.Entry, of *subject) (def *Property, written *value.Value) {
	def = &Property{Name: e.Key, Place: e.Place, Required: true}
	if !s.isDefinition(e.Value, nil) {
		return def, e.Value
	}
	s.readDefinition(def, e.Value, of)
	return def, firstOf(e.Value, "value", "default")
}

func (s *scope) inputValue(def *Property, written, given *value.Value, of *subject) *Expr {
	if !given.IsNull() {
		e := s.givenValue(given, def)
		c := typeChecker{report: s.report, linker: s.linker, subject: *of, place: e.Place, isData: true}
		if e = c.expr(e, def.Schema); c.failures > 0 {
			return faulty(e.Place)
		} else if !e.isUnset() {
			return e
		}
	}
	if !written.IsNull() {
		return s.typed(written, def.Schema, *of)
	}
	if def.Required && def.Schema.base() != nullType {
		s.warn(def.Place, missingInput, def.Name)
		s.needInputs(def)
		e := faulty(def.Place)
		e.Value = value.NewString(fmt.Sprintf(missingInput, def.Name))
		return e
	}
	return nil
}

const missingInput = "input %q is required, and has neither a value nor a default"

// needInputs says that what is being linked reads inputs that have no value. That refuses the
// template only if its nodes depend on it.
func (s *scope) needInputs(missing ...*Property) {
	for _, def := range missing {
		if p := s.defaultFor; p == nil {
			s.fail(def.Place, missingInput, def.Name)
		} else if s.spend(1+len(p.missing)/stepsPerValue, def.Place) && !slices.Contains(p.missing, def) {
			p.missing = append(p.missing, def)
		}
	}
}

// givenValue takes what the caller gave as data, in which nothing is a function. Text that
// is given for a list, a map or a data type is read as YAML.
func (s *scope) givenValue(given *value.Value, def *Property) *Expr {
	base := def.Schema.base()
	if given.Kind() == value.String && (base == listType || base == mapType || base == rangeType || base == fieldsType) {
		docs, _, err := yaml.ReadAny("input "+def.Name, given.Text(), yaml.Options{Limits: s.limits})
		if err == nil && len(docs) == 1 && !docs[0].IsScalar() {
			given = docs[0]
		}
	}
	e := literal(s.detached(given))
	if given.Pos().Line == 0 {
		e.Place = def.Place
	}
	return e
}

// detached returns a copy of v that keeps no document alive.
func (s *scope) detached(v *value.Value) *value.Value {
	if !s.spend(1, v.Place()) {
		return value.NewNull()
	}
	switch v.Kind() {
	case value.List:
		items := make([]*value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = s.detached(item)
		}
		return value.NewList(items).At(v.Place())
	case value.Map:
		entries := make([]value.Entry, v.Len())
		for i, e := range v.Entries() {
			entries[i] = value.Entry{Key: e.Key, Value: s.detached(e.Value), Place: e.Place}
		}
		return value.NewMap(entries).At(v.Place())
	default:
		return v.At(v.Place())
	}
}

// linkInputs links the inputs that nothing has needed too, and keeps those that are set.
func (s *scope) linkInputs() {
	inputs := s.template.Inputs
	for i := range inputs {
		inputs[i].Value = s.use(s.inputs[inputs[i].Name], inputs[i].Def.Place)
	}
	s.template.Inputs = sorted(slices.DeleteFunc(inputs, func(a Assignment) bool { return a.Value == nil }))
}

func (s *scope) inputHint(name string) string { return s.hint(name, "inputs", maps.Keys(s.inputs)) }

func (s *scope) getInput(c writtenCall) *Expr {
	w := s.withIndexWord(s.args(itemsOf(c.args), nil))
	if def := s.workflowInputs.Get(w.peek()); def != nil {
		return s.within(&Expr{Op: WorkflowInput, Place: c.place, Name: def.Name, Schema: def.Schema}, w[1:], c)
	}
	if len(w) > 0 && w[0].Op != Literal {
		return s.within(s.allInputs(c.place), w, c)
	}
	if w.peek() == "" {
		s.fail(c.place, "%s needs the name of an input", c.written)
		return faulty(c.place)
	}
	if s.inputs[w.peek()] == nil {
		if parts := pathParts(w.peek(), w[0].Place); s.inputs[words(parts).peek()] != nil {
			w = slices.Concat(parts, w[1:])
		}
	}
	place := w[0].Place
	name := w.name()
	if s.inputs[name] == nil {
		s.fail(place, "%s names the input %q, which is not declared%s", c.written, name, s.inputHint(name))
		return faulty(c.place)
	}
	e := s.input(name, c.place)
	if len(w) == 0 || e.isUnset() || e.IsFaulty() {
		return e
	}
	if e.Value.IsScalar() {
		s.fail(c.place, "%s looks for a key in the input %q, which is %s", c.written, name, e.Value.Kind())
		return faulty(c.place)
	}
	// Only the part that is selected is used here, not the whole input.
	s.values -= s.inputs[name].cost
	if e = s.within(e, w, c); e.Op == Literal {
		e.Name, e.Value = name, s.detached(e.Value)
		if e.Value.IsNull() {
			s.warn(c.place, "the input %q has nothing at these keys, so this value is unset", name)
		}
	}
	return e
}

func (s *scope) input(name string, at value.Place) *Expr {
	p := s.inputs[name]
	e := s.use(p, at)
	switch s.needInputs(p.missing...); {
	case e == nil:
		return &Expr{Op: Literal, Place: at, Name: name, Value: value.NewNull()}
	case e.Op == Literal:
		return &Expr{Op: Literal, Place: at, Name: name, Value: e.Value, Schema: p.def.schema()}
	default:
		return e
	}
}

// allInputs returns the inputs as a map, for a call whose input's name is itself computed.
func (s *scope) allInputs(at value.Place) *Expr {
	var args []*Expr
	for _, name := range slices.Sorted(maps.Keys(s.inputs)) {
		if !s.spend(1, at) {
			break
		}
		args = append(args, literal(value.NewString(name)), s.input(name, at))
	}
	return s.pure(mapOf, at, args...)
}

func (s *scope) linkOutputs(topology *value.Value) {
	var outputs Assignments
	for _, e := range s.section(topology, "outputs", topologySubject) {
		of := &subject{kind: "output", name: e.Key}
		def, written := s.parameter(e, of)
		var expr *Expr
		if mapping := e.Value.Get("mapping"); written.IsNull() && isList(mapping) {
			expr = s.reference(&Expr{Op: GetAttribute, Place: mapping.Place(), Name: "mapping"}, mapping.Items())
		} else if written.IsNull() {
			s.warn(e.Place, "%s has no value", of)
		} else {
			expr = s.typed(written, def.Schema, *of)
		}
		if !expr.isUnset() {
			outputs = append(outputs, Assignment{Name: e.Key, Value: expr, Def: def})
		}
	}
	s.template.Outputs = sorted(outputs)
}
