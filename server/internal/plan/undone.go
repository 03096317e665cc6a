package plan

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/render"
)

// Restoring returns the clusters on which some value would go back to what it is in undone,
// a plan that was rolled back.
func (d *Difference) Restoring(undone *Plan) (clusters []placement.ClusterID) {
	differ := newDiffer()
	for _, s := range d.Steps {
		if s.Action != Reload {
			continue
		}
		was := undone.Part(s.Component).Target(s.After.Cluster)
		if was == nil || was.Hash == s.Before.Hash {
			continue
		}
		// Places are compared, since a sensitive value is in no change.
		rest := differ.compare(was, s.After.Instances, s.After.Files).changes
		if slices.ContainsFunc(s.reload.changes, func(c render.Change) bool {
			return !slices.ContainsFunc(rest, func(other render.Change) bool { return overlap(c, other) })
		}) {
			clusters = append(clusters, s.After.Cluster)
		}
	}
	return clusters
}

// overlap reports whether two changes are to the same value, or one lies within the other.
func overlap(a, b render.Change) bool {
	if len(a.Pointer) > len(b.Pointer) {
		a, b = b, a
	}
	return a.File == b.File && (a.Object == b.Object || a.Object == "" || b.Object == "") && strings.HasPrefix(b.Pointer+"/", a.Pointer+"/")
}
