package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/json"
)

var (
	// By provider and name. The view holds the decoded clusters.
	clusterRecords = newTable("clusters", "cluster", keepBytes, decodeCluster)

	inventoryView = newView(clusterRecords, func() *placement.Inventory { return placement.NewInventory() }, updateInventory)
)

func clusterKey(id placement.ClusterID) string { return joinKey(id.Provider, id.Name) }

// clusterIDOf undoes clusterKey, which has nothing to escape in a valid id.
func clusterIDOf(key string) placement.ClusterID {
	provider, name, _ := strings.Cut(key, separator)
	return placement.ClusterID{Provider: provider, Name: name}
}

func updateInventory(previous *placement.Inventory, put []Record[*placement.Cluster], deleted []string) *placement.Inventory {
	clusters := make([]*placement.Cluster, 0, len(put))
	gone := make([]placement.ClusterID, 0, len(deleted))
	for _, key := range deleted {
		gone = append(gone, clusterIDOf(key))
	}
	for _, found := range put {
		if c, err := found.Value(); err == nil {
			clusters = append(clusters, c)
		} else { // It fails alone, for whoever asks for it by name.
			gone = append(gone, clusterIDOf(found.Name))
		}
	}
	return previous.Apply(clusters, gone)
}

// PreparedCluster is a valid cluster with its stored form.
type PreparedCluster struct {
	*placement.Cluster
	data []byte
}

// PrepareCluster checks and encodes a cluster. A record is the state and the weight as
// numbers, and then as fields the vars in JSON and each label's key and value.
func PrepareCluster(c *placement.Cluster) (PreparedCluster, error) {
	if err := c.Validate(); err != nil {
		return PreparedCluster{}, err
	}
	var vars []byte
	if c.Vars.Len() > 0 {
		var err error
		if vars, err = json.WriteInOrder(c.Vars); err != nil {
			return PreparedCluster{}, problem.NewAt(problem.Invalid, placement.ReasonInvalidCluster, c.Vars.Pos(),
				"the vars of %s must be what JSON can hold: %s", c.ID, problem.Of(err)[0].Message)
		}
	}
	data := binary.AppendVarint(make([]byte, 0, 64), int64(c.State))
	data = appendField(binary.AppendVarint(data, int64(c.Weight)), vars)
	for _, label := range c.Labels {
		data = appendField(appendField(data, label.Key), label.Value)
	}
	return PreparedCluster{c, data}, nil
}

func decodeCluster(key string, data []byte) (*placement.Cluster, error) {
	r := fieldReader{rest: data}
	state, weight, vars := r.number(), r.number(), r.field()
	// The labels are cut from one string, to save an allocation for each.
	text := string(r.rest)
	next := func() string {
		field := r.field()
		end := len(text) - len(r.rest)
		return text[end-len(field) : end]
	}
	labels := make(placement.Labels, 0, 32)
	for len(r.rest) > 0 {
		labels = append(labels, placement.Label{Key: next(), Value: next()})
	}
	if r.failed || state < 0 || state > int64(placement.Draining) || weight < 1 || weight > placement.MaxWeight {
		return nil, errors.New("its record is malformed")
	}
	c := &placement.Cluster{
		ID: clusterIDOf(key), State: placement.State(state), Weight: uint32(weight),
		Labels: append(placement.Labels(nil), labels...),
	}
	if len(vars) == 0 {
		return c, nil
	}
	var err error
	c.Vars, err = json.Read("", vars, json.Options{Limits: limits.None()})
	return c, err
}

// Inventory returns the index of all clusters.
func (s *Snapshot) Inventory() *placement.Inventory { return inventoryView.Get(s) }

// Cluster returns a cluster that must exist, and its revision.
func (s *Snapshot) Cluster(id placement.ClusterID) (*placement.Cluster, Revision, error) {
	found, ok := clusterRecords.Get(s, clusterKey(id))
	if !ok {
		return nil, 0, s.Inventory().NotFound(id)
	}
	c, err := found.Value()
	return c, found.Revision, err
}

// ClusterRevision returns the write that last changed a cluster, or 0 if there is none.
func (s *Snapshot) ClusterRevision(id placement.ClusterID) Revision {
	found, _ := clusterRecords.Get(s, clusterKey(id))
	return found.Revision
}

// CheckClusterRevision enforces a request's ifRevision.
func (s *Snapshot) CheckClusterRevision(id placement.ClusterID, want *int64) error {
	return clusterRecords.CheckRevision(s, clusterKey(id), want)
}

// PutCluster creates or replaces a cluster.
func (tx *Tx) PutCluster(c PreparedCluster, lim limits.Limits) (Outcome, error) {
	outcome := clusterRecords.PutData(tx, clusterKey(c.ID), c.data)
	if outcome == Created {
		if err := checkClusterCount(tx.Snapshot, lim); err != nil {
			return Unchanged, err
		}
	}
	if outcome != Unchanged {
		tx.Emit(clusterEvent(c.Cluster, outcome, fmt.Sprintf("cluster %s was %s", c.ID, outcome)))
	}
	return outcome, nil
}

func checkClusterCount(s *Snapshot, lim limits.Limits) error {
	if clusterRecords.Len(s) > lim.Clusters {
		return limits.Clusters.Exceeded(problem.Pos{}, "clusters", lim.Clusters)
	}
	return nil
}

func clusterEvent(c *placement.Cluster, outcome Outcome, message string) Event {
	return Event{
		Type: "cluster." + outcome.String(), Kind: KindCluster, Name: c.ID.String(), Message: message,
		Details: map[string]string{"state": c.State.String(), "weight": strconv.FormatUint(uint64(c.Weight), 10)},
	}
}

// SetClusterState cordons, drains or uncordons a cluster, and returns it as it is now.
func (tx *Tx) SetClusterState(id placement.ClusterID, to placement.State) (*placement.Cluster, error) {
	c, _, err := tx.Cluster(id)
	if err != nil || c.State == to {
		return c, err
	}
	next, err := PrepareCluster(c.WithState(to))
	if err != nil {
		return nil, err
	}
	clusterRecords.PutData(tx, clusterKey(id), next.data)
	tx.Emit(clusterEvent(next.Cluster, Updated, fmt.Sprintf("cluster %s went from %s to %s", id, c.State, to)))
	return next.Cluster, nil
}

// DeleteCluster removes a cluster, unless an intent requires it by name.
func (tx *Tx) DeleteCluster(id placement.ClusterID) error {
	if tx.ClusterRevision(id) == 0 {
		return tx.Inventory().NotFound(id)
	}
	if err := checkNotRequired(tx.Snapshot, func(other placement.ClusterID) bool { return other == id }); err != nil {
		return err
	}
	clusterRecords.Delete(tx, clusterKey(id))
	tx.Emit(Event{Type: "cluster.deleted", Kind: KindCluster, Name: id.String(), Message: fmt.Sprintf("cluster %s was deleted", id)})
	return nil
}
