package topology

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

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
	items, reads := make([]*value.Value, choices), []Source(nil)
	for i := range items {
		item := e.follow(c, choose(i), rest)
		if item.value == nil {
			return item
		}
		items[i], reads = item.value, withReads(reads, item.reads)
	}
	return outcome{value: value.NewList(items), reads: reads}
}
