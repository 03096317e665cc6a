package app

import (
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
)

// A watch resumes from these two tables, by their records' revisions. Both are keyed by
// provider, cluster, app and component, so an agent reads only its own.
var (
	// targetStamps holds each committed target's hash; the target itself is in its plan.
	targetStamps = db.NewTextTable("targets", "target")
	// removedTargets has an empty record for each, until the events of its time are dropped.
	removedTargets = db.NewTextTable("removed-targets", "target")
)

const removalsDroppedMark = "removals-dropped" // the last revision whose removals are forgotten

// TargetRef identifies a target.
type TargetRef struct {
	Cluster   placement.ClusterID
	App, Node string
}

// Key orders targets, by cluster, app and component.
func (r TargetRef) Key() string { return db.Key(r.Cluster.Provider, r.Cluster.Name, r.App, r.Node) }

// TargetFilter narrows a list of targets. Its zero fields take all.
type TargetFilter struct {
	Cluster placement.ClusterID
	App     string
	// ChangedAfter takes only what a later write changed.
	ChangedAfter db.Revision
	// After takes only the targets whose Key follows it.
	After string
}

func (f TargetFilter) scan(s *db.Snapshot, table *db.TextTable) iter.Seq[TargetRef] {
	prefix := ""
	if f.Cluster != (placement.ClusterID{}) {
		prefix = db.Under(f.Cluster.Provider, f.Cluster.Name)
	}
	return func(yield func(TargetRef) bool) {
		for found := range table.Scan(s, prefix, f.After) {
			if found.Revision <= f.ChangedAfter {
				continue
			}
			key := db.SplitKey(found.Name)
			ref := TargetRef{Cluster: placement.ClusterID{Provider: key[0], Name: key[1]}, App: key[2], Node: key[3]}
			if (f.App == "" || f.App == ref.App) && !yield(ref) {
				return
			}
		}
	}
}

// Targets yields the committed targets in order.
func Targets(s *db.Snapshot, f TargetFilter) iter.Seq[TargetRef] { return f.scan(s, targetStamps) }

// RemovedTargets yields in order the targets that are gone and not yet forgotten.
func RemovedTargets(s *db.Snapshot, f TargetFilter) iter.Seq[TargetRef] {
	return f.scan(s, removedTargets)
}

// Target returns a target that Targets yielded.
func Target(s *db.Snapshot, ref TargetRef) (*plan.Target, error) {
	committed, err := CommittedPlan(s, ref.App)
	if err != nil {
		return nil, err
	}
	target := committed.Part(ref.Node).Target(ref.Cluster)
	if target == nil {
		return nil, db.Damaged("the plan of app %q lacks its target on %s", ref.App, ref.Cluster)
	}
	return target, nil
}

// SameTargets reports that no target changed between two snapshots.
func SameTargets(s *db.Snapshot, other *db.Snapshot) bool { return targetStamps.Same(s, other) }

// CheckTargetsKept refuses to resume a watch of targets if it could miss a removal.
func CheckTargetsKept(s *db.Snapshot, after db.Revision) error {
	return s.CheckResume(after, s.Mark(removalsDroppedMark))
}

func stampTarget(tx *db.Tx, app string, step plan.Step) {
	if step.Action == plan.Unchanged {
		return
	}
	key := TargetRef{Cluster: step.Target().Cluster, App: app, Node: step.Node}.Key()
	if step.After == nil {
		removeTarget(tx, key)
		return
	}
	targetStamps.Put(tx, key, string(step.After.Hash[:]))
	removedTargets.Delete(tx, key)
}

func removeTarget(tx *db.Tx, key string) {
	targetStamps.Delete(tx, key)
	removedTargets.Put(tx, key, "")
}

// removeTargetsOf does without the app's plan, so that one that cannot be read can be deleted.
func removeTargetsOf(tx *db.Tx, app string) {
	forgetOldRemovals(tx)
	for _, ref := range slices.Collect(Targets(tx.Snapshot, TargetFilter{App: app})) {
		removeTarget(tx, ref.Key())
	}
}

func forgetOldRemovals(tx *db.Tx) {
	var old []string
	dropped, horizon := tx.Mark(removalsDroppedMark), tx.EventsDroppedAt()
	for found := range removedTargets.All(tx.Snapshot) {
		if found.Revision <= horizon {
			old, dropped = append(old, found.Name), max(dropped, found.Revision)
		}
	}
	for _, key := range old {
		removedTargets.Delete(tx, key)
	}
	if len(old) > 0 {
		tx.SetMark(removalsDroppedMark, dropped)
	}
}

// TargetCount returns how many targets Targets yields.
func TargetCount(s *db.Snapshot, f TargetFilter) (count int) {
	if f == (TargetFilter{}) {
		return targetStamps.Len(s)
	}
	if history, err := historyOf(s, f.App); err == nil && f == (TargetFilter{App: f.App}) && len(history.Commits) > 0 {
		return history.Commits[0].Targets
	}
	for range Targets(s, f) {
		count++
	}
	return count
}
