package topology

import (
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// A scope's id may be one of these. Most lookups never need to know which id is the
// first, and so never read the state.
const (
	firstInstance ID = -1
	noInstance    ID = -2
)

func (e *evaluator) ids(s scope) IDs {
	e.varies = true
	if e.counting {
		return Span(0, 1)
	}
	return s.view.Instances(s.node)
}

// instance returns the real id of s, or noInstance.
func (e *evaluator) instance(s scope) ID {
	e.varies = true
	if s.id != firstInstance {
		return s.id
	}
	if id, ok := e.ids(s).At(0); ok {
		return id
	}
	return noInstance
}

// host returns the instance that s runs on.
func (e *evaluator) host(s scope) scope {
	if n := s.node; n.hostedBy.TargetIndex == nil && n.group == n.host.group {
		return s.view.scope(n.host, s.id)
	}
	host, _ := e.across(s, s.node.hostedBy)
	return host
}

// across returns the instance that a bound requirement leads to from s: the one that its
// index names, or that hosting or a link pairs with s, or else the first. It reports
// whether there is an instance with that index.
func (e *evaluator) across(s scope, r *tosca.Requirement) (scope, bool) {
	s.relationship = nil
	target := s.view.scope(s.view.Target(r), firstInstance)
	switch {
	case e.counting:
	case r == e.peer.requirement && s.id == e.peer.from:
		target.id, e.varies = e.peer.to, true
	case r.TargetIndex != nil:
		index := e.evaluate(s, targetIndex(r)).value
		if index.Kind() != value.Int {
			return target, false
		}
		id, ok := e.ids(target).At(int(index.Int()))
		if !ok {
			return target, false
		}
		target.id = id
	case !pairsInstances(edge{s.node, r}, target.node):
	case s.node.group == target.node.group:
		target.id = s.id
	default:
		if id := e.instance(s); e.ids(target).Contains(id) {
			target.id = id
		}
	}
	return target, true
}

// peer is the one of several targets that a question about a relationship is asked for.
type peer struct {
	requirement *tosca.Requirement
	from, to    ID
}

// Targets returns the instances that a requirement joins an instance of n to.
func (v *View) Targets(n *Node, id ID, r *tosca.Requirement) IDs {
	if v.Target(r) == nil {
		return nil
	}
	e := v.evaluator()
	return e.targets(v.scope(n, id), r)
}

func (e *evaluator) targets(s scope, r *tosca.Requirement) IDs {
	target := s.view.Target(r)
	all := s.view.Instances(target)
	count, stated := e.relationshipCount(s, r)
	switch {
	case r.TargetIndex != nil || pairsInstances(edge{s.node, r}, target):
	case stated:
		return all.Minus(all.Last(all.Len() - count))
	default:
		return all
	}
	var found []ID
	for s.index = range min(count, all.Len()) {
		if paired, ok := e.across(s, r); ok && e.instance(paired) != noInstance {
			found = append(found, e.instance(paired))
		}
	}
	return IDsOf(found...)
}

// relationshipCount returns how many relationships r makes from one instance, and whether it says so.
func (e *evaluator) relationshipCount(s scope, r *tosca.Requirement) (int, bool) {
	if r.Count == nil {
		return 1, false
	}
	count := e.evaluate(s, function{expr: r.Count, kind: "the count of requirement", name: r.Name}).value
	if count.Kind() != value.Int || count.Int() < 0 {
		return 1, false
	}
	return int(min(count.Int(), int64(tosca.Unbounded))), true
}
