package tosca

import "github.com/berth-io/berth/server/internal/value"

// expr conforms the parts of e that are known. The rest is conformed when it is evaluated.
func (c *typeChecker) expr(e *Expr, s *Schema) *Expr {
	switch {
	case s == nil:
		return e
	case e.Op == Literal:
		return c.literal(e, s)
	case e.IsList() && s.base() == listType:
		return c.listExpr(e, s)
	case e.IsMap() && (s.base() == mapType || s.base() == fieldsType):
		return c.mapExpr(e, s)
	case e.IsList() && s.base() != rangeType:
		c.value(value.NewList(nil).At(e.Place), &Schema{Type: s.Type})
	case e.IsMap():
		c.value(value.NewMap(nil).At(e.Place), &Schema{Type: s.Type})
	}
	return e
}

func (c *typeChecker) literal(e *Expr, s *Schema) *Expr {
	place, pinned := c.place, c.pinned
	c.place, c.pinned, c.lacksDefault = e.Place, e.Name != "", false
	v := c.value(e.Value, s)
	c.place, c.pinned = place, pinned
	if c.lacksDefault && c.failures == 0 {
		return c.expr(asConstructor(e.Value), s)
	}
	if v == e.Value {
		return e
	}
	conformed := *e
	conformed.Value = v
	return &conformed
}

// asConstructor returns a list or map as the function that makes it, so that more can be put in.
func asConstructor(v *value.Value) *Expr {
	e := &Expr{Op: Pure, Place: v.Place(), Name: listOf.name, fn: listOf}
	for _, item := range v.Items() {
		e.Args = append(e.Args, literal(item))
	}
	if v.Kind() == value.Map {
		e.Name, e.fn = mapOf.name, mapOf
	}
	for _, entry := range v.Entries() {
		e.Args = append(e.Args, literal(value.NewString(entry.Key).At(entry.Place)), literal(entry.Value))
	}
	return e
}

func (c *typeChecker) exprWithin(step value.Step, e *Expr, s *Schema) *Expr {
	c.path = append(c.path, step)
	e = c.expr(e, s)
	c.path = c.path[:len(c.path)-1]
	return e
}

func (c *typeChecker) listExpr(e *Expr, s *Schema) *Expr {
	list := *e
	list.Args = make([]*Expr, len(e.Args))
	for i, item := range e.Args {
		list.Args[i] = c.exprWithin(value.Step{Kind: value.IndexStep, Index: i}, item, s.entrySchema())
	}
	return &list
}

func (c *typeChecker) mapExpr(e *Expr, s *Schema) *Expr {
	out, set := *e, map[string]bool{}
	out.Args = nil
	hasFields := s.base() == fieldsType && s.Type.Properties.Len() > 0
	for i := 0; i < len(e.Args); i += 2 {
		key, name := e.Args[i], textOf(e.Args[i].Value)
		if hasFields && key.Op == Literal {
			c.checkField(name, key.Place, s.Type)
		}
		if item := c.exprWithin(value.Step{Key: name}, e.Args[i+1], s.at(name)); !hasFields || !item.isUnset() {
			out.Args, set[name] = append(out.Args, key, item), true
		}
	}
	if !hasFields || !c.linker.spend(s.Type.Properties.Len(), e.Place) {
		return &out
	}
	for field := range s.Type.Properties.All() {
		if set[field.Name] {
			continue
		}
		if def := c.defaultOf(field, value.NewNull().At(e.Place)); def != nil {
			out.Args = append(out.Args, literal(value.NewString(field.Name).At(def.Place)), def)
		}
	}
	return &out
}
