package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// call is a get_property or get_attribute that is being followed.
type call struct {
	expr  *tosca.Expr
	from  scope // where it is written, which its indexes are evaluated in
	words []string
}

func (c call) question(words []string) question {
	return question{attribute: c.expr.Op == tosca.GetAttribute, name: words[0], keys: words[1:]}
}

// cursor is where a call has got to: a node, one of its capabilities or a relationship.
type cursor struct {
	scope
	capability string
}

func (e *evaluator) reference(s scope, x *tosca.Expr) outcome {
	words, waits := e.words(s, x.Args...)
	if waits != "" {
		return outcome{waits: waits}
	}
	c, at := call{expr: x, from: s, words: words}, cursor{scope: s}
	if x.Ref.Entity == tosca.Named {
		n := s.view.compiled(x.Ref.Node)
		if n == nil {
			return outcome{waits: "the node that it reads was deleted"}
		}
		at.scope = s.view.scope(n, firstInstance)
		if !e.counting && s.node != nil && n.group == s.node.group {
			at.id = s.id // nodes that scale together each read their own partner
		}
		return e.follow(c, at, x.Ref.Steps)
	}
	if s.node == nil {
		return e.unresolved(x, "%s must name a node here", x.Name)
	}
	switch x.Ref.Entity {
	case tosca.Host:
		if s.node.host == nil {
			return outcome{waits: fmt.Sprintf("node %q has no host", s.node.Name())}
		}
		at.scope = e.host(s)
	case tosca.Source:
		return e.step(c, at, tosca.Step{Kind: tosca.ToSource}, x.Ref.Steps)
	case tosca.Target:
		return e.step(c, at, tosca.Step{Kind: tosca.ToTarget}, x.Ref.Steps)
	default:
	}
	return e.follow(c, at, x.Ref.Steps)
}

func (e *evaluator) follow(c call, at cursor, steps []tosca.Step) outcome {
	if len(steps) > 0 {
		return e.step(c, at, steps[0], steps[1:])
	}
	q := c.question(c.words)
	var found Lookup
	switch {
	case at.relationship != nil:
		found = e.held(at.scope, relationshipHolder(at.relationship), q)
	case at.capability != "":
		q.capability = at.capability
		found = e.find(at.scope, q)
	default:
		found = e.interpret(c, at.scope)
	}
	switch {
	case found.Found() || found.settled():
		return outcome{value: found.Value, waits: found.Source.Waits}
	case q.attribute:
		if q.capability == "" && len(q.keys) > 0 && at.node.hasCapability(q.name) {
			q.capability, q.name, q.keys = q.name, q.keys[0], q.keys[1:]
		}
		return outcome{waits: e.unreported(at.scope, q)}
	default:
		return e.unresolved(c.expr, "node %q has no property %q%s", at.node.Name(), strings.Join(c.words, "."), e.hint(c, at))
	}
}

// hint suggests a declared property, the first time that a call finds none.
func (e *evaluator) hint(c call, at cursor) string {
	declared := at.node.holder(at.capability).properties.declared
	if e.findings != nil && e.findings.warned[c.expr] || declared.Get(c.words[0]) != nil {
		return ""
	}
	return problem.DidYouMean(c.words[0], declared.Names())
}

// interpret tries the first word as a capability, a requirement and a name, and then as a
// capability or, for HOST, a requirement of a node further down.
func (e *evaluator) interpret(c call, s scope) Lookup {
	plain := c.question(c.words).normal(s.node)
	if len(c.words) == 1 {
		return e.find(s, plain)
	}
	ofCapability := c.question(c.words[1:])
	ofCapability.capability = c.words[0]
	ofRequirement := question{attribute: plain.attribute, requirement: c.words[0], keys: c.words[1:]}

	var best Lookup
	settles := func(found Lookup) bool {
		if found.settled() || !best.Found() {
			best = found
		}
		return found.settled()
	}
	hasCapability := s.node.hasCapability(c.words[0])
	if hasCapability && settles(e.find(s, ofCapability)) ||
		settles(e.own(s, ofRequirement)) ||
		settles(e.find(s, plain)) ||
		!hasCapability && settles(e.find(s, ofCapability)) ||
		c.expr.Ref.Entity == tosca.Host && settles(e.walk(s, ofRequirement)) ||
		best.Found() {
		return best
	}
	if _, named := s.node.requirement(c.words[0], 0); named == 0 && s.node.Type().Requirements.Get(c.words[0]) != nil {
		return waiting(unconnected(s.node, c.words[0]))
	}
	return Lookup{}
}

func unconnected(n *Node, requirement string) string {
	return fmt.Sprintf("requirement %q of node %q is not connected", requirement, n.Name())
}

// requirement returns the index-th requirement with that name, or nil, and how many have it.
func (n *Node) requirement(name string, index int) (found *tosca.Requirement, count int) {
	for i := range n.def.Requirements {
		if r := &n.def.Requirements[i]; r.Is(name) {
			if count == index {
				found = r
			}
			count++
		}
	}
	return found, count
}

