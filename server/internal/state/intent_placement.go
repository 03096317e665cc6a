package state

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// By the intent's name.
var placementRecords = newTable("placements", "placement", keepOnUse, decodePlacement)

// CommittedPlacement is a saved placement, with the warnings that it was resolved with.
type CommittedPlacement struct {
	placement.Placement
	Warnings problem.List
}

// Placement returns the placement that was last saved for an intent, and its revision.
func (s *Snapshot) Placement(name string) (*CommittedPlacement, Revision, error) {
	if _, err := intentRecords.Find(s, name); err != nil {
		return nil, 0, err
	}
	found, ok := placementRecords.Get(s, name)
	if !ok {
		return nil, 0, problem.New(problem.Missing, problem.ReasonNotFound, "intent %q has no saved placement; commit it first", name).
			With("kind", "placement").With("name", name)
	}
	committed, err := found.Value()
	return committed, found.Revision, err
}

// SavedPlacement returns what resolving an intent should stick to, or nil if nothing is saved.
func (s *Snapshot) SavedPlacement(name string) (*placement.Placement, error) {
	found, ok := placementRecords.Get(s, name)
	if !ok {
		return nil, nil
	}
	committed, err := found.Value()
	if err != nil {
		return nil, err
	}
	return &committed.Placement, nil
}

// SavePlacement saves the placement of an intent that must exist, and returns the
// clusters that it adds to and removes from the one saved before.
func (tx *Tx) SavePlacement(name string, p *placement.Placement, warnings problem.List) (added, removed []placement.ClusterID, err error) {
	if _, err := intentRecords.Find(tx.Snapshot, name); err != nil {
		return nil, nil, err
	}
	before, err := tx.SavedPlacement(name)
	if err != nil {
		return nil, nil, err
	}
	committed := &CommittedPlacement{Placement: *p, Warnings: warnings}
	data, err := encodePlacement(committed)
	if err != nil || placementRecords.Put(tx, name, data, committed) == Unchanged {
		return nil, nil, err
	}
	added, removed = placement.Diff(before, p)
	tx.Emit(Event{
		Type: "intent.committed", Kind: KindIntent, Name: name, Details: selectionDetails(p, added, removed),
		Message: fmt.Sprintf("intent %q was committed: %d selected, %d added, %d removed", name, len(p.Selected), len(added), len(removed)),
	})
	return added, removed, nil
}

func selectionDetails(p *placement.Placement, added, removed []placement.ClusterID) map[string]string {
	return map[string]string{
		"selected": strconv.Itoa(len(p.Selected)), "added": strconv.Itoa(len(added)), "removed": strconv.Itoa(len(removed)),
	}
}

// The stored form of a placement, in which a cluster is "PROVIDER/NAME".
type (
	storedPlacement struct {
		Mandatory []string                 `json:"mandatory,omitempty"`
		Groups    []storedClusterGroup     `json:"groups,omitempty"`
		Picks     []storedPick             `json:"picks,omitempty"`
		Selected  []string                 `json:"selected,omitempty"`
		Warnings  []storedPlacementWarning `json:"warnings,omitempty"`
	}
	storedClusterGroup struct {
		Number   int      `json:"number"`
		Choice   int      `json:"choice"`
		Clusters []string `json:"clusters,omitempty"`
	}
	storedPick struct {
		Cluster string `json:"cluster"`
		Group   int    `json:"group"`
	}
	storedPlacementWarning struct {
		File    string `json:"file,omitempty"`
		Line    int    `json:"line,omitempty"`
		Column  int    `json:"column,omitempty"`
		Message string `json:"message"`
	}
)

// encodePlacement returns the stored form of a placement.
func encodePlacement(p *CommittedPlacement) ([]byte, error) {
	stored := storedPlacement{Mandatory: clusterTexts(p.Mandatory), Selected: clusterTexts(p.Selected)}
	for _, g := range p.Groups {
		stored.Groups = append(stored.Groups, storedClusterGroup{g.Number, g.Choice, clusterTexts(g.Clusters)})
	}
	for _, pick := range p.Picks {
		stored.Picks = append(stored.Picks, storedPick{pick.Cluster.String(), pick.Group})
	}
	for _, w := range p.Warnings {
		stored.Warnings = append(stored.Warnings, storedPlacementWarning{w.Pos.File, w.Pos.Line, w.Pos.Column, w.Message})
	}
	return json.Marshal(stored)
}

func decodePlacement(name string, data []byte) (*CommittedPlacement, error) {
	stored, err := decodeJSON[storedPlacement](name, data)
	if err != nil {
		return nil, err
	}
	p := &CommittedPlacement{Placement: placement.Placement{Mandatory: clusterIDs(stored.Mandatory), Selected: clusterIDs(stored.Selected)}}
	for _, g := range stored.Groups {
		p.Groups = append(p.Groups, placement.Group{Number: g.Number, Choice: g.Choice, Clusters: clusterIDs(g.Clusters)})
	}
	for _, pick := range stored.Picks {
		p.Picks = append(p.Picks, placement.Pick{Cluster: clusterIDOfText(pick.Cluster), Group: pick.Group})
	}
	for _, w := range stored.Warnings {
		p.Warnings.Add(problem.Pos{File: w.File, Line: w.Line, Column: w.Column}, "%s", w.Message)
	}
	return p, nil
}

func clusterTexts(ids []placement.ClusterID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}

func clusterIDs(texts []string) []placement.ClusterID {
	ids := make([]placement.ClusterID, len(texts))
	for i, text := range texts {
		ids[i] = clusterIDOfText(text)
	}
	return ids
}

func clusterIDOfText(text string) placement.ClusterID {
	provider, name, _ := strings.Cut(text, "/")
	return placement.ClusterID{Provider: provider, Name: name}
}
