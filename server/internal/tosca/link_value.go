package tosca

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// typed returns a written value as an expression that conforms to schema.
func (s *scope) typed(written *value.Value, schema *Schema, what subject) *Expr {
	return s.conformed(s.expr(written, schema), schema, what)
}

func (s *scope) conformed(e *Expr, schema *Schema, what subject) *Expr {
	if schema == nil || e.Op == Literal && schema.acceptsAsIs(e.Value) {
		return e
	}
	c := typeChecker{report: s.report, linker: s.linker, subject: what, place: e.Place}
	if e = c.expr(e, schema); c.failures > 0 {
		return faulty(e.Place)
	}
	return e
}

// expr finds the functions in a written value, and applies those that it can. The result
// shares no memory with the document. schema only settles what looks like a function.
func (s *scope) expr(v *value.Value, schema *Schema) *Expr {
	if !s.spend(1, v.Place()) {
		return faulty(v.Place())
	}
	switch v.Kind() {
	case value.Absent:
		return literal(value.NewNull())
	case value.List:
		items := make([]*Expr, v.Len())
		for i, item := range v.Items() {
			items[i] = s.expr(item, schema.entrySchema())
		}
		return s.pure(listOf, v.Place(), items...)
	case value.Map:
		if c, ok := s.callIn(v, schema); ok {
			return s.call(c, schema)
		}
		return s.mapExpr(v, schema)
	case value.String:
		if s.doc.dialect.is2() && strings.HasPrefix(v.Text(), "$") {
			return s.dollarText(v, schema)
		}
	}
	return literal(v.At(v.Place()))
}

func (s *scope) mapExpr(v *value.Value, schema *Schema) *Expr {
	args := make([]*Expr, 0, 2*v.Len())
	for _, e := range v.Entries() {
		name := s.unescaped(e.Key)
		key := literal(value.NewString(name).At(e.Place))
		if e.ComplexKey != nil {
			key = s.expr(e.ComplexKey, schema.keySchema())
		}
		args = append(args, key, s.expr(e.Value, schema.at(name)))
	}
	return s.pure(mapOf, v.Place(), args...)
}

// unescaped returns a key or a name without the `$` that TOSCA 2.0 doubles.
func (s *scope) unescaped(key string) string {
	if s.doc.dialect.is2() && strings.HasPrefix(key, "$$") {
		return key[1:]
	}
	return key
}

// dollarText reads a 2.0 string that starts with `$`: an escape, or a function without arguments.
func (s *scope) dollarText(v *value.Value, schema *Schema) *Expr {
	name := v.Text()[1:]
	switch {
	case strings.HasPrefix(name, "$"):
		return literal(value.NewString(name).At(v.Place()))
	case slices.Contains(bareFunctions, name), s.names.declaresFunction(name):
		return s.call(writtenCall{name: name, written: v.Text(), place: v.Place()}, schema)
	}
	s.warn(v.Place(), "%s starts with $ but names no function, so it is taken as text; write $$ for a literal $%s",
		shown(v), s.hint(name, "bare functions", slices.Values(bareFunctions)))
	return literal(v.At(v.Place()))
}

func (s *scope) pure(fn *function, at value.Place, args ...*Expr) *Expr {
	return s.fold(&Expr{Op: Pure, Place: at, Name: fn.name, Args: args, fn: fn})
}

// fold applies a Pure function now if all its arguments are known.
func (s *scope) fold(e *Expr) *Expr {
	if slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != Literal }) {
		return e
	}
	args := make([]*value.Value, len(e.Args))
	var declared *Schema
	for i, arg := range e.Args {
		args[i], declared = arg.Value, cmp.Or(declared, arg.Schema)
	}
	v, err := e.Apply(args, declared, s.limits)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		if refusal.Class == problem.Exhausted {
			s.stop(refusal)
		}
		*s.faults = append(*s.faults, refusal.Problems...)
		return faulty(e.Place)
	}
	if v = orNull(v); e.IsList() || e.IsMap() {
		v = v.At(e.Place)
	} else if e.fn != selectKeys {
		s.spendText(len(textOf(v)), e.Place)
	}
	return &Expr{Op: Literal, Place: e.Place, Value: v}
}

// assign links the properties or attributes that body assigns. complete says that table
// holds every definition, so that any other name deserves a warning.
func (s *scope) assign(body *value.Value, key valuesKey, table *Table[Property], complete bool, of *subject) Assignments {
	entries := s.section(body, key.key, of)
	if len(entries) == 0 {
		return nil
	}
	assigned := make(Assignments, 0, len(entries))
	for _, e := range entries {
		e.Key = s.unescaped(e.Key)
		def, written := table.Get(e.Key), e.Value
		if def != nil {
			e.Key = def.Name // one copy of the name for all nodes stays in the cache during lookups
		}
		if key == attributesKey {
			written = attributeValue(written, def.schema())
		}
		if def != nil && def.fixed != "" {
			s.checkFixed(def, written, of.part(key.one, e.Key))
		}
		if def == nil && complete {
			s.warn(e.Place, "%s sets the %s %q, which its type does not declare%s",
				of, key.one, e.Key, s.hint(e.Key, table, table.Names()))
		}
		if expr := s.typed(written, def.schema(), subject{kind: key.one, name: e.Key, of: of}); !expr.isUnset() {
			assigned = append(assigned, Assignment{Name: e.Key, Value: expr, Def: def})
		}
	}
	return sorted(assigned)
}

func sorted(a Assignments) Assignments {
	slices.SortFunc(a, func(x, y Assignment) int { return strings.Compare(x.Name, y.Name) })
	return a
}

// attributeValue unwraps the long form of an attribute's assignment, {description, value}.
func attributeValue(written *value.Value, schema *Schema) *value.Value {
	if written.Len() == 1 && written.Get("description") != nil && schema.base() != mapType && schema.base() != fieldsType && schema.base() != anything {
		return nil
	}
	inner, described := written.Get("value"), written.Get("description") != nil
	isLongForm := written.Len() == 2 && described || written.Len() == 1 && schema.base() != mapType
	if inner == nil || !isLongForm || schema.field("value") != nil {
		return written
	}
	return inner
}
