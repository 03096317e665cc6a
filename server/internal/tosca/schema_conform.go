package tosca

import (
	"fmt"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// Conform converts v to the declared type, fills in defaults at every depth and checks the
// constraints. Null stays null. The error is a *problem.Error; its problems are placed
// at pos, and their messages start with what, such as `property "port" of node "web"`.
func (s *Schema) Conform(v *value.Value, pos problem.Pos, what string) (*value.Value, error) {
	return s.conform(v, pos, what, false)
}

// ConformReported is Conform for a value that no stored template holds, and that is therefore
// refused for any constraint that it breaks.
func (s *Schema) ConformReported(v *value.Value, what string) (*value.Value, error) {
	return s.conform(v, problem.Pos{}, what, true)
}

func (s *Schema) conform(v *value.Value, pos problem.Pos, what string, strict bool) (*value.Value, error) {
	if s == nil || v.IsNull() || s.acceptsAsIs(v) {
		return v, nil
	}
	c := typeChecker{report: newReport(), subject: subject{kind: what}, place: value.PlaceOf(pos), pinned: true, isData: true, strict: strict}
	if v = c.value(v, s); c.failures > 0 {
		return nil, c.faults.Err(ReasonInvalidTemplate)
	}
	return v, nil
}

// acceptsAsIs is the short way for the commonest values.
func (s *Schema) acceptsAsIs(v *value.Value) bool {
	base, kind := s.base(), v.Kind()
	fits := base == stringType && kind == value.String || base == integerType && kind == value.Int ||
		base == booleanType && kind == value.Bool && (v.Text() == "true" || v.Text() == "false")
	return fits && len(s.rules)+len(s.Type.rules) == 0
}

// typeChecker makes one value conform to its schema.
type typeChecker struct {
	report
	// linker is nil once the template is loaded. Until then defaults and constraints are
	// linked when first needed, work is counted, and warnings are given.
	linker  *linker
	subject subject
	place   value.Place // of the whole value
	pinned  bool        // the value was written elsewhere, so findings go to place
	isData  bool        // the value was given or evaluated, not written in a template
	strict  bool        // no rule is merely advisory
	path    value.Path
	node    *Node // whose other properties a rule may read, once they are all linked

	failures     int
	lacksDefault bool // a field was left out because its default is a function
}

func (c *typeChecker) where(v *value.Value) (value.Place, string) {
	place, what := v.Place(), c.subject.String()
	if c.pinned || place == (value.Place{}) {
		place = c.place
	}
	if len(c.path) > 0 {
		what += ", at " + c.path.String()
	}
	return place, what
}

func (c *typeChecker) refuse(v *value.Value, format string, args ...any) *value.Value {
	c.failures++
	place, what := c.where(v)
	c.fail(place, "%s: %s", what, fmt.Sprintf(format, args...))
	return v
}

func (c *typeChecker) warnOf(v *value.Value, format string, args ...any) {
	if c.linker != nil {
		place, what := c.where(v)
		c.warn(place, "%s: %s", what, fmt.Sprintf(format, args...))
	}
}

func (c *typeChecker) mismatch(v *value.Value, s *Schema, wanted string) *value.Value {
	if primitives[s.Type.Name] != s.Type {
		wanted += " (" + s.Type.Name + ")"
	}
	return c.refuse(v, "%s is needed, not %s", wanted, shown(v))
}

func (c *typeChecker) value(v *value.Value, s *Schema) *value.Value {
	if s == nil || v.IsNull() || s.acceptsAsIs(v) {
		return v
	}
	if c.isLeftBlank(v, s) {
		if s.base() == stringType || s.base() == anything {
			return v
		}
		return value.NewNull().At(v.Place())
	}
	before := c.failures
	switch s.base() {
	case listType:
		v = c.list(v, s)
	case mapType:
		v = c.entries(v, s)
	case fieldsType:
		v = c.fields(v, s)
	default:
		v = c.primitive(v, s)
	}
	if c.failures == before {
		c.enforce(s.Type.rules, v, s)
		c.enforce(s.rules, v, s)
	}
	return v
}

// isLeftBlank tells the empty text that Alien4Cloud's editor saves for a field not filled in.
func (c *typeChecker) isLeftBlank(v *value.Value, s *Schema) bool {
	alien := s.dialect.alien || c.linker != nil && c.linker.docs[0].dialect.alien
	return alien && v.Kind() == value.String && v.Text() == ""
}

func (c *typeChecker) within(step value.Step, v *value.Value, s *Schema) *value.Value {
	c.path = append(c.path, step)
	v = c.value(v, s)
	c.path = c.path[:len(c.path)-1]
	return v
}

func (c *typeChecker) list(v *value.Value, s *Schema) *value.Value {
	if v.Kind() != value.List {
		return c.mismatch(v, s, "a list")
	}
	entry := s.entrySchema()
	if entry == nil {
		return v
	}
	items := make([]*value.Value, v.Len())
	for i, item := range v.Items() {
		items[i] = c.within(value.Step{Kind: value.IndexStep, Index: i}, item, entry)
	}
	return value.NewList(items).At(v.Place())
}

func (c *typeChecker) entries(v *value.Value, s *Schema) *value.Value {
	if v.Kind() != value.Map {
		return c.mismatch(v, s, "a map")
	}
	key, entry := s.keySchema(), s.entrySchema()
	if key == nil && entry == nil {
		return v
	}
	entries := make([]value.Entry, v.Len())
	for i, e := range v.Entries() {
		step := value.Step{Key: e.Key}
		if key.base() != anything && key.base() != fieldsType {
			c.within(step, value.NewString(e.Key).At(e.Place), key)
		}
		e.Value = c.within(step, e.Value, entry)
		entries[i] = e
	}
	return value.NewMap(entries).At(v.Place())
}

func (c *typeChecker) fields(v *value.Value, s *Schema) *value.Value {
	t := s.Type
	if t.Properties.Len() == 0 {
		return v // it says nothing of its values
	}
	if v.Kind() != value.Map {
		return c.mismatch(v, s, "a map")
	}
	if c.linker != nil && !c.linker.spend(t.Properties.Len(), c.place) {
		return v
	}
	var out value.MapBuilder
	for _, e := range v.Entries() {
		c.checkField(e.Key, e.Place, t)
		if field := t.Properties.Get(e.Key); field.overriddenBy(e.Value) {
			c.warnOf(e.Value, "the field %q is fixed at %s, and cannot be given another value", e.Key, field.fixed)
		}
		if e.Value = c.within(value.Step{Key: e.Key}, e.Value, s.at(e.Key)); !e.Value.IsNull() {
			out.Set(e)
		}
	}
	for field := range t.Properties.All() {
		if out.Find(field.Name) != nil {
			continue
		}
		if def := c.defaultOf(field, v); def != nil && def.Op == Literal {
			out.Set(value.Entry{Key: field.Name, Value: def.Value, Place: def.Place})
		} else if def != nil {
			c.lacksDefault = true
		}
	}
	return value.NewMap(out.Entries()).At(v.Place())
}

func (c *typeChecker) checkField(name string, at value.Place, t *Type) {
	if c.linker != nil && t.Properties.Get(name) == nil && !t.incomplete {
		c.warnOf(value.NewNull().At(at), "data type %q has no field %q%s",
			t.Name, name, c.linker.hint(name, "fields of "+t.Name, t.Properties.Names()))
	}
}

// defaultOf returns the default of a field that v leaves unset, and warns if one is missed.
func (c *typeChecker) defaultOf(field *Property, v *value.Value) *Expr {
	if c.linker == nil {
		return field.Default
	}
	def := c.linker.defaultOf(field, c.place)
	if def == nil && field.Required && field.Schema.base() != nullType {
		c.warnOf(v, "the required field %q is not set", field.Name)
	}
	return def
}
