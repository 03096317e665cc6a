package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidAttribute is the reason for refusing a value that an attribute cannot hold.
const ReasonInvalidAttribute problem.Reason = "INVALID_ATTRIBUTE"

// Report returns the attributes of an instance once patch, a map, is laid over them. Each
// value replaces the one before it whole, in the declared type; null unsets.
func (v *View) Report(n *Node, id ID, patch *value.Value) (*value.Value, error) {
	return patched(v.State.Reported(n.Name(), id), patch, func(name string) (*tosca.Property, string) {
		q := question{attribute: true, name: name}.normal(n)
		return n.holder(q.capability).definition(q.name), fmt.Sprintf("attribute %q of node %q", name, n.Name())
	})
}

// ReportRelationship is Report for the relationship that one instance of its source has.
func (v *View) ReportRelationship(r Relationship, id ID, patch *value.Value) (*value.Value, error) {
	if v.Target(r.Requirement) == nil {
		return nil, problem.New(problem.Precondition, ReasonInvalidAttribute, "%s, so it has no relationship to report on", unconnected(r.Source, r.Name))
	}
	return patched(v.State.Reported(r.Key(), id), patch, func(name string) (*tosca.Property, string) {
		return relationshipHolder(r.Requirement).definition(name), fmt.Sprintf("attribute %q of requirement %q of node %q", name, r.Name, r.Source.Name())
	})
}

// CheckReport warns of each attribute in patch that belongs to a capability that n does not have.
func (n *Node) CheckReport(patch *value.Value) (warnings problem.List) {
	for _, entry := range patch.Entries() {
		q := question{attribute: true, name: entry.Key}.normal(n)
		if q.capability != "" && !n.hasCapability(q.capability) && !entry.Value.IsNull() {
			warnings.Add(problem.Pos{}, "attribute %q is stored, but node %q has no capability %q%s",
				entry.Key, n.Name(), q.capability, problem.DidYouMean(q.capability, slices.Values(n.CapabilityNames())))
		}
	}
	return warnings
}

// definition returns the attribute of that name, or else the property that stands for it, or nil.
func (h holder) definition(name string) *tosca.Property {
	return cmp.Or(h.attributes.declared.Get(name), h.properties.declared.Get(name))
}

// patched lays patch over before. define gives each attribute's definition, and its name for a message.
func patched(before, patch *value.Value, define func(name string) (*tosca.Property, string)) (*value.Value, error) {
	var merged value.MapBuilder
	for _, entry := range before.Entries() {
		merged.Set(entry)
	}
	var faults problem.List
	for _, entry := range patch.Entries() {
		def, what := define(entry.Key)
		typed, err := conformAttribute(entry.Key, entry.Value, def, what)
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

func conformAttribute(name string, v *value.Value, def *tosca.Property, what string) (*value.Value, error) {
	switch {
	case name == "":
		return nil, problem.BadRequest("an attribute needs a name")
	case v.IsNull():
		return v, nil
	case name == attributeState && (!v.IsScalar() || v.Text() == ""):
		return nil, problem.BadRequest("the state of an instance must be a word, such as \"started\"")
	case name == attributeState:
		return value.NewString(v.Text()), nil
	case def == nil:
		return v, nil
	default:
		return def.Schema.ConformReported(v, what)
	}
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

// CheckState warns of a state that is asked for, and seems to misspell one of TOSCA's.
func CheckState(state string) (warnings problem.List) {
	if hint := problem.DidYouMean(state, slices.Values(standardStates)); hint != "" && !slices.Contains(standardStates, state) && state != "stopped" {
		warnings.Add(problem.Pos{}, "no instance is in the state %q%s", state, hint)
	}
	return warnings
}
