package topology

import (
	"iter"

	"github.com/berth-io/berth/server/internal/tosca"
)

// Scaling is how many instances a node may have, and has when it is loaded.
type Scaling struct {
	Min, Default int
	Max          int // tosca.Unbounded if only the server's limit bounds it
}

// scalingGroup is the nodes that always have the same ids: a governor, and those that take
// their counts from it. A stack is a group with the groups nested in it.
type scalingGroup struct {
	governor   *Node
	members    []*Node         // in natural order, the governor among them
	nested     []*scalingGroup // of the scalable nodes that members host
	scaling    Scaling
	scalable   bool
	hasDefault bool // the default was stated, here or on a host
}

// Scaling returns the node's bounds and its default number of instances.
func (n *Node) Scaling() Scaling { return n.group.scaling }

// Governor returns the node whose counts n has, which may be n itself.
func (n *Node) Governor() *Node { return n.group.governor }

// Scalable reports whether n can be asked to scale.
func (n *Node) Scalable() bool { return n.group.scalable && n.group.governor == n }

// Stack returns n, the nodes hosted on it and the nodes linked to any of these, in
// natural order. Shared and substitutable nodes keep their own counts and are left out.
func (d *Deployment) Stack(n *Node) []*Node {
	var stack []*Node
	if n.Governor() == n {
		for g := range n.group.all() {
			stack = append(stack, g.members...)
		}
		return inNaturalOrder(stack)
	}
	above := d.dependants(n)
	for seen := (map[*Node]bool{n: true}); len(above) > 0; {
		next := above[len(above)-1]
		above = above[:len(above)-1]
		if !seen[next] {
			seen[next], stack, above = true, append(stack, next), append(above, d.dependants(next)...)
		}
	}
	return inNaturalOrder(append(stack, n))
}

// dependants returns the nodes that get new instances whenever n does, for being hosted
// on it or linked to it.
func (d *Deployment) dependants(n *Node) []*Node {
	var nodes []*Node
	for i := n.enter + 1; i < n.exit; i = d.preorder[i].exit {
		if guest := d.preorder[i]; guest.group == n.group || guest.Scalable() {
			nodes = append(nodes, guest)
		}
	}
	for i := range n.def.Requirements {
		r := &n.def.Requirements[i]
		if target := d.Target(r); target != nil && ownsTarget(r) && target.group == n.group && !n.IsHostedOn(target) {
			nodes = append(nodes, target)
		}
	}
	for _, e := range d.inbound()[n] {
		if e.isAttachment() && e.source.group == n.group {
			nodes = append(nodes, e.source)
		}
	}
	return nodes
}

// all yields g and the groups nested in it, at any depth.
func (g *scalingGroup) all() iter.Seq[*scalingGroup] {
	return func(yield func(*scalingGroup) bool) {
		for pending := []*scalingGroup{g}; len(pending) > 0; pending = pending[1:] {
			if !yield(pending[0]) {
				return
			}
			pending = append(pending, pending[0].nested...)
		}
	}
}

// ownsTarget reports whether each instance of the source has a target of its own.
func ownsTarget(r *tosca.Requirement) bool {
	if r.Is("local_storage") {
		return true
	}
	if !r.Is("network") && !r.Is("assignment") {
		return false
	}
	return isAssignable(r.CapabilityType) || r.Capability != nil && isAssignable(r.Capability.Type)
}

func isAssignable(capability *tosca.Type) bool {
	return derivesFrom(capability, "yorc.capabilities.openstack.FIPConnectivity") ||
		derivesFrom(capability, "yorc.capabilities.Assignable")
}

// isAttachment reports whether e is Alien4Cloud's link, from a volume to its owner.
func (e edge) isAttachment() bool {
	return e.requirement.Is("attachment") &&
		(derivesFrom(e.source.Type(), "tosca.nodes.BlockStorage") || derivesFrom(e.source.Type(), "tosca.nodes.Storage.BlockStorage"))
}
