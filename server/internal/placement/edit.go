package placement

import (
	"cmp"
	"maps"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/value"
)

// Edit changes parts of a cluster, and leaves the rest alone.
type Edit struct {
	State        *State
	Labels       map[string]string // to add or replace
	RemoveLabels []string
	// Vars is a JSON merge patch (RFC 7386): maps merge, null removes a key, and all else replaces.
	Vars        *value.Value
	KubeVersion string           // empty keeps it
	Capacity    quantity.Amounts // nil keeps it
}

// IsEmpty reports whether e names nothing to change.
func (e Edit) IsEmpty() bool {
	return e.State == nil && e.KubeVersion == "" && e.Capacity == nil && len(e.Labels)+len(e.RemoveLabels) == 0 && e.Vars.IsNull()
}

// Validate refuses an edit that is wrong for any cluster.
func (e Edit) Validate() error {
	for _, key := range e.RemoveLabels {
		if _, set := e.Labels[key]; set {
			return problem.BadRequest("the label %s is both set and removed", excerpt(key))
		}
	}
	return (&Cluster{Labels: LabelsOf(e.Labels), Vars: e.Vars, KubeVersion: e.KubeVersion}).contentFaults(problem.Pos{}).Err(ReasonInvalidCluster)
}

// Apply returns an edited copy of c.
func (e Edit) Apply(c *Cluster) *Cluster {
	edited := *c
	if e.State != nil {
		edited = *c.WithState(*e.State)
	}
	labels := c.Labels.Map()
	maps.Copy(labels, e.Labels)
	for _, key := range e.RemoveLabels {
		delete(labels, key)
	}
	edited.Labels = LabelsOf(labels)
	if !e.Vars.IsNull() {
		edited.Vars = mergePatch(c.Vars, e.Vars)
	}
	edited.KubeVersion = cmp.Or(e.KubeVersion, c.KubeVersion)
	if e.Capacity != nil {
		edited.Capacity = e.Capacity
	}
	return &edited
}

// mergePatch keeps the order of target's keys, since a config file that reads a map shows it.
func mergePatch(target, patch *value.Value) *value.Value {
	if patch.Kind() != value.Map {
		return patch
	}
	var merged []value.Entry
	for _, e := range target.Entries() {
		switch change := patch.Get(e.Key); change.Kind() {
		case value.Absent:
			merged = append(merged, e)
		case value.Null:
		default:
			merged = append(merged, value.Entry{Key: e.Key, Value: mergePatch(e.Value, change)})
		}
	}
	for _, e := range patch.Entries() {
		if target.Get(e.Key) == nil && !e.Value.IsNull() {
			merged = append(merged, value.Entry{Key: e.Key, Value: mergePatch(nil, e.Value)})
		}
	}
	return value.NewMap(merged)
}
