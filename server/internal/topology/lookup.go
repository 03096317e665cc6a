package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// The attributes that every instance has.
const (
	attributeState = "state"
	attributeID    = "tosca_id"
	attributeName  = "tosca_name"

	initialState = "initial"
)

// Query names a property or an attribute, or with Keys a part of one.
type Query struct {
	Capability string // empty for the node's own
	Name       string
	Keys       []string
}

// Lookup is the answer to a Query.
type Lookup struct {
	Value  *value.Value // nil if it was not found
	Source Source
}

// Found reports whether there is a value.
func (l Lookup) Found() bool { return l.Value != nil }

// settled reports whether the search ends here, with a value or with a reason to wait.
func (l Lookup) settled() bool { return l.Value != nil && l.Value != empty || l.Source.Waits != "" }

// empty is the value of what is optional and unset. It is told from "" by its address.
var empty = value.NewString("")

// Origin says what kind of place a value came from.
type Origin uint8

// The origins.
const (
	Nowhere      Origin = iota
	FromTemplate        // the node template assigns it
	FromType            // a type's default
	FromInstance        // it was reported for the instance
	FromBerth           // every instance starts with it
	FromService         // the deployment that substitutes the node exposes it
	FromOptional        // it is unset, and declared optional
)

// Source explains a Lookup.
type Source struct {
	Origin   Origin
	Node     *Node       // that gave the value: the one asked, or one of its hosts
	Instance ID          // of Node, for FromInstance and FromBerth
	Type     *tosca.Type // that holds the default or the declaration
	Expr     *tosca.Expr // what was written there, or nil
	Service  string      // the id of the deployment, for FromService
	// Waits says why there is no value yet, if something is known to be missing.
	Waits string

	place value.Place
}

// Pos returns where the value, or the declaration, was written.
func (s Source) Pos() problem.Pos { return s.place.Pos() }

// Function returns the name of the function that was written there, if one was.
func (s Source) Function() string {
	if s.Expr == nil || s.Expr.Op == tosca.Literal || s.Expr.IsList() || s.Expr.IsMap() {
		return ""
	}
	return s.Expr.Name
}

// AppendThrough appends the hosts that a question to asked went through, nearest first, up to
// and including the one that answered.
func (s Source) AppendThrough(names []string, asked *Node) []string {
	if s.Node == nil || !asked.IsHostedOn(s.Node) {
		return names
	}
	names = slices.Grow(names, int(asked.depth-s.Node.depth))
	for asked != s.Node {
		asked = asked.host
		names = append(names, asked.Name())
	}
	return names
}

// Property looks up a property of n. What differs by instance is answered for the first.
func (v *View) Property(n *Node, q Query) Lookup { return v.InstanceProperty(n, firstInstance, q) }

// InstanceProperty looks up a property as one instance of n sees it.
func (v *View) InstanceProperty(n *Node, id ID, q Query) Lookup {
	e := v.evaluator()
	return e.find(v.scope(n, id), question{capability: q.Capability, name: q.Name, keys: q.Keys})
}

// Attribute looks up an attribute of one instance of n. That of a capability may also be
// named `capabilities.CAP.NAME`.
func (v *View) Attribute(n *Node, id ID, q Query) Lookup {
	e, at := v.evaluator(), v.scope(n, id)
	asked := question{attribute: true, capability: q.Capability, name: q.Name, keys: q.Keys}.normal(n)
	found := e.find(at, asked)
	if !found.Found() && found.Source.Waits == "" && len(q.Keys) == 0 {
		found.Source.Waits = e.unreported(at, asked)
	}
	return found
}

// InstanceState returns the attribute `state` of one instance of n.
func (v *View) InstanceState(n *Node, id ID) string {
	return v.Attribute(n, id, Query{Name: attributeState}).Value.Text()
}

// Output evaluates one of the template's outputs.
func (v *View) Output(output *tosca.Assignment) Lookup {
	e := v.evaluator()
	found := e.read(scope{view: v, id: firstInstance}, assigned(output, "output", ""), nil)
	found.Source.Origin = FromTemplate
	return found
}

// question is what is asked of each node along a host chain.
type question struct {
	attribute   bool
	capability  string
	requirement string // if set, keys are the words that follow it in a function
	name        string
	keys        []string
}

