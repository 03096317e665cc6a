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
	if n := s.node; !n.pinned && n.group == n.host.group {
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
