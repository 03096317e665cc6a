package state

import (
	"errors"
	"fmt"
	"iter"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// A record is the file's name as a field, and then the file as it was given.
var intentRecords = newTable("intents", "intent", keepCompiled, func(name string, data []byte) (*Intent, error) {
	r := fieldReader{rest: data}
	file := r.field()
	if r.failed {
		return nil, errors.New("its record is malformed")
	}
	intent, _, err := PrepareIntent(name, string(file), r.rest, limits.None())
	return intent, err
})

// Intent is a compiled intent with the file that it was read from.
type Intent struct {
	*placement.Intent
	File   string
	Source []byte
}

// PrepareIntent reads the intent to be stored under a name, and returns any warnings.
func PrepareIntent(name, file string, source []byte, lim limits.Limits) (*Intent, problem.List, error) {
	if name == "" {
		return nil, nil, problem.BadRequest("an intent needs a name to be stored under")
	}
	compiled, warnings, err := placement.ReadIntent(file, source, name, lim)
	if err != nil {
		return nil, nil, err
	}
	return &Intent{Intent: compiled, File: file, Source: source}, warnings, nil
}

// Intent returns an intent that must exist, and its revision.
func (s *Snapshot) Intent(name string) (*Intent, Revision, error) { return intentRecords.Load(s, name) }

// Intents yields, in natural order, the intents whose names follow after.
func (s *Snapshot) Intents(after string) iter.Seq[Record[*Intent]] {
	return intentRecords.Scan(s, "", after)
}

// IntentCount returns the number of intents.
func (s *Snapshot) IntentCount() int { return intentRecords.Len(s) }

// CheckIntentRevision enforces a request's ifRevision.
func (s *Snapshot) CheckIntentRevision(name string, want *int64) error {
	return intentRecords.CheckRevision(s, name, want)
}

// ResolveIntent resolves a stored intent against the inventory and its saved placement.
func (s *Snapshot) ResolveIntent(name string, rebalance bool) (*placement.Resolution, error) {
	intent, _, err := s.Intent(name)
	if err != nil {
		return nil, err
	}
	saved, err := s.SavedPlacement(name)
	if err != nil {
		return nil, err
	}
	return placement.Resolve(s.Inventory(), intent.Intent, placement.Options{Saved: saved, Rebalance: rebalance})
}

// IntentWarnings returns what resolving a stored intent warns of or, if it cannot be met, why not.
func (s *Snapshot) IntentWarnings(name string) problem.List {
	r, err := s.ResolveIntent(name, false)
	if err != nil {
		return problem.Of(err)
	}
	return r.Warnings
}

// PutIntent creates or replaces an intent, which need not be satisfiable yet.
// Its saved placement stays until the next commit.
func (tx *Tx) PutIntent(intent *Intent) Outcome {
	outcome := intentRecords.Put(tx, intent.Name, append(appendField(nil, intent.File), intent.Source...), intent)
	if outcome == Created {
		resolutionObserver.setBaseline(tx, intent.Name, resolutionDigest(tx.ResolveIntent(intent.Name, false)))
	}
	if outcome != Unchanged {
		tx.Emit(intentEvent(intent.Name, outcome))
	}
	return outcome
}

// DeleteIntent removes an intent and its saved placement, unless an app names it.
func (tx *Tx) DeleteIntent(name string) error {
	if _, err := intentRecords.Find(tx.Snapshot, name); err != nil {
		return err
	}
	if err := checkUnused(tx.Snapshot, Ref{Kind: KindIntent, Name: name}); err != nil {
		return err
	}
	intentRecords.Delete(tx, name)
	placementRecords.Delete(tx, name)
	resolutionObserver.forget(tx, name)
	tx.Emit(intentEvent(name, Deleted))
	return nil
}

func intentEvent(name string, outcome Outcome) Event {
	return Event{Type: "intent." + outcome.String(), Kind: KindIntent, Name: name, Message: fmt.Sprintf("intent %q was %s", name, outcome)}
}

// checkNotRequired refuses to delete the clusters that doomed reports if an allOf term
// names one, since that intent could no longer be met. A cluster that only anyOf or noneOf
// names may go: taking its place is what the other entries are for.
func checkNotRequired(s *Snapshot, doomed func(placement.ClusterID) bool) error {
	for found := range intentRecords.All(s) {
		intent, err := found.Value()
		if err != nil {
			continue
		}
		for i := range intent.AllOf {
			term := &intent.AllOf[i]
			if term.Cluster == "" {
				continue
			}
			if ids := s.Inventory().Named(term.Provider, term.Cluster); len(ids) == 1 && doomed(ids[0]) {
				return problem.New(problem.Precondition, problem.ReasonInUse,
					"cluster %s is required by %s of intent %q; change or delete that first", ids[0], term.Path, found.Name).
					With("kind", string(KindCluster)).With("name", ids[0].String())
			}
		}
	}
	return nil
}
