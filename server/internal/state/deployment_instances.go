package state

import (
	stdjson "encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

var (
	// instancePools is keyed by deployment and governor. A stack that never changed has no record.
	instancePools = newTable("instance-ids", "stack", keepOnUse, decodePool)
	// instanceReports is keyed by deployment, node and id, and holds a JSON map of attributes.
	instanceReports = newTable("instance-attributes", "instance", keepOnUse, decodeReport)
)

// storedPool is a topology.Pool as it is stored.
type storedPool struct {
	Ranges [][2]topology.ID `json:"ranges"`
	Next   topology.ID      `json:"next"`
}

func decodePool(name string, data []byte) (topology.Pool, error) {
	stored, err := decodeJSON[storedPool](name, data)
	pool := topology.Pool{Next: stored.Next}
	for _, r := range stored.Ranges {
		pool.IDs = append(pool.IDs, topology.Range{First: r[0], Last: r[1]})
	}
	return pool, err
}

func decodeReport(_ string, data []byte) (*value.Value, error) {
	return json.ReadText("", string(data), json.Options{Limits: limits.None()})
}

// instanceState is the topology.State of one deployment in one snapshot. Its records were
// written by this package and checksummed since, so they decode.
type instanceState struct {
	snapshot *Snapshot
	view     topology.View
}

func (i *instanceState) Pool(governor string) (topology.Pool, bool) {
	found, ok := instancePools.Get(i.snapshot, joinKey(i.view.ID, governor))
	if !ok {
		return topology.Pool{}, false
	}
	pool, err := found.Value()
	return pool, err == nil
}

func (i *instanceState) Reported(node string, id topology.ID) *value.Value {
	found, ok := instanceReports.Get(i.snapshot, instanceKey(i.view.ID, node, id))
	if !ok {
		return nil
	}
	attributes, _ := found.Value()
	return attributes
}

func (i *instanceState) AllReported(node string) iter.Seq[*value.Value] {
	return func(yield func(*value.Value) bool) {
		for found := range instanceReports.Scan(i.snapshot, under(i.view.ID, node), "") {
			if attributes, _ := found.Value(); !yield(attributes) {
				return
			}
		}
	}
}

func (i *instanceState) Service(templateName string) *topology.View {
	var id string
	for found := range deploymentsByTemplate.Scan(i.snapshot, under(templateName), "") {
		if id != "" {
			return nil
		}
		id = splitKey(found.Name)[1]
	}
	if id == "" {
		return nil
	}
	// One that no longer compiles exposes nothing.
	view, _ := i.snapshot.Deployment(id)
	return view
}

func instanceKey(deployment, node string, id topology.ID) string {
	return joinKey(deployment, node, id.String())
}

// InstanceRevision returns the write that last changed an instance's attributes, or 0.
func (s *Snapshot) InstanceRevision(deployment, node string, id topology.ID) Revision {
	found, _ := instanceReports.Get(s, instanceKey(deployment, node, id))
	return found.Revision
}

// Node returns a node with its deployment.
func (s *Snapshot) Node(deployment, name string) (*topology.View, *topology.Node, error) {
	view, err := s.Deployment(deployment)
	if err != nil {
		return nil, nil, err
	}
	node, err := view.Node(name)
	return view, node, err
}

// ScaleNode adds or removes instances of a node's whole stack.
func (tx *Tx) ScaleNode(deployment, name string, resize topology.Resize, lim limits.Limits) (*topology.Scaled, error) {
	view, node, err := tx.Node(deployment, name)
	if err != nil {
		return nil, err
	}
	scaled, err := view.Scale(node, resize, lim)
	if err != nil || len(scaled.Pools) == 0 {
		return scaled, err
	}
	if err := tx.changeInstances(deployment, scaled.Changes); err != nil {
		return nil, err
	}
	summary, err := tx.DeploymentSummary(deployment)
	if err != nil {
		return nil, err
	}
	before := scaled.Count - scaled.Added.Len() + scaled.Removed.Len()
	tx.Emit(deploymentEvent("scaled", deployment, fmt.Sprintf("scaled node %q from %d to %d", name, before, scaled.Count),
		"node", name, "count", strconv.Itoa(scaled.Count), "added", scaled.Added.String(), "removed", scaled.Removed.String()))
	return scaled, tx.stampDeployment(summary)
}

func (tx *Tx) changeInstances(deployment string, changes topology.Changes) error {
	for _, governor := range slices.Sorted(maps.Keys(changes.Pools)) {
		key, pool := joinKey(deployment, governor), changes.Pools[governor]
		if pool == nil {
			instancePools.Delete(tx, key)
			continue
		}
		stored := storedPool{Next: pool.Next, Ranges: make([][2]topology.ID, len(pool.IDs))}
		for i, r := range pool.IDs {
			stored.Ranges[i] = [2]topology.ID{r.First, r.Last}
		}
		data, err := stdjson.Marshal(stored)
		if err != nil {
			return err
		}
		instancePools.Put(tx, key, data, *pool)
	}
	for _, node := range slices.Sorted(maps.Keys(changes.Gone)) {
		for _, r := range changes.Gone[node] {
			tx.deleteReports(deployment, node, r)
		}
	}
	return nil
}

// deleteReports visits only the instances in r that have attributes.
func (tx *Tx) deleteReports(deployment, node string, r topology.Range) {
	prefix, after := under(deployment, node), ""
	if r.First > 0 {
		after = instanceKey(deployment, node, r.First-1)
	}
	var keys []string
	for found := range instanceReports.Scan(tx.Snapshot, prefix, after) {
		if id, _ := topology.ParseID(found.Name[len(prefix):]); id > r.Last {
			break
		}
		keys = append(keys, found.Name)
	}
	for _, key := range keys {
		instanceReports.Delete(tx, key)
	}
}

// ReportInstance lays a map of attributes over those of an instance; null unsets.
func (tx *Tx) ReportInstance(view *topology.View, node *topology.Node, id topology.ID, patch *value.Value, ifRevision *int64) error {
	key := instanceKey(view.ID, node.Name(), id)
	if err := instanceReports.CheckRevision(tx.Snapshot, key, ifRevision); err != nil {
		return err
	}
	before := view.State.Reported(node.Name(), id)
	after, err := view.Report(node, id, patch)
	if err != nil {
		return err
	}
	data, err := json.WriteInOrder(after)
	if err != nil {
		return err
	}
	// The record is read back from its bytes, so that every replica holds the same value.
	if before == nil && after.Len() == 0 || instanceReports.PutData(tx, key, data) == Unchanged {
		return nil
	}
	names := strings.Join(slices.Collect(patch.Keys()), ", ")
	tx.Emit(deploymentEvent("instance_updated", view.ID, fmt.Sprintf("updated instance %d of node %q", id, node.Name()),
		"node", node.Name(), "instance", id.String(), "attributes", names, "state", topology.StandardState(patch)))
	return nil
}
