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
	if x.Ref.Entity == tosca.NamedRelationship {
		return e.ofTemplate(c, x.Ref.Relationship)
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
		found = e.ofRelationship(at.scope, q)
	case at.capability != "":
		q.capability = at.capability
		found = e.find(at.scope, q)
	default:
		found = e.interpret(c, at.scope)
	}
	if q.attribute && !found.settled() && at.relationship == nil && at.capability == "" {
		if indexed := e.atInstanceIndex(c, at.scope); indexed.settled() {
			found = indexed
		}
	}
	switch {
	case found.Found() || found.settled():
		return found.outcome()
	case q.attribute:
		if q.capability == "" && len(q.keys) > 0 && at.node.hasCapability(q.name) {
			q.capability, q.name, q.keys = q.name, q.keys[0], q.keys[1:]
		}
		return outcome{waits: e.unreported(at.scope, q)}
	default:
		return e.unresolved(c.expr, "node %q has no property %q%s", at.node.Name(), strings.Join(c.words, "."), e.hint(c, at))
	}
}

// outcome returns l as the result of a function that read it.
func (l Lookup) outcome() outcome {
	result := outcome{value: l.Value, waits: l.Source.Waits, reads: l.Source.Reads, schema: l.Source.schema}
	if len(result.reads) == 0 && l.Found() {
		result.reads = []Source{l.Source}
	}
	return result
}

// atInstanceIndex reads `[node, attribute, 0]` as INDIGO and the Infrastructure Manager do: a
// number after an attribute that is no list picks the instance.
func (e *evaluator) atInstanceIndex(c call, s scope) Lookup {
	last := len(c.words) - 1
	index, err := strconv.Atoi(c.words[last])
	if err != nil || last == 0 {
		return Lookup{}
	}
	c.words = c.words[:last]
	declared := s.node.Type().Attributes.Get(c.words[0])
	known := e.interpret(c, s).Value
	if known.Kind() == value.List || known.Kind() == value.Map && slices.ContainsFunc(known.Entries(), hasNumberAsKey) ||
		declared != nil && declared.Schema.At(c.words[1:]).IsCollection() {
		return Lookup{}
	}
	id, exists := e.ids(s).At(index)
	if !exists && (known != nil || declared != nil) {
		return waiting(fmt.Sprintf("node %q has no instance at the index %d", s.node.Name(), index))
	} else if !exists {
		return Lookup{}
	}
	s.id = id
	if found := e.interpret(c, s); found.settled() || declared == nil {
		return found
	}
	return waiting(e.unreported(s, c.question(c.words)))
}

func hasNumberAsKey(entry value.Entry) bool {
	_, err := strconv.Atoi(entry.Key)
	return err == nil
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
	optional := e.ofRelationship(s, q)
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
