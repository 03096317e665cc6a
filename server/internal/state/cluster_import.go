package state

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
)

// ClusterImport is a whole inventory, ready to be stored.
type ClusterImport struct {
	clusters []PreparedCluster // in natural order
}

// PrepareImport checks, encodes and sorts clusters, whose ids must differ.
func PrepareImport(clusters []*placement.Cluster) (ClusterImport, error) {
	prepared := make([]PreparedCluster, len(clusters))
	for i, c := range clusters {
		var err error
		if prepared[i], err = PrepareCluster(c); err != nil {
			return ClusterImport{}, err
		}
	}
	slices.SortFunc(prepared, func(a, b PreparedCluster) int { return a.ID.Compare(b.ID) })
	return ClusterImport{prepared}, nil
}

func (in ClusterImport) lacks(id placement.ClusterID) bool {
	_, found := slices.BinarySearchFunc(in.clusters, id, func(c PreparedCluster, id placement.ClusterID) int { return c.ID.Compare(id) })
	return !found
}

// MostChangesListed bounds the changes that a write lists, since its result is stored for retries.
const MostChangesListed = 1000

// ImportReport is what an import did.
type ImportReport struct {
	// Counts holds the number of clusters with each Outcome.
	Counts [Deleted + 1]int
	// Changes holds the first MostChangesListed changes, in natural order.
	Changes []ClusterChange
}

// ClusterChange is what an import did to one cluster.
type ClusterChange struct {
	ID      placement.ClusterID
	Outcome Outcome
	// Fields names what differs in an updated cluster.
	Fields []string
}

// ImportClusters puts clusters and, with replace, deletes all others. It raises one event.
func (tx *Tx) ImportClusters(in ClusterImport, replace bool, lim limits.Limits) (*ImportReport, error) {
	report := &ImportReport{}
	for _, c := range in.clusters {
		report.put(tx, c)
	}
	if replace {
		if err := report.deleteOthers(tx, in); err != nil {
			return nil, err
		}
	}
	if report.Counts[Created] > 0 {
		if err := checkClusterCount(tx.Snapshot, lim); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(report.Changes, func(a, b ClusterChange) int { return a.ID.Compare(b.ID) })
	report.Changes = report.Changes[:min(len(report.Changes), MostChangesListed)]
	if len(report.Changes) > 0 {
		tx.Emit(report.event())
	}
	return report, nil
}

func (r *ImportReport) put(tx *Tx, c PreparedCluster) {
	key := clusterKey(c.ID)
	if len(r.Changes) == MostChangesListed {
		r.Counts[clusterRecords.PutData(tx, key, c.data)]++
		return
	}
	old, _ := clusterRecords.Get(tx.Snapshot, key)
	change := ClusterChange{ID: c.ID, Outcome: clusterRecords.PutData(tx, key, c.data)}
	r.Counts[change.Outcome]++
	if change.Outcome == Updated {
		if before, err := old.Value(); err == nil {
			change.Fields = before.Differences(c.Cluster)
		}
	}
	if change.Outcome != Unchanged {
		r.Changes = append(r.Changes, change)
	}
}

func (r *ImportReport) deleteOthers(tx *Tx, in ClusterImport) error {
	// Both are in natural order, and by now the table has every cluster of the import.
	var others []string
	kept := in.clusters
	for key := range clusterRecords.Names(tx.Snapshot) {
		if len(kept) > 0 && kept[0].ID == clusterIDOf(key) {
			kept = kept[1:]
		} else {
			others = append(others, key)
		}
	}
	if len(others) == 0 {
		return nil
	}
	if err := checkNotRequired(tx.Snapshot, in.lacks); err != nil {
		return err
	}
	for i, key := range others {
		clusterRecords.Delete(tx, key)
		if i < MostChangesListed {
			r.Changes = append(r.Changes, ClusterChange{ID: clusterIDOf(key), Outcome: Deleted})
		}
	}
	r.Counts[Deleted] = len(others)
	return nil
}

func (r *ImportReport) event() Event {
	details := map[string]string{}
	for _, outcome := range []Outcome{Created, Updated, Deleted, Unchanged} {
		details[outcome.String()] = strconv.Itoa(r.Counts[outcome])
	}
	return Event{
		Type: "cluster.imported", Kind: KindCluster, Details: details,
		Message: fmt.Sprintf("an inventory was imported: %d created, %d updated, %d deleted",
			r.Counts[Created], r.Counts[Updated], r.Counts[Deleted]),
	}
}
