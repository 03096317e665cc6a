package topology

import (
	"iter"
	"maps"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// Pool is the instances of the nodes that one node governs. A node that has left the
// deployment keeps one without IDs, so that it gets new ones if it comes back.
type Pool struct {
	IDs  IDs
	Next ID // above every id that these nodes ever had
	// DefaultChanged says that an update changed the default count, and nobody has scaled since.
	DefaultChanged bool
}

// State is what has happened to a deployment since it was loaded.
type State interface {
	// Pool returns what was stored for a governor, if its instances ever changed.
	Pool(governor string) (Pool, bool)
	// Reported returns the map of attributes that were set on an instance, or nil. In place of
	// a node's name it also takes a Relationship's Key.
	Reported(node string, id ID) *value.Value
	// AllReported yields that map for each instance of a node that has one.
	AllReported(node string) iter.Seq[*value.Value]
	// Service returns the only deployment with that template_name, or nil.
	Service(templateName string) *View
}

// View is a deployment with its state at one revision.
type View struct {
	*Deployment
	ID    string // of the deployment
	State State
}

// AsLoaded returns d with its default instances, and nothing reported.
func (d *Deployment) AsLoaded() *View { return &View{Deployment: d, State: untouched{}} }

type untouched struct{}

func (untouched) Pool(string) (Pool, bool)                  { return Pool{}, false }
func (untouched) Reported(string, ID) *value.Value          { return nil }
func (untouched) AllReported(string) iter.Seq[*value.Value] { return func(func(*value.Value) bool) {} }
func (untouched) Service(string) *View                      { return nil }

func (g *scalingGroup) initialPool() Pool {
	return Pool{IDs: Span(0, g.scaling.Default), Next: ID(g.scaling.Default)}
}

func (v *View) pool(g *scalingGroup) Pool {
	if stored, ok := v.State.Pool(g.governor.Name()); ok {
		return stored
	}
	return g.initialPool()
}

// Instances returns the ids of the instances of n.
func (v *View) Instances(n *Node) IDs { return v.pool(n.group).IDs }

// Instance returns the id that text names, or an error if n has no such instance.
func (v *View) Instance(n *Node, text string) (ID, error) {
	ids := v.Instances(n)
	if id, ok := ParseID(text); ok && ids.Contains(id) {
		return id, nil
	}
	return 0, noInstanceError(n, text, ids)
}

func noInstanceError(n *Node, id string, ids IDs) error {
	return problem.New(problem.Missing, problem.ReasonNotFound, "node %q has no instance %q; it has %s", n.Name(), id, ids.abridged()).
		With("kind", "instance").With("name", id)
}

// HostInstance returns the instance of n's host that an instance of n runs on.
func (v *View) HostInstance(n *Node, id ID) (ID, bool) {
	if n.host == nil {
		return 0, false
	}
	e := v.evaluator()
	host := e.instance(e.host(v.scope(n, id)))
	return host, host != noInstance
}

// pairsInstances reports whether a relationship joins each instance to one other only.
func pairsInstances(e edge, target *Node) bool {
	return e.requirement.Hosts || e.source.group == target.group && (ownsTarget(e.requirement) || e.isAttachment())
}

// AttributeNames returns the attributes of n in natural order: those that it assigns, that
// its type declares, that were reported, and those of the capabilities that are exposed.
func (v *View) AttributeNames(n *Node) []string {
	return v.attributeNames(n, v.State.AllReported(n.Name()))
}

// Attributes looks up each attribute of one instance of n, in natural order.
func (v *View) Attributes(n *Node, id ID) (all []NamedLookup) {
	for _, name := range v.attributeNames(n, slices.Values([]*value.Value{v.State.Reported(n.Name(), id)})) {
		all = append(all, NamedLookup{name, v.Attribute(n, id, Query{Name: name})})
	}
	return all
}

func (v *View) attributeNames(n *Node, reports iter.Seq[*value.Value]) []string {
	names := map[string]bool{attributeState: true, attributeID: true, attributeName: true}
	add := func(prefix string, more iter.Seq[string]) {
		for name := range more {
			names[prefix+name] = true
		}
	}
	add("", assignedNames(n.def.Attributes))
	add("", n.Type().Attributes.Names())
	for reported := range reports {
		add("", reported.Keys())
	}
	for _, capability := range v.exposedCapabilities(n) {
		if def := n.Type().Capabilities.Get(capability); def != nil {
			add(capabilityAttribute(capability, ""), def.Attributes.Names())
		}
		if own := n.def.Capability(capability); own != nil {
			add(capabilityAttribute(capability, ""), assignedNames(own.Attributes))
		}
	}
	return slices.SortedFunc(maps.Keys(names), sortorder.NaturalCompare)
}

func (d *Deployment) exposedCapabilities(n *Node) []string {
	if d.template.Substitution == nil {
		return nil
	}
	var names []string
	for _, mapping := range d.template.Substitution.Capabilities {
		if mapping.Node == n.def {
			names = append(names, mapping.Capability)
		}
	}
	return names
}

func assignedNames(assignments tosca.Assignments) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, a := range assignments {
			if !yield(a.Name) {
				return
			}
		}
	}
}
