package tosca

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// checkTypes refuses the faults of the types that the topology uses, directly or through
// others, and warns of the faults in the rest.
func (l *linker) checkTypes() {
	used := map[*Type]bool{}
	for queue := l.used; len(queue) > 0; queue = queue[1:] {
		if d := l.declarations[queue[0]]; d != nil && !used[queue[0]] {
			used[queue[0]], queue = true, append(queue, d.uses...)
		}
	}
	for _, t := range l.declared {
		into := l.warnings
		if used[t] {
			into = l.faults
		}
		*into = append(*into, l.declarations[t].faults...)
	}
}

// mandatoryParts is what every node of a type has to supply, worked out once for the type.
type mandatoryParts struct {
	capabilities []*CapabilityDef
	requirements []*RequirementDef
	nulls        []*Property // required, and of the type nil
}

// nfvRequirements gives the requirements with which an NFV connection point replaces those
// that it inherits from Port.
var nfvRequirements = map[string]string{
	"tosca.nodes.network.Port link": "virtualLink", "tosca.nodes.network.Port binding": "virtualBinding",
}

func (l *linker) mandatoryOf(t *Type) *mandatoryParts {
	d := l.mandatory[t]
	if d == nil {
		d = &mandatoryParts{}
		for c := range t.Capabilities.All() {
			if len(l.required(&c.Properties)) > 0 {
				d.capabilities = append(d.capabilities, c)
			}
		}
		for p := range t.Properties.All() {
			if p.Required && p.Schema.base() == nullType && p.Schema.dialect.is2() {
				d.nulls = append(d.nulls, p)
			}
		}
		for r := range t.Requirements.All() {
			if r.Min > 0 && t.Requirements.Get(nfvRequirements[r.Owner.Name+" "+r.Name]) == nil {
				d.requirements = append(d.requirements, r)
			}
		}
		l.spend(t.Capabilities.Len()+t.Requirements.Len(), t.Place)
		l.mandatory[t] = d
	}
	return d
}

func needsValue(p *Property) bool {
	return p != nil && p.Required && p.Default == nil && p.Schema.base() != nullType
}

// required returns the properties of a table that need a value.
func (l *linker) required(table *Table[Property]) []*Property {
	if table.Len() == 0 {
		return nil
	}
	required, known := l.requiredIn[table]
	if !known {
		for p := range table.All() {
			if needsValue(p) {
				required = append(required, p)
			}
		}
		l.spend(table.Len(), value.Place{})
		l.requiredIn[table] = required
	}
	return required
}

// checkRequired gives one warning for all the required properties that are not assigned.
func (s *scope) checkRequired(table *Table[Property], assigned Assignments, at value.Place, of *subject) {
	const mostNamed = 8
	var unset []string
	for _, p := range s.required(table) {
		if assigned.Get(p.Name) != nil {
			continue
		}
		if len(unset) == mostNamed {
			unset = append(unset, "and more")
			break
		}
		unset = append(unset, strconv.Quote(p.Name))
	}
	if len(unset) == 1 {
		s.warn(at, "%s does not set the required property %s", of, unset[0])
	} else if len(unset) > 1 {
		s.warn(at, "%s does not set the required properties %s", of, strings.Join(unset, ", "))
	}
}

func (s *scope) checkNode(n *Node, body *value.Value, of *subject) {
	s.checkAcrossProperties(n, of)
	if slices.ContainsFunc(itemsOf(body.Get("directives")), func(d *value.Value) bool { return textOf(d) == "select" }) {
		return // it stands for a node that exists already, and has what it needs
	}
	s.checkRequired(&n.Type.Properties, n.Properties, n.Place, of)
	d := s.mandatoryOf(n.Type)
	for _, p := range d.nulls {
		if body.Get("properties").Get(p.Name) == nil {
			s.warn(n.Place, "%s does not set the required property %q, whose only value is null", of, p.Name)
		}
	}
	if !s.spend(len(d.capabilities)+len(d.requirements), n.Place) {
		return
	}
	for _, def := range d.capabilities {
		set := Capability{Place: n.Place}
		if c := n.Capability(def.Name); c != nil {
			set = *c
		}
		s.checkRequired(&def.Properties, set.Properties, set.Place, of.part("capability", def.Name))
	}
	s.checkOccurrences(n, d.requirements, of)
}

// checkAcrossProperties enforces the validations that compare one property with another.
func (s *scope) checkAcrossProperties(n *Node, of *subject) {
	for _, a := range n.Properties {
		schema := a.Def.schema()
		if schema == nil || a.Value.Op != Literal {
			continue
		}
		for i, r := range schema.rules {
			if r.readsProperties {
				c := typeChecker{report: s.report, linker: s.linker, subject: *of.part("property", a.Name), place: a.Value.Place, pinned: true, node: n}
				c.enforce(schema.rules[i:i+1], a.Value.Value, schema)
			}
		}
	}
}

func (s *scope) checkOccurrences(n *Node, mandatory []*RequirementDef, of *subject) {
	counts, unknown := map[*RequirementDef]int{}, map[*RequirementDef]bool{}
	for i := range n.Requirements {
		r := &n.Requirements[i]
		before, count := counts[r.Def], 1
		if r.Count != nil {
			count = int(min(r.Count.Value.Int(), int64(Unbounded)))
			unknown[r.Def] = unknown[r.Def] || r.Count.Op != Literal
		}
		if counts[r.Def] = min(before+count, Unbounded); r.Def != nil && before <= r.Def.Max && counts[r.Def] > r.Def.Max {
			s.warn(r.Place, "%s has the requirement %q more often than its type allows, which is %s", of, r.DefName, times(r.Def.Max))
		}
	}
	for _, def := range mandatory {
		switch count := counts[def]; {
		case count >= def.Min, unknown[def]:
		case n.Substitutable, s.mapped[mappedRequirement{n.Name, def.Name}]: // another template meets it
		case count == 0:
			s.warn(n.Place, "%s does not assign the requirement %q, which its type asks for", of, def.Name)
		default:
			s.warn(n.Place, "%s has the requirement %q %s, and its type asks for it %s", of, def.Name, times(count), times(def.Min))
		}
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
