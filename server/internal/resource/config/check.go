package config

import (
	"maps"
	"slices"
	"sync"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/cluster"
)

// usersOfOverrides gives, for each override set that is named, the config sets that name it.
func usersOfOverrides(s *db.Snapshot) map[string][]*Set {
	users := map[string][]*Set{}
	for _, set := range Sets.Readable(s) {
		for _, name := range set.Overrides {
			users[name] = append(users[name], set)
		}
	}
	return users
}

// UnmatchedKeys warns of the keys of a set's override sets that match no file. One override
// set often serves several config sets, so a key that matches in any of them is fine.
func UnmatchedKeys(s *db.Snapshot, set *Set) problem.List {
	var warnings problem.List
	users := sync.OnceValue(func() map[string][]*Set { return usersOfOverrides(s) })
	for _, name := range set.Overrides {
		if o, _, err := OverrideSets.Load(s, name); err == nil && len(o.Compiled.Unmatched(set.Compiled)) > 0 {
			warnings = append(warnings, o.unmatched(s, users()[name])...)
		}
	}
	return warnings
}

func (o *Overrides) unmatched(s *db.Snapshot, users []*Set) problem.List {
	sets := make([]*render.Set, len(users))
	for i, user := range users {
		sets[i] = user.Compiled
		// A key may be for a file that another override set adds.
		others, _ := OverridesOf(s, user)
		for _, other := range others {
			sets[i] = sets[i].WithAdded(other.Compiled)
		}
	}
	return o.Compiled.Unmatched(sets...)
}

// MisspeltSelectors warns of each key and value in the selectors of sets that no cluster has,
// but that is close to one that some cluster has.
func MisspeltSelectors(s *db.Snapshot, sets ...*Overrides) problem.List {
	var warnings problem.List
	for _, o := range sets {
		for _, slip := range cluster.Inventory(s).Misspellings(o.Selector) {
			warnings.Add(problem.Pos{}, "override set %q has the selector %q, but %s", o.Name, o.Selector, slip)
		}
	}
	return warnings
}

// check checks the config sets and override sets that the write has put against those
// that they go with, and returns warnings. It comes after every put, so that a write may
// change both sides at once.
func check(tx *db.Tx, env resource.Env) (problem.List, error) {
	var warnings problem.List
	for found := range OverrideSets.All(tx.Snapshot) {
		if found.Revision < tx.NextRevision() {
			continue
		}
		if o, err := found.Value(); err == nil {
			warnings = append(warnings, MisspeltSelectors(tx.Snapshot, o)...)
		}
	}
	users := usersOfOverrides(tx.Snapshot)
	for _, name := range slices.Sorted(maps.Keys(users)) {
		o, revision, err := OverrideSets.Load(tx.Snapshot, name)
		if err != nil {
			continue // it fails alone, when it is used
		}
		affected := slices.DeleteFunc(slices.Clone(users[name]), func(set *Set) bool {
			return max(revision, Sets.RevisionOf(tx.Snapshot, set.Name)) < tx.NextRevision()
		})
		if len(affected) == 0 {
			continue
		}
		limited := render.NewOverrides(o.OverridesSpec, env.Limits)
		for _, set := range affected {
			found, err := limited.CheckFor(env.Renders, set.Compiled)
			if err != nil {
				return nil, err
			}
			warnings = append(warnings, found...)
		}
		warnings = append(warnings, o.unmatched(tx.Snapshot, users[name])...)
	}
	return warnings, nil
}
