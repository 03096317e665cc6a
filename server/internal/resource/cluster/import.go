package cluster

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/resource"
)

const importedEvent = "cluster.imported"

// Import is a whole inventory, ready to be stored.
type Import struct {
	clusters []Prepared // in natural order
}

// PrepareImport checks, encodes and sorts clusters, whose ids must differ.
func PrepareImport(clusters []*placement.Cluster) (Import, error) {
	prepared := make([]Prepared, len(clusters))
	for i, c := range clusters {
		var err error
		if prepared[i], err = Prepare(c); err != nil {
			return Import{}, err
		}
	}
	slices.SortFunc(prepared, func(a, b Prepared) int { return a.ID.Compare(b.ID) })
	return Import{prepared}, nil
}

func (in Import) lacks(name string) bool {
	id := IDOf(name)
	_, found := slices.BinarySearchFunc(in.clusters, id, func(c Prepared, id placement.ClusterID) int { return c.ID.Compare(id) })
	return !found
}

// ImportReport is what an import did.
type ImportReport struct {
	// Counts holds the number of clusters with each Outcome.
	Counts [db.Deleted + 1]int
	// Changes holds the first MostChangesListed changes, in natural order.
	Changes []Change
}

// Store puts clusters and, with replace, deletes all others. Beside the event of each cluster that
// it changes, it raises one that counts them.
func (in Import) Store(tx *db.Tx, catalog *resource.Catalog, replace bool) (*ImportReport, error) {
	report, before := &ImportReport{}, Inventory(tx.Snapshot)
	for _, c := range in.clusters {
		change := put(tx, before.Get(c.ID), c)
		if report.Counts[change.Outcome]++; change.Outcome != db.Unchanged && len(report.Changes) < resource.MostChangesListed {
			report.Changes = append(report.Changes, change)
		}
	}
	if replace {
		if err := report.deleteOthers(tx, catalog, in); err != nil {
			return nil, err
		}
	}
	if report.Counts[db.Created] > 0 {
		if err := checkCount(tx.Snapshot, catalog.Limits); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(report.Changes, func(a, b Change) int { return a.ID.Compare(b.ID) })
	report.Changes = report.Changes[:min(len(report.Changes), resource.MostChangesListed)]
	if len(report.Changes) > 0 {
		tx.Emit(report.event())
	}
	return report, nil
}

func (r *ImportReport) deleteOthers(tx *db.Tx, catalog *resource.Catalog, in Import) error {
	// Both are in natural order, and by now the table has every cluster of the import.
	var others []string
	kept := in.clusters
	for key := range records.Names(tx.Snapshot) {
		if len(kept) > 0 && kept[0].ID == IDOfKey(key) {
			kept = kept[1:]
		} else {
			others = append(others, key)
		}
	}
	if len(others) == 0 {
		return nil
	}
	if err := catalog.CheckUnused(tx.Snapshot, KindName, in.lacks); err != nil {
		return err
	}
	for i, key := range others {
		if err := Kind.Remove(tx, IDOfKey(key).String()); err != nil {
			return err
		}
		tx.Emit(event(IDOfKey(key).String(), db.Deleted))
		if i < resource.MostChangesListed {
			r.Changes = append(r.Changes, Change{ID: IDOfKey(key), Outcome: db.Deleted})
		}
	}
	r.Counts[db.Deleted] = len(others)
	return nil
}

func (r *ImportReport) event() db.Event {
	details := map[string]string{}
	for _, outcome := range []db.Outcome{db.Created, db.Updated, db.Deleted, db.Unchanged} {
		details[outcome.String()] = strconv.Itoa(r.Counts[outcome])
	}
	return db.Event{
		Type: importedEvent, Kind: KindName, Details: details,
		Message: fmt.Sprintf("an inventory was imported: %d created, %d updated, %d deleted",
			r.Counts[db.Created], r.Counts[db.Updated], r.Counts[db.Deleted]),
	}
}
