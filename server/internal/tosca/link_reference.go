package tosca

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var entities = map[string]Entity{
	"SELF": Self, "HOST": Host, "SOURCE": Source, "TARGET": Target, "R_TARGET": Target, "REQ_TARGET": Self,
}

// words are the arguments of a reference that are still to be read.
type words []*Expr

// peek returns the next word's text, or nothing if it is computed or there is none.
func (w words) peek() string {
	if len(w) == 0 || w[0].Op != Literal {
		return ""
	}
	return textOf(w[0].Value)
}

func (w *words) next() *Expr {
	word := (*w)[0]
	*w = (*w)[1:]
	return word
}

// take reads a keyword. The last word is never one: it is the name that is asked for.
func (w *words) take(keyword string) bool {
	if len(*w) < 2 || w.peek() != keyword {
		return false
	}
	w.next()
	return true
}

func (w *words) name() string { return textOf(w.next().Value) }

// index reads a number, ALL or a function, if one is next.
func (w *words) index() *Expr {
	if len(*w) < 2 || (*w)[0].Op == Literal && (*w)[0].Value.Kind() != value.Int && w.peek() != "ALL" {
		return nil
	}
	return w.next()
}

// withIndexWord reads INDEX after the first word as the position of the instance, in a template
// whose nodes have TOSCA 1.3's instance_count or occurrences.
func (s *scope) withIndexWord(w words) words {
	for i := range w {
		if s.names.indexWord && i > 0 && w[i:].peek() == "INDEX" {
			w[i] = &Expr{Op: NodeIndex, Place: w[i].Place, Name: "INDEX"}
		}
	}
	return w
}

// reference completes a GetProperty or GetAttribute from its written arguments.
func (s *scope) reference(e *Expr, written []*value.Value) *Expr {
	w := s.withIndexWord(s.args(written, nil))
	if len(w) < 2 || w.peek() == "" {
		s.fail(e.Place, "%s needs a node, or a word such as SELF, and then a name", e.Name)
		return faulty(e.Place)
	}
	place := w[0].Place
	first := w.name()
	e.Ref = &Reference{}
	var isKeyword bool
	if e.Ref.Entity, isKeyword = entities[first]; !isKeyword {
		if e.Ref.Entity, e.Ref.Node = Named, s.template.nodes[first]; e.Ref.Node == nil {
			return s.referenceToOther(e, first, place, w)
		}
	}
	if first == "REQ_TARGET" && len(w) > 1 {
		e.Ref.Steps = []Step{{Kind: ToRelationship, Name: w.name()}, {Kind: ToTarget}}
	} else if s.doc.dialect.is2() {
		e.Ref.Steps = readSteps(&w)
	}
	e.Args = s.splitPath(w)
	return e
}

// readSteps reads the path of TOSCA 2.0.
func readSteps(w *words) (steps []Step) {
	if index := w.index(); index != nil {
		steps = append(steps, Step{Kind: ToInstance, Index: index})
	}
	for {
		last := ToInstance
		if len(steps) > 0 {
			last = steps[len(steps)-1].Kind
		}
		switch {
		case w.take("SOURCE"):
			steps = append(steps, Step{Kind: ToSource})
		case w.take("TARGET"):
			steps = append(steps, Step{Kind: ToTarget})
		case w.take("RELATIONSHIP"):
			step := Step{Kind: ToRelationship}
			if last != ToCapability && len(*w) > 1 {
				step.Name = w.name()
			}
			step.Index = w.index()
			steps = append(steps, step)
		case w.take("CAPABILITY"):
			step := Step{Kind: ToCapability}
			if last != ToRelationship && len(*w) > 1 && w.peek() != "RELATIONSHIP" {
				step.Name = w.name()
			}
			steps = append(steps, step)
		default:
			return steps
		}
	}
}

// referenceToOther handles a first word that is no node: a relationship template, or a mistake.
func (s *scope) referenceToOther(e *Expr, name string, at value.Place, w words) *Expr {
	template := s.relationships[name]
	if template == nil {
		s.fail(at, "%s names the node %q, which does not exist%s", e.Name, name, s.nodeHint(name))
		return faulty(e.Place)
	}
	r := s.linkRelationshipTemplate(template, at)
	if e.Op == GetAttribute {
		e.Ref, e.Args = &Reference{Entity: NamedRelationship, Relationship: r}, w
		return e
	}
	name, found := w.name(), &Expr{Op: Literal, Place: e.Place, Value: value.NewNull()}
	if a := r.Properties.Get(name); a != nil {
		found = a.Value
	} else if properties, _ := r.Definitions(); properties.Get(name) != nil {
		found = cmp.Or(s.defaultOf(properties.Get(name), at), found)
	}
	return s.within(found, w, writtenCall{written: e.Name, place: e.Place})
}

func (s *scope) nodeHint(name string) string {
	return s.hint(name, "nodes", maps.Keys(s.template.nodes))
}

// splitPath takes apart Alien4Cloud's `a.b[0]`, where it stands for a name and its keys.
// A name that something declares, and a key of a map, keep their dots.
func (s *scope) splitPath(w words) []*Expr {
	at := 0
	if len(w) > 1 && (s.names.parts[w.peek()] || !s.names.values[w.peek()]) && !strings.ContainsAny(w.peek(), ".[") {
		at = 1
	}
	text := w[at:].peek()
	parts := pathParts(text, w[at].Place)
	if len(parts) < 2 || s.names.values[text] || !s.names.values[words(parts).peek()] {
		return w
	}
	return slices.Concat(w[:at], parts, w[at+1:])
}

func pathParts(text string, at value.Place) []*Expr {
	if !strings.ContainsAny(text, ".[") {
		return nil
	}
	var parts []*Expr
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		parts = append(parts, literal(value.NewString(part).At(at)))
	}
	return parts
}
