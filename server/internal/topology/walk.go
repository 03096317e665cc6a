package topology

import (
	"fmt"
	"slices"
	"strings"
)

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
		if s.node.mayAnswer(q) {
			found := e.own(s, q)
			if found.settled() {
				return found
			}
			if found.Found() && !optional.Found() {
				optional = found
			}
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
