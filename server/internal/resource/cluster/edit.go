package cluster

import (
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// Edit changes parts of a cluster, and returns it as it is now.
func Edit(tx *db.Tx, id placement.ClusterID, edit placement.Edit) (*placement.Cluster, error) {
	old, _, err := Get(tx.Snapshot, id)
	if err != nil {
		return nil, err
	}
	next, err := Prepare(edit.Apply(old))
	if err != nil {
		return nil, err
	}
	put(tx, old, next)
	return next.Cluster, nil
}

// SetState cordons, drains or uncordons a cluster, and returns it as it is now.
func SetState(tx *db.Tx, id placement.ClusterID, to placement.State) (*placement.Cluster, error) {
	return Edit(tx, id, placement.Edit{State: &to})
}

// EditReport is what an edit of many clusters did.
type EditReport struct {
	// Changes holds every cluster that changed, in natural order.
	Changes []Change
	// Unchanged counts the other clusters that the selector matches.
	Unchanged int
	// Warnings says so, with a near match, if the selector matches nothing.
	Warnings problem.List
}

// EditMatching edits the clusters that a selector matches, of one provider or, given none, of all.
func EditMatching(tx *db.Tx, provider string, selector placement.Selector, edit placement.Edit) (*EditReport, error) {
	report, before := &EditReport{}, Inventory(tx.Snapshot)
	for old := range before.Select(provider, selector, placement.ClusterID{}) {
		next, err := Prepare(edit.Apply(old))
		if err != nil {
			return nil, err
		}
		if change := put(tx, old, next); change.Outcome == db.Unchanged {
			report.Unchanged++
		} else {
			report.Changes = append(report.Changes, change)
		}
	}
	if len(report.Changes)+report.Unchanged == 0 {
		report.Warnings.Add(problem.Pos{}, "%s", before.DescribeNoMatch(provider, selector))
	}
	return report, nil
}

// SetStates cordons, drains or uncordons the clusters that a selector matches.
func SetStates(tx *db.Tx, provider string, selector placement.Selector, to placement.State) (*EditReport, error) {
	return EditMatching(tx, provider, selector, placement.Edit{State: &to})
}
