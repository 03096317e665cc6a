package topology

import (
	"fmt"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidAttribute is the reason for refusing a value that an attribute cannot hold.
const ReasonInvalidAttribute problem.Reason = "INVALID_ATTRIBUTE"

// Report returns the attributes of an instance once patch, a map, is laid over them. Each
// value replaces the one before it whole, in the declared type; null unsets.
func (v *View) Report(n *Node, id ID, patch *value.Value) (*value.Value, error) {
	var merged value.MapBuilder
	for _, entry := range v.State.Reported(n.Name(), id).Entries() {
		merged.Set(entry)
	}
	var faults problem.List
	for _, entry := range patch.Entries() {
		typed, err := n.conformAttribute(entry.Key, entry.Value)
		faults = append(faults, problem.Of(err)...)
		merged.Set(value.Entry{Key: entry.Key, Value: typed})
	}
	if err := faults.Err(ReasonInvalidAttribute); err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(merged.Entries(), func(e value.Entry) bool { return e.Value.IsNull() })
	slices.SortFunc(entries, func(a, b value.Entry) int { return sortorder.NaturalCompare(a.Key, b.Key) })
	return value.NewMap(entries), nil
}

func (n *Node) conformAttribute(name string, v *value.Value) (*value.Value, error) {
	switch {
	case name == "":
		return nil, problem.BadRequest("an attribute needs a name")
	case v.IsNull():
		return v, nil
	case name == attributeState && (!v.IsScalar() || v.Text() == ""):
		return nil, problem.BadRequest("the state of an instance must be a word, such as \"started\"")
	case name == attributeState:
		return value.NewString(v.Text()), nil
	}
	q := question{attribute: true, name: name}.normal(n)
	h := n.holder(q.capability)
	def := h.attributes.declared.Get(q.name)
	if def == nil {
		def = h.properties.declared.Get(q.name)
	}
	if def == nil || def.Schema == nil {
		return v, nil
	}
	return def.Schema.Conform(v, problem.Pos{}, fmt.Sprintf("attribute %q of node %q", name, n.Name()))
}

var standardStates = []string{
	initialState, "creating", "created", "configuring", "configured", "starting", "started", "stopping", "deleting", "deleted", "error",
}

// StandardState returns the state in a map of attributes if TOSCA defines it, and else
// nothing. Any other text is the user's own, and may be as private as a property.
func StandardState(attributes *value.Value) string {
	if state := attributes.Get(attributeState).Text(); slices.Contains(standardStates, state) {
		return state
	}
	return ""
}
