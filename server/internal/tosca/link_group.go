package tosca

import (
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// Group is a named set of nodes.
type Group struct {
	Name        string
	Place       value.Place
	Type        *Type // never nil
	Description string
	Metadata    Metadata
	Properties  Assignments
	Members     []string // nodes; those of a policy may be groups too
}

// Policy is a rule about nodes and groups. Its Members are its targets.
type Policy struct {
	Group
	Triggers []*Trigger
}

// Trigger says what to do when an event happens.
type Trigger struct {
	Name, Description, Event string
	Condition                *value.Value // as written, or nil
	Action                   []Activity
	// Definition is the whole trigger as written, since each dialect adds keys of its own.
	Definition *value.Value
}

var (
	groupKeys  = keys("type description metadata properties attributes members targets interfaces capabilities requirements")
	policyKeys = keys("type description metadata properties targets triggers")
)

func (s *scope) linkGroups(topology *value.Value) {
	for _, e := range namedItems(topology.Get("groups")) {
		group := s.group(e, GroupType, groupKeys)
		s.template.Groups = append(s.template.Groups, &group)
	}
	for _, group := range s.template.Groups {
		s.groups.set(group.Name, group)
	}
}

func (s *scope) linkPolicies(topology *value.Value) {
	for _, e := range namedItems(topology.Get("policies")) {
		policy := &Policy{Group: s.group(e, PolicyType, policyKeys)}
		var triggers Table[Trigger]
		s.addTriggers(&triggers, e.Value)
		for t := policy.Type; s.declarations[t] != nil; t = t.Parent {
			s.scopeOf(t).lenient().addTriggers(&triggers, s.declarations[t].body)
		}
		policy.Triggers = slices.Collect(triggers.All())
		s.template.Policies = append(s.template.Policies, policy)
	}
}

// group links what groups and policies have alike.
func (s *scope) group(e value.Entry, kind Kind, allowed keySet) Group {
	of := &subject{kind: kindNames[kind], name: e.Key}
	s.checkKeys(e.Value, allowed, of)
	g := Group{
		Name: e.Key, Place: e.Place, Type: unknownType(kind, ""), Description: s.description(e.Value, of), Metadata: s.metadata(e.Value, of),
	}
	if written := e.Value.Get("type"); !written.IsNull() {
		g.Type = s.typeNamed(kind, written, of)
	} else if !s.doc.dialect.alien {
		s.fail(e.Place, "%s has no type", of)
	}
	g.Properties = s.assign(e.Value, propertiesKey, &g.Type.Properties, !g.Type.incomplete, of)
	s.checkRequired(&g.Type.Properties, g.Properties, e.Place, of)
	for _, a := range g.Properties {
		s.tryLater(FunctionUse{}, of.kind+" property", a.Name, a.Value)
	}
	for _, written := range itemsOf(firstOf(e.Value, "members", "targets")) {
		member := s.member(written, of)
		if member == nil {
			continue
		}
		g.Members = append(g.Members, textOf(written))
		if valid := g.Type.valid.members; member.Kind == NodeType && !valid.allow(member) && !valid.hasKind(GroupType) {
			s.warn(written.Place(), "%s names %s, a %s, but its type takes only %s", of, shown(written), member.Name, valid)
		}
	}
	return g
}

// member returns the type of the node or group that written names, or nil with a fault.
func (s *scope) member(written *value.Value, of *subject) *Type {
	name := textOf(written)
	switch {
	case !s.spend(1, written.Place()):
	case s.template.nodes[name] != nil:
		return s.template.nodes[name].Type
	case s.groups.Get(name) != nil:
		return s.groups.Get(name).Type
	default:
		s.fail(written.Place(), "%s names the node %s, which does not exist%s", of, shown(written), s.nodeHint(name))
	}
	return nil
}

// addTriggers adds those of body that have a new name.
func (s *scope) addTriggers(triggers *Table[Trigger], body *value.Value) {
	for _, e := range namedItems(body.Get("triggers")) {
		if triggers.Get(e.Key) != nil {
			continue
		}
		written, of := s.detached(e.Value), &subject{kind: "trigger", name: e.Key}
		event := firstOf(written, "event", "event_type")
		triggers.set(e.Key, &Trigger{
			Name: e.Key, Description: s.description(written, of), Event: textOf(event) + textOf(event.Get("type")),
			Condition: written.Get("condition"), Action: s.activities(written.Get("action"), of), Definition: written,
		})
	}
}
