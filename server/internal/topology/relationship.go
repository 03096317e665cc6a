package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// Relationship is a requirement with the node that has it. Each instance of that node has
// attributes and a state of its own for it.
type Relationship struct {
	*tosca.Requirement
	Source *Node
	Index  int // among the node's requirements of that name

	repeat int // among those of that name and target
}

// Key stands for the relationship where State and Changes take the name of a node. It holds
// the target, so that a requirement which is pointed elsewhere starts anew.
func (r Relationship) Key() string {
	const separator = "\x1f"
	key := r.Source.Name() + separator + r.Name + separator + strconv.Itoa(r.repeat)
	if r.Target != nil {
		key += separator + r.Target.Name
	}
	return key
}

// Relationships returns the requirements of n, open ones too, in the order written.
func (d *Deployment) Relationships(n *Node) []Relationship {
	type destination struct {
		name   string
		target *tosca.Node
	}
	all := make([]Relationship, len(n.def.Requirements))
	named, aimed := map[string]int{}, map[destination]int{}
	for i := range all {
		r := &n.def.Requirements[i]
		to := destination{r.Name, r.Target}
		all[i] = Relationship{Requirement: r, Source: n, Index: named[r.Name], repeat: aimed[to]}
		named[r.Name]++
		aimed[to]++
	}
	return all
}

// Relationship returns the index-th requirement of n that has that name, or else that assigns
// the definition of that name.
func (d *Deployment) Relationship(n *Node, name string, index int) (Relationship, error) {
	var exact, byDefinition []Relationship
	var names []string
	for _, r := range d.Relationships(n) {
		if names = append(names, r.Name); r.Name == name {
			exact = append(exact, r)
		} else if r.Is(name) {
			byDefinition = append(byDefinition, r)
		}
	}
	if exact == nil {
		exact = byDefinition
	}
	switch {
	case exact == nil:
		return Relationship{}, problem.NotFound("requirement", name, slices.Values(names))
	case index < 0 || index >= len(exact):
		return Relationship{}, problem.New(problem.Missing, problem.ReasonNotFound,
			"requirement %q of node %q has no index %d; its last is %d", name, n.Name(), index, len(exact)-1).
			With("kind", "requirement").With("name", name)
	default:
		return exact[index], nil
	}
}

// ofRelationship answers q from the relationship of s: what was reported for it comes first.
func (e *evaluator) ofRelationship(s scope, q question) Lookup {
	var found Lookup
	if q.attribute && !e.counting {
		if e.keys[s.relationship] == "" {
			e.noteKeys(s)
		}
		id := e.instance(s)
		whole := s.view.State.Reported(e.keys[s.relationship], id).Get(q.name)
		found = Lookup{Value: descend(whole, q.keys), Source: Source{Origin: FromInstance, Instance: id}}
	}
	if !found.Found() {
		found = e.held(s, relationshipHolder(s.relationship), q)
	}
	if found.Source.Origin != Nowhere {
		found.Source.Node = s.node
	}
	return found
}

func (e *evaluator) noteKeys(s scope) {
	if e.keys == nil {
		e.keys = map[*tosca.Requirement]string{}
	}
	for _, r := range s.view.Relationships(s.node) {
		e.keys[r.Requirement] = r.Key()
	}
}

// ofTemplate reads an attribute of a relationship template, from the first requirement that uses it.
func (e *evaluator) ofTemplate(c call, template *tosca.Requirement) outcome {
	if user := c.from.view.users()[template.Template]; user.source != nil {
		at := c.from.view.scope(user.source, firstInstance)
		if !e.counting && c.from.node != nil && c.from.node.group == user.source.group {
			at.id = c.from.id
		}
		at.relationship = user.requirement
		return e.follow(c, cursor{scope: at}, nil)
	}
	return e.held(c.from, relationshipHolder(template), c.question(c.words)).outcome()
}

// NamedLookup is one of the values of something.
type NamedLookup struct {
	Name string
	Lookup
}

func (in values) names() []string {
	return naturalSet(slices.AppendSeq(slices.Collect(in.declared.Names()), assignedNames(in.assigned)))
}

// properties looks up each property that h assigns or declares, in natural order.
func (e *evaluator) properties(s scope, h holder) (all []NamedLookup) {
	for _, name := range h.properties.names() {
		found := e.held(s, h, question{name: name})
		if found.Source.Origin != Nowhere {
			found.Source.Node = s.node
		}
		all = append(all, NamedLookup{name, found})
	}
	return all
}

func (v *View) relationshipScope(r Relationship, id ID) scope {
	return scope{view: v, site: site{node: r.Source, relationship: r.Requirement}, id: id}
}

// RelationshipProperties looks up the properties of r, as one instance of its source sees them.
func (v *View) RelationshipProperties(r Relationship, id ID) []NamedLookup {
	e := v.evaluator()
	return e.properties(v.relationshipScope(r, id), relationshipHolder(r.Requirement))
}

// Allocation looks up how much of its target's capability r takes.
func (v *View) Allocation(r Relationship, id ID) []NamedLookup {
	e := v.evaluator()
	return e.properties(v.relationshipScope(r, id), holder{properties: values{assigned: r.Allocation}})
}

// RelationshipAttributes looks up the attributes that r assigns or declares, or that were
// reported for one instance of its source. The state is always among them.
func (v *View) RelationshipAttributes(r Relationship, id ID) (all []NamedLookup) {
	e, s := v.evaluator(), v.relationshipScope(r, id)
	names := append(relationshipHolder(r.Requirement).attributes.names(), attributeState)
	for _, name := range naturalSet(slices.AppendSeq(names, v.State.Reported(r.Key(), id).Keys())) {
		found := e.ofRelationship(s, question{attribute: true, name: name})
		initial := map[string]string{
			attributeState: initialState, attributeName: cmp.Or(r.Template, r.Name), attributeID: fmt.Sprintf("%s-%d-%s-%d", r.Source.Name(), id, r.Name, r.Index),
		}[name]
		switch {
		case found.settled():
		case initial != "":
			found = Lookup{Value: value.NewString(initial), Source: Source{Origin: FromBerth, Node: r.Source, Instance: id}}
		default:
			found = waiting(fmt.Sprintf("attribute %q of requirement %q of node %q has not been reported for instance %d", name, r.Name, r.Source.Name(), id))
		}
		all = append(all, NamedLookup{name, found})
	}
	return all
}

// RelationshipState returns the attribute `state` of the relationship that one instance has.
func (v *View) RelationshipState(r Relationship, id ID) string {
	e := v.evaluator()
	return cmp.Or(Text(e.ofRelationship(v.relationshipScope(r, id), question{attribute: true, name: attributeState}).Value), initialState)
}