// throughRequirement reads the relationship, then the target's capability, then the target.
func (e *evaluator) throughRequirement(s scope, q question) Lookup {
	words, index := q.keys, 0
	if i, err := strconv.Atoi(words[0]); err == nil && len(words) > 1 {
		words, index = words[1:], i
	}
	r, count := s.node.requirement(q.requirement, index)
	if count == 0 {
		return Lookup{}
	}
	if r == nil {
		return waiting(unconnected(s.node, q.requirement))
	}
	q = question{attribute: q.attribute, name: words[0], keys: words[1:]}
	s.relationship = r
	optional := e.held(s, relationshipHolder(r), q)
	if optional.settled() {
		return optional
	}
	target, waits := e.target(s)
	if waits != "" {
		return waiting(waits)
	}
	tries := []question{q.normal(target.node)}
	if r.Capability != nil {
		tries = slices.Insert(tries, 0, question{attribute: q.attribute, capability: r.Capability.Name, name: q.name, keys: q.keys})
	}
	if len(q.keys) > 0 && target.node.hasCapability(q.name) {
		tries = append(tries, question{attribute: q.attribute, capability: q.name, name: q.keys[0], keys: q.keys[1:]})
	}
	for _, try := range tries {
		if found := e.find(target, try); found.settled() {
			return found
		} else if found.Found() {
			optional = found
		}
	}
	if q.attribute && !optional.Found() {
		return waiting(e.unreported(target, q))
	}
	return optional
}

// target returns the target of the relationship of s, or why there is none.
func (e *evaluator) target(s scope) (target scope, waits string) {
	r := s.relationship
	if s.view.Target(r) == nil {
		return s, unconnected(s.node, r.Name)
	}
	target, ok := e.across(s, r)
	if !ok {
		return s, fmt.Sprintf("node %q has no instance at the index that requirement %q of node %q names", target.node.Name(), r.Name, s.node.Name())
	}
	return target, ""
}

func (e *evaluator) step(c call, at cursor, step tosca.Step, rest []tosca.Step) outcome {
	r := at.relationship
	switch {
	case step.Kind == tosca.ToInstance:
		ids := e.ids(at.scope)
		return e.pick(c, step, rest, ids.Len(), fmt.Sprintf("node %q has no such instance", at.node.Name()), func(i int) cursor {
			at.id, _ = ids.At(i)
			return at
		})
	case step.Kind == tosca.ToRelationship:
		return e.toRelationship(c, at, step, rest)
	case step.Kind == tosca.ToCapability && r == nil:
		at.capability = step.Name
	case r == nil:
		return e.unresolved(c.expr, "SOURCE and TARGET have a meaning only in a relationship")
	case step.Kind == tosca.ToSource:
		at.relationship = nil
	default:
		return e.toTarget(c, at, step, rest)
	}
	return e.follow(c, at, rest)
}

// toTarget goes from a relationship to its target, or to the capability that fulfils it.
func (e *evaluator) toTarget(c call, from cursor, step tosca.Step, rest []tosca.Step) outcome {
	target, waits := e.target(from.scope)
	if waits != "" {
		return outcome{waits: waits}
	}
	at, fulfils := cursor{scope: target}, ""
	if def := from.relationship.Capability; def != nil {
		fulfils = def.Name
	}
	switch {
	case step.Kind == tosca.ToCapability:
		// A relationship has one capability, so the word that was read as its name is the value's.
		if at.capability = fulfils; step.Name != "" {
			c.words = slices.Concat([]string{step.Name}, c.words)
		}
	case len(rest) == 0 && fulfils != "" && !e.interpret(c, target).settled():
		// What the target itself lacks, its capability may have.
		q := c.question(c.words)
		if q.capability = fulfils; e.find(target, q).settled() {
			at.capability = fulfils
		}
	}
	return e.follow(c, at, rest)
}

func (e *evaluator) toRelationship(c call, at cursor, step tosca.Step, rest []tosca.Step) outcome {
	var edges []edge
	missing := unconnected(at.node, step.Name)
	if step.Name == "" {
		missing = fmt.Sprintf("nothing is connected to capability %q of node %q", at.capability, at.node.Name())
		for _, in := range at.view.inbound()[at.node] {
			if fulfils := in.requirement.Capability; at.capability == "" || fulfils != nil && fulfils.Name == at.capability {
				edges = append(edges, in)
			}
		}
	}
	for i := range at.node.def.Requirements {
		if r := &at.node.def.Requirements[i]; step.Name != "" && r.Is(step.Name) {
			edges = append(edges, edge{at.node, r})
		}
	}
	return e.pick(c, step, rest, len(edges), missing, func(i int) cursor {
		next := at.view.scope(edges[i].source, firstInstance)
		if edges[i].source.group == at.node.group {
			next.id = at.id
		}
		next.relationship = edges[i].requirement
		return cursor{scope: next}
	})
}

// pick goes on from the choice that the step's index names, or for ALL from each of them.
func (e *evaluator) pick(c call, step tosca.Step, rest []tosca.Step, choices int, missing string, choose func(int) cursor) outcome {
	index := "0"
	if step.Index != nil {
		words, waits := e.words(c.from, step.Index)
		if waits != "" {
			return outcome{waits: waits}
		}
		index = words[0]
	}
	if index != "ALL" {
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < choices {
			return e.follow(c, choose(i), rest)
		}
		return outcome{waits: missing}
	}
	if !e.spend(c.expr, cost{values: choices}) {
		return outcome{waits: e.stopped}
	}
	items := make([]*value.Value, choices)
	for i := range items {
		item := e.follow(c, choose(i), rest)
		if item.value == nil {
			return item
		}
		items[i] = item.value
	}
	return outcome{value: value.NewList(items)}
}
