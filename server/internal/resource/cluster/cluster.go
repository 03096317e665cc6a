// Package cluster is the inventory: the places where applications run.
package cluster

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
)

// KindName is spelt as in resource files.
const KindName = "Cluster"

var (
	// By provider and name. The view holds the decoded clusters.
	records = db.NewTable("clusters", "cluster", db.Uncached, FromStored)

	inventory = db.NewView(records, func() *placement.Inventory { return placement.NewInventory() }, updateInventory)
)

// Kind declares clusters, each named PROVIDER/NAME.
var Kind = &resource.Kind{
	Name: KindName, Table: records, Read: access.Readers, Write: access.Writers,
	Schema:  db.Schema{Views: []db.AnyView{inventory}, EventTypes: []string{importedEvent}},
	Key:     func(name string) string { return Key(IDOf(name)) },
	Missing: func(s *db.Snapshot, name string) error { return Inventory(s).NotFound(IDOf(name)) },
	Deleted: func(name string) db.Event { return event(name, db.Deleted) },
}

// Key returns the name of a cluster's record.
func Key(id placement.ClusterID) string { return db.Key(id.Provider, id.Name) }

// IDOfKey undoes Key.
func IDOfKey(key string) placement.ClusterID {
	parts := db.SplitKey(key)
	return placement.ClusterID{Provider: parts[0], Name: parts[1]}
}

// IDOf undoes the String of an id.
func IDOf(name string) placement.ClusterID {
	provider, name, _ := strings.Cut(name, "/")
	return placement.ClusterID{Provider: provider, Name: name}
}

// Names returns each of the ids as PROVIDER/NAME.
func Names(ids []placement.ClusterID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	return names
}

func updateInventory(previous *placement.Inventory, put []db.Record[*placement.Cluster], deleted []string) *placement.Inventory {
	clusters := make([]*placement.Cluster, 0, len(put))
	gone := make([]placement.ClusterID, 0, len(deleted))
	for _, key := range deleted {
		gone = append(gone, IDOfKey(key))
	}
	for _, found := range put {
		if c, err := found.Value(); err == nil {
			clusters = append(clusters, c)
		} else { // It fails alone, for whoever asks for it by name.
			gone = append(gone, IDOfKey(found.Name))
		}
	}
	return previous.Apply(clusters, gone)
}

// Inventory returns the index of all clusters.
func Inventory(s *db.Snapshot) *placement.Inventory { return inventory.Get(s) }

// Get returns a cluster that must exist, and its revision.
func Get(s *db.Snapshot, id placement.ClusterID) (*placement.Cluster, db.Revision, error) {
	found, ok := records.Get(s, Key(id))
	if !ok {
		return nil, 0, Inventory(s).NotFound(id)
	}
	c, err := found.Value()
	return c, found.Revision, err
}

// Revision returns the write that last changed a cluster, or 0 if there is none.
func Revision(s *db.Snapshot, id placement.ClusterID) db.Revision {
	return records.RevisionOf(s, Key(id))
}

// Item returns the cluster as a resource to be created or replaced.
func (c Prepared) Item(lim limits.Limits) resource.Item {
	return resource.Item{Kind: Kind, Name: c.ID.String(), Put: func(tx *db.Tx) (db.Outcome, problem.List, error) {
		outcome, err := put(tx, c, lim)
		return outcome, nil, err
	}}
}

func put(tx *db.Tx, c Prepared, lim limits.Limits) (db.Outcome, error) {
	outcome := records.Put(tx, Key(c.ID), c.record)
	if outcome == db.Created {
		if err := checkCount(tx.Snapshot, lim); err != nil {
			return db.Unchanged, err
		}
	}
	if outcome != db.Unchanged {
		tx.Emit(putEvent(c.Cluster, outcome))
	}
	return outcome, nil
}

func checkCount(s *db.Snapshot, lim limits.Limits) error {
	if records.Len(s) > lim.Clusters {
		return limits.Clusters.Exceeded(problem.Pos{}, "clusters", lim.Clusters)
	}
	return nil
}

// SetState cordons, drains or uncordons a cluster, and returns it as it is now.
func SetState(tx *db.Tx, id placement.ClusterID, to placement.State) (*placement.Cluster, error) {
	c, _, err := Get(tx.Snapshot, id)
	if err != nil || c.State == to {
		return c, err
	}
	next, err := Prepare(c.WithState(to))
	if err != nil {
		return nil, err
	}
	records.Put(tx, Key(id), next.record)
	e := putEvent(next.Cluster, db.Updated)
	e.Message = fmt.Sprintf("cluster %s went from %s to %s", id, c.State, to)
	tx.Emit(e)
	return next.Cluster, nil
}

func event(name string, outcome db.Outcome) db.Event {
	return db.Event{Type: "cluster." + outcome.String(), Kind: KindName, Name: name, Message: fmt.Sprintf("cluster %s was %s", name, outcome)}
}

func putEvent(c *placement.Cluster, outcome db.Outcome) db.Event {
	e := event(c.ID.String(), outcome)
	e.Details = map[string]string{"state": c.State.String(), "weight": strconv.FormatUint(uint64(c.Weight), 10)}
	return e
}
