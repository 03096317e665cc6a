// Package release is what was committed of each app: its releases, their targets, and what
// each cluster is served. It stores and reads them; package planning decides what they are.
//
// Storage follows what differs:
//
//   - A resource is copied once for all the releases, of any app, that froze it (resources.go).
//   - So is each version of a cluster's labels and vars (clusters.go).
//   - Only the current release has a record for each target. An earlier one is found by undoing
//     what later writes replaced (targets.go).
//   - A file is stored as edits to a like one (files.go, edits.go).
package release

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/stored"
)

// Kept is how many of an app's releases are kept.
const Kept = 100

var (
	// Heads holds, by app, where its releases stand.
	Heads = db.NewTable("release-heads", "release", db.Cached, db.AsStored[*stored.ReleaseHead])
	// By app and number.
	releases = db.NewTable("releases", "release", db.Uncached, db.AsStored[*stored.Release])
)

// Schema is all that the package stores and runs.
var Schema = db.Schema{
	Tables: []db.AnyTable{
		Heads, releases, placed, replaced, pieces, served, removed, clusterVersions, Bookings, Rollouts, slots, Reports,
		Apps.copies, Intents.copies, Deployments.copies, ConfigSets.copies, OverrideSets.copies,
	},
	Reconcilers: []*db.Reconciler{{Name: "unused copies", Inputs: []db.AnyTable{releases}, Reconcile: collect, Bookkeeping: true}},
}

const committedMark = "first-release"

// EverCommitted reports whether any app has had a release, though it may be deleted since.
func EverCommitted(s *db.Snapshot) bool { return s.Mark(committedMark) != 0 }

func releaseKey(app string, number int32) string { return db.Key(app, strconv.Itoa(int(number))) }

// Head returns where an app's releases stand, or nil if it has none. It must not be changed.
func Head(s *db.Snapshot, app string) (*stored.ReleaseHead, error) {
	head, _, err := Heads.Lookup(s, app)
	return head, err
}

// Current returns an app's current release, or nil if it has none.
func Current(s *db.Snapshot, app string) (*stored.Release, error) {
	head, err := Head(s, app)
	if head == nil || err != nil {
		return nil, err
	}
	return Get(s, app, head.Current)
}

// Get returns a release that must still be kept.
func Get(s *db.Snapshot, app string, number int32) (*stored.Release, error) {
	r, exists, err := releases.Lookup(s, releaseKey(app, number))
	if exists {
		return r, err
	}
	kept := "it was never committed"
	if all := numbers(s, app); len(all) > 0 {
		kept = fmt.Sprintf("releases %d to %d are kept", all[0], all[len(all)-1])
	}
	return nil, problem.New(problem.Missing, problem.ReasonNotFound, "app %q has no release %d; %s", app, number, kept).
		With("kind", "release").With("name", strconv.Itoa(int(number)))
}

// numbers returns those of an app's releases that are kept, the oldest first.
func numbers(s *db.Snapshot, app string) (all []int32) {
	for found := range releases.Scan(s, db.Under(app), "") {
		all = append(all, numberIn(found.Name))
	}
	return all
}

// numberIn reads the release's number that follows the app in the name of a record.
func numberIn(key string) int32 {
	number, _ := strconv.ParseInt(db.SplitKey(key)[1], 10, 32)
	return int32(number)
}

// History returns an app's releases, the newest first.
func History(s *db.Snapshot, app string) (all []*stored.Release, err error) {
	for found := range releases.Scan(s, db.Under(app), "") {
		r, err := found.Value()
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	slices.Reverse(all)
	return all, nil
}

// PlanID returns the id of a release's last placement.
func PlanID(r *stored.Release) string { return r.PlanIds[len(r.PlanIds)-1] }

// DeleteAll removes an app's releases, and so its targets. It decodes none of them, so that an
// app that cannot be read can be deleted.
func DeleteAll(tx *db.Tx, app string) {
	forgetOldRemovals(tx)
	for found := range placed.Scan(tx.Snapshot, db.Under(app), "") {
		withdraw(tx, refOfPlaced(found.Name))
	}
	deleteRollout(tx, app)
	deleteBookings(tx, app)
	Heads.Delete(tx, app)
	releases.DeleteUnder(tx, db.Under(app))
	placed.DeleteUnder(tx, db.Under(app))
	replaced.DeleteUnder(tx, db.Under(app))
	pieces.DeleteUnder(tx, db.Under(app))
}
