package state

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// resolutionObserver raises an event when a stored intent comes to resolve differently.
var resolutionObserver = newObserver("intents-observed",
	[]tableID{clusterRecords.id, intentRecords.id, placementRecords.id}, observeResolutions)

func observeResolutions(s *Snapshot, last func(name string) (string, bool)) []observation {
	var all []observation
	for name := range intentRecords.Names(s) {
		resolution, err := s.ResolveIntent(name, false)
		now := observation{name: name, digest: resolutionDigest(resolution, err)}
		if before, seen := last(name); seen && before != now.digest {
			now.event = resolutionEvent(s, name, resolution, err)
		}
		all = append(all, now)
	}
	return all
}

// resolutionDigest covers what a caller acts on: the mandatory clusters, the groups and
// the selection. It is stored, so changing it would raise an event for every intent.
func resolutionDigest(r *placement.Resolution, err error) string {
	if err != nil {
		return "unsatisfiable"
	}
	digest := xxhash.New()
	var buffer []byte
	add := func(ids []placement.ClusterID) {
		for _, id := range ids {
			buffer = appendField(appendField(buffer[:0], id.Provider), id.Name)
			digest.Write(buffer)
		}
		digest.Write([]byte{0})
	}
	add(r.Mandatory)
	add(r.Selected)
	for _, g := range r.Groups {
		add(g.Clusters)
	}
	return strconv.FormatUint(digest.Sum64(), 16)
}

func resolutionEvent(s *Snapshot, name string, r *placement.Resolution, err error) *Event {
	e := &Event{Type: "intent.resolution_changed", Kind: KindIntent, Name: name}
	if err != nil {
		e.Message = fmt.Sprintf("intent %q can no longer be met: %s", name, problem.Of(err)[0].Message)
		e.Details = map[string]string{"satisfiable": "false"}
		return e
	}
	saved, _ := s.SavedPlacement(name) // Resolving has just read it.
	added, removed := placement.Diff(saved, &r.Placement)
	e.Message = fmt.Sprintf("intent %q resolves differently: %d selected", name, len(r.Selected))
	if len(added) > 0 {
		e.Message += "; a commit would add " + firstClusters(added)
	}
	if len(removed) > 0 {
		e.Message += "; a commit would remove " + firstClusters(removed)
	}
	e.Details = selectionDetails(&r.Placement, added, removed)
	e.Details["satisfiable"] = "true"
	return e
}

func firstClusters(ids []placement.ClusterID) string {
	const most = 5
	text := strings.Join(clusterTexts(ids[:min(len(ids), most)]), ", ")
	if len(ids) > most {
		text += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return text
}