const capabilityPrefix = "capabilities."

func capabilityAttribute(capability, name string) string {
	return capabilityPrefix + capability + "." + name
}

// normal splits an attribute named `capabilities.CAP.NAME`. Either part may hold dots.
func (q question) normal(n *Node) question {
	rest, ok := strings.CutPrefix(q.name, capabilityPrefix)
	if !ok || !q.attribute || q.capability != "" {
		return q
	}
	for declared := range n.Type().Capabilities.Names() {
		if name, ok := strings.CutPrefix(rest, declared+"."); ok && len(declared) > len(q.capability) {
			q.capability, q.name = declared, name
		}
	}
	if capability, name, ok := strings.Cut(rest, "."); ok && q.capability == "" && capability != "" {
		q.capability, q.name = capability, name
	}
	return q
}

// reportedName is the key under which an instance holds the attribute.
func (q question) reportedName() string {
	if q.capability == "" {
		return q.name
	}
	return capabilityAttribute(q.capability, q.name)
}

// find answers q from the node of s, or else from its hosts.
func (e *evaluator) find(s scope, q question) Lookup {
	found := e.walk(s, q)
	if !found.settled() && q.attribute && q.capability != "" && q.name == "ip_address" && len(q.keys) == 0 {
		if address := e.endpointAddress(s, q.capability); address.settled() {
			return address
		}
	}
	return found
}

// Functions remember the answer at every so many hosts, so that all the nodes of a long
// chain together walk it about once.
const hostsPerCheckpoint = 16

type walkKey struct {
	scope
	attribute                           bool
	capability, requirement, name, keys string
}

type walked struct {
	found  Lookup
	varies bool
}

func (e *evaluator) walk(s scope, q question) Lookup {
	var optional Lookup
	for {
		found := e.own(s, q)
		if found.settled() {
			return found
		}
		if found.Found() && !optional.Found() {
			optional = found
		}
		if s.node.host == nil {
			return optional
		}
		s = e.host(s)
		if len(e.active) > 0 && s.node.depth > 0 && s.node.depth%hostsPerCheckpoint == 0 {
			if rest := e.walkOnce(s, q); rest.settled() || !optional.Found() {
				return rest
			}
			return optional
		}
	}
}

func (e *evaluator) walkOnce(s scope, q question) Lookup {
	key := walkKey{s, q.attribute, q.capability, q.requirement, q.name, fmt.Sprintf("%q", q.keys)}
	known, ok := e.walks[key]
	if !ok {
		outer := e.varies
		e.varies = false
		if e.spend(e.active[len(e.active)-1].expr, cost{values: hostsPerCheckpoint}) {
			known.found = e.walk(s, q)
		}
		known.varies, e.varies = e.varies, outer
		if e.walks == nil {
			e.walks = map[walkKey]walked{}
		}
		e.walks[key] = known
	}
	e.varies = e.varies || known.varies
	return known.found
}

// endpointAddress is the address of the machine, on the network that an Endpoint names.
func (e *evaluator) endpointAddress(s scope, capability string) Lookup {
	for s.node.Type().Capabilities.Get(capability) == nil {
		if s.node.host == nil {
			return Lookup{}
		}
		s = e.host(s)
	}
	if !derivesFrom(s.node.Type().Capabilities.Get(capability).Type, "tosca.capabilities.Endpoint") {
		return Lookup{}
	}
	address := question{attribute: true, name: "private_address"}
	if network := e.walk(s, question{capability: capability, name: "network_name"}); strings.EqualFold(network.Value.Text(), "PUBLIC") {
		address.name = "public_address"
	}
	found := e.walk(s, address)
	if !found.settled() {
		return waiting(e.unreported(s, address))
	}
	return found
}

func waiting(reason string) Lookup { return Lookup{Source: Source{Waits: reason}} }

func (e *evaluator) unreported(s scope, q question) string {
	id := e.instance(s)
	if id == noInstance {
		return fmt.Sprintf("node %q has no instances", s.node.Name())
	}
	reason := fmt.Sprintf("attribute %q of node %q has not been reported for instance %d",
		strings.Join(slices.Concat([]string{q.reportedName()}, q.keys), "."), s.node.Name(), id)
	if s.node.host != nil && s.relationship == nil {
		reason += " or its hosts"
	}
	return reason
}
