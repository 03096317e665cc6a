package release

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/stored"
)

// planIDsKept bounds the ids of a release that has been placed again and again.
const planIDsKept = 10

// Update is a write to one app's targets, encoded outside the write queue. It holds only
// what changes, so that those of a whole fleet fit in memory together.
type Update struct {
	app     string
	targets []targetUpdate
	pieces  map[string]string
	// clusters are all that the plan has targets on.
	clusters []placement.ClusterID
	// placement has the fields of a release that describe the plan.
	placement *stored.Release
	rebooking Rebooking
}

type targetUpdate struct {
	TargetRef
	// Each is nil where there is none.
	before, after *stored.Target
	hash          plan.Hash
}

// NewUpdate encodes the steps that lead to a plan from the one that is current at s.
func NewUpdate(s *db.Snapshot, app string, p *plan.Plan, steps []plan.Step) (*Update, error) {
	u := &Update{app: app, placement: &stored.Release{PlanIds: []string{p.ID}, Targets: int32(p.TargetCount()), Ingredients: ingredientsOf(p)}}
	for _, part := range p.Parts {
		u.placement.Parts = append(u.placement.Parts, &stored.Part{
			Instances: InstancesToStored(part.Component, part.Instances), Intent: part.Intent, Sharing: string(part.Sharing),
		})
	}
	var changed []plan.Step
	var written []*plan.Target
	stays := map[string]*plan.Target{} // by component, any one stored target
	for _, step := range steps {
		stays[step.Component] = cmp.Or(stays[step.Component], step.Before)
		if step.Before == nil || step.After == nil || !sameRecord(step.Before, step.After) {
			changed = append(changed, step)
			if step.After != nil {
				written = append(written, step.After)
			}
		}
		if step.After != nil {
			u.clusters = append(u.clusters, step.After.Cluster)
		}
	}
	writer := newFileWriter(newReader(s, app), written)
	for _, step := range changed {
		t := targetUpdate{TargetRef: TargetRef{App: app, Component: step.Component, Cluster: step.Target().Cluster}}
		var err error
		if t.before, _, err = placed.Lookup(s, t.placedKey()); err != nil {
			return nil, err
		}
		if step.After != nil {
			writer.offer(step.Component, cmp.Or(step.Before, stays[step.Component]))
			t.after, t.hash = writer.target(step.After), step.After.Hash
		}
		u.targets = append(u.targets, t)
	}
	u.pieces, u.rebooking = writer.pieces, NewRebooking(s, app, p, steps)
	return u, nil
}

// Store writes the targets, and r as the app's current release: a new one if it has no number
// yet, or else the current one placed again. It fills in r, and head, which it stores too.
// z holds the resources of a new release, unless they are frozen already. Serve or Hold must follow.
func (u *Update) Store(tx *db.Tx, head *stored.ReleaseHead, r *stored.Release, z *Freezer) error {
	if err := z.store(tx); err != nil {
		return err
	}
	return u.Import(tx, head, r)
}

// Serve gives every cluster its new targets at once.
func (u *Update) Serve(tx *db.Tx) {
	forgetOldRemovals(tx)
	for _, t := range u.targets {
		if t.after == nil {
			withdraw(tx, t.TargetRef)
		} else {
			serve(tx, t.TargetRef, t.hash)
		}
	}
	u.rebooking.Store(tx)
}

// Import is Store for a migration, which keeps what clusters are served as it is.
func (u *Update) Import(tx *db.Tx, head *stored.ReleaseHead, r *stored.Release) error {
	if r.Number == 0 {
		head.Current++
		r.Number, r.Revision, r.UnixNanos, r.Actor = head.Current, int64(tx.NextRevision()), tx.Now().UnixNano(), tx.Actor()
		r.Message, r.Annotations = tx.Note.Message, tx.Note.Annotations
	}
	if r.PlanIds = slices.Compact(append(r.PlanIds, u.placement.PlanIds...)); len(r.PlanIds) > planIDsKept {
		r.PlanIds = slices.Delete(r.PlanIds, 1, 2)
	}
	r.Targets, r.Parts, r.Ingredients = u.placement.Targets, u.placement.Parts, u.placement.Ingredients
	if r.Resources != nil {
		r.ClustersAt = int64(tx.NextRevision())
		if err := saveVersions(tx, u.clusters); err != nil {
			return err
		}
	}
	if err := u.storeTargets(tx, r.Number); err != nil {
		return err
	}
	releases.Put(tx, releaseKey(u.app, r.Number), r)
	PutHead(tx, u.app, head)
	if !EverCommitted(tx.Snapshot) {
		tx.SetMark(committedMark, tx.NextRevision())
	}
	return trim(tx, u.app, head)
}

// PutHead stores where an app's releases stand.
func PutHead(tx *db.Tx, app string, head *stored.ReleaseHead) {
	head.Revision = int64(tx.NextRevision())
	Heads.Put(tx, app, head)
}

// Changes reports whether storing the update would change any target's record.
func (u *Update) Changes() bool { return len(u.targets) > 0 }

// Touches reports whether it would change a target of a component.
func (u *Update) Touches(component string) bool {
	return slices.ContainsFunc(u.targets, func(t targetUpdate) bool { return t.Component == component })
}

func (z *Freezer) store(tx *db.Tx) error {
	if z == nil {
		return nil
	}
	for _, store := range z.copies {
		if err := store(tx); err != nil {
			return err
		}
	}
	return nil
}

func (u *Update) storeTargets(tx *db.Tx, number int32) error {
	if err := u.keepReplaced(tx, number); err != nil {
		return err
	}
	storePieces(tx, u.app, u.pieces)
	for _, t := range u.targets {
		if t.after == nil {
			placed.Delete(tx, t.placedKey())
		} else {
			placed.Put(tx, t.placedKey(), t.after)
		}
	}
	return nil
}

func storePieces(tx *db.Tx, app string, byID map[string]string) {
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if key := pieceKey(app, id); pieces.RevisionOf(tx.Snapshot, key) == 0 {
			pieces.Put(tx, key, byID[id])
		}
	}
}

// keepReplaced stores the targets that the release before had, unless an earlier write under
// this release has.
func (u *Update) keepReplaced(tx *db.Tx, number int32) error {
	if releases.RevisionOf(tx.Snapshot, releaseKey(u.app, number-1)) == 0 {
		return nil
	}
	prefix, kept := db.Under(u.app, strconv.Itoa(int(number))), map[slot]bool{}
	for found := range replaced.Scan(tx.Snapshot, prefix, "") {
		m, err := found.Value()
		if err != nil {
			return err
		}
		for _, was := range m.Targets {
			kept[slot{was.Component, cluster.IDOf(was.Cluster)}] = true
		}
	}
	m := &stored.ReplacedTargets{}
	for _, t := range u.targets {
		if !kept[slot{t.Component, t.Cluster}] {
			m.Targets = append(m.Targets, &stored.ReplacedTarget{Component: t.Component, Cluster: t.Cluster.String(), Target: t.before})
		}
	}
	if len(m.Targets) > 0 {
		replaced.Put(tx, prefix+tx.NextRevision().String(), m)
	}
	return nil
}
