package rest

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/transport/wire"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// decodeLooseCluster reads a body that protobuf's JSON has refused, if it has a cluster written as
// an inventory file may have it. For any other body it returns that refusal.
func decodeLooseCluster(text []byte, m proto.Message, lim limits.Limits, refusal error) error {
	var rewrite func(fields map[string]*value.Value) error
	switch m.(type) {
	case *berthv1.PutClusterRequest:
		rewrite = rewriteCluster
	case *berthv1.UpdateClusterRequest, *berthv1.LabelClustersRequest:
		rewrite = rewriteLabelChanges
	default:
		return refusal
	}
	body, err := json.Read("body", text, json.Options{Limits: lim})
	if err != nil || body.Kind() != value.Map {
		return refusal
	}
	fields := map[string]*value.Value{}
	for _, e := range body.Entries() {
		if i := slices.IndexFunc(clusterFields, func(name string) bool { return strings.EqualFold(name, e.Key) }); i >= 0 {
			e.Key = clusterFields[i]
		}
		fields[e.Key] = e.Value
	}
	if len(fields) < body.Len() {
		return refusal
	}
	if err := rewrite(fields); err != nil {
		return err
	}
	if text, err = json.Write(mapOf(fields)); err != nil || wire.DecodeJSON(text, m, lim) != nil {
		return refusal
	}
	return nil
}

var clusterFields = []string{"kind", "provider", "name", "labels", "state", "weight", "vars", "kubeVersion", "capacity"}

// rewriteCluster replaces a cluster's fields with their spelling in the API.
func rewriteCluster(fields map[string]*value.Value) error {
	if fields["weight"].Text() == "0" { // In the API, that means not set.
		delete(fields, "weight")
	}
	c, err := readCluster(fields, clusterFields...)
	if err != nil {
		return err
	}
	for _, key := range []string{"provider", "name", "state", "kubeVersion"} {
		if !fields[key].IsNull() {
			fields[key] = value.NewString(fields[key].Text())
		}
	}
	fields["kind"], fields["labels"], fields["weight"], fields["vars"] = nil, labelMap(c.Labels), value.NewInt(int64(c.Weight)), c.Vars
	return nil
}

// rewriteLabelChanges also moves the labels that are null to removeLabels, as in a JSON merge patch.
func rewriteLabelChanges(fields map[string]*value.Value) error {
	var set []value.Entry
	var removed []*value.Value
	for _, e := range fields["labels"].Entries() {
		if e.Value.IsNull() {
			removed = append(removed, value.NewString(e.Key))
		} else {
			set = append(set, e)
		}
	}
	if listed := fields["removeLabels"]; removed != nil && (listed.IsNull() || listed.Kind() == value.List) {
		fields["labels"], fields["removeLabels"] = value.NewMap(set), value.NewList(append(removed, listed.Items()...))
	}
	c, err := readCluster(fields, "labels")
	if err == nil {
		fields["labels"] = labelMap(c.Labels)
	}
	return err
}

// readCluster reads some of the fields. It refuses what is doubtful, since a response has no room
// for a warning.
func readCluster(fields map[string]*value.Value, keys ...string) (*placement.Cluster, error) {
	own := map[string]*value.Value{"name": value.NewString("in-the-path")}
	for _, key := range keys {
		if fields[key].Len() > 0 || !fields[key].IsNull() && fields[key].Text() != "" {
			own[key] = fields[key]
		}
	}
	c, warnings, err := placement.ReadCluster(mapOf(own))
	if err == nil {
		err = warnings.Err(placement.ReasonInvalidCluster)
	}
	return c, err
}

func labelMap(labels placement.Labels) *value.Value {
	entries := make([]value.Entry, len(labels))
	for i, l := range labels {
		entries[i] = value.Entry{Key: l.Key, Value: value.NewString(l.Value)}
	}
	return value.NewMap(entries)
}

// mapOf leaves out the fields that are nil.
func mapOf(fields map[string]*value.Value) *value.Value {
	var entries []value.Entry
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fields[key] != nil {
			entries = append(entries, value.Entry{Key: key, Value: fields[key]})
		}
	}
	return value.NewMap(entries)
}
