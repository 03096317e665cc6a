// Package config is the config sets and override sets, and what a config set publishes.
//
// Their records hold only sources. What is parsed and rendered from those lives in a
// render.Cache, which bounds its memory.
package config

import (
	"iter"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource"
)

// The kinds' names, spelt as in resource files.
const (
	SetKindName       = "ConfigSet"
	OverridesKindName = "Overrides"
)

// Sets holds the config sets by name. Each is the same pointer until it changes.
var Sets = db.NewTable("config-sets", "config set", db.Cached, SetFromStored)

// SetKind declares config sets.
var SetKind = &resource.Kind{
	Name: SetKindName, Table: Sets, Read: access.Readers, Write: access.Writers,
	Schema: db.Join(reloadObserver.Schema(), db.Schema{
		Tables: []db.AnyTable{publications, publishedFiles},
		EventTypes: []string{
			"configset.published", "configset.withdrawn", "configset.override_skipped", "configset.needs_reload", "configset.broken",
		},
	}),
	Uses: usedOverrides,
	Deleting: func(tx *db.Tx, name string) error {
		publications.Delete(tx, name)
		publishedFiles.DeleteUnder(tx, db.Under(name))
		reloadObserver.Forget(tx, name)
		return nil
	},
	Check: check, CheckAfter: []string{SetKindName, OverridesKindName},
}

// Set is a group of files, and the names of the override sets that apply to them.
type Set struct {
	Name      string
	Files     []render.FileSpec
	Overrides []string
	Compiled  *render.Set
}

// NewSet checks a config set's options. It parses no base: Compiled.Check does.
func NewSet(name string, files []render.FileSpec, overrides []string, lim limits.Limits) (*Set, error) {
	listed := make(map[string]bool, len(overrides))
	for _, other := range overrides {
		if listed[other] {
			return nil, problem.BadRequest("override set %q is listed twice", other)
		}
		listed[other] = true
	}
	compiled, err := render.NewSet(name, files, lim)
	if err != nil {
		return nil, err
	}
	return &Set{Name: name, Files: files, Overrides: overrides, Compiled: compiled}, nil
}

// SetItem parses the bases of a config set, as a resource to be created or replaced. Its override
// sets must exist by then. What it has published stays.
func SetItem(set *Set, cache *render.Cache) (resource.Item, error) {
	warnings, err := set.Compiled.Check(cache)
	return resource.Item{Kind: SetKind, Name: set.Name, Warnings: warnings, Put: func(tx *db.Tx) (db.Outcome, problem.List, error) {
		outcome, err := putSet(tx, set)
		return outcome, nil, err
	}}, err
}

func putSet(tx *db.Tx, set *Set) (db.Outcome, error) {
	for _, name := range set.Overrides {
		if err := OverrideSets.CheckExists(tx.Snapshot, name); err != nil {
			return db.Unchanged, problem.New(problem.Precondition, problem.ReasonNotFound, "config set %q: %v", set.Name, err).
				With("kind", OverrideSets.Noun()).With("name", name)
		}
	}
	// The caller's compiled form is not kept, since it is bound by today's limits.
	return SetKind.Emit(tx, set.Name, Sets.Put(tx, set.Name, setToStored(set))), nil
}

// OverridesOf returns the override sets that a config set names, in order.
func OverridesOf(s *db.Snapshot, set *Set) ([]*Overrides, error) {
	sets := make([]*Overrides, len(set.Overrides))
	for i, name := range set.Overrides {
		var err error
		if sets[i], _, err = OverrideSets.Load(s, name); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func usedOverrides(s *db.Snapshot, kind string) iter.Seq[resource.Use] {
	return func(yield func(resource.Use) bool) {
		if kind != OverridesKindName {
			return
		}
		for name, set := range Sets.Readable(s) {
			for _, used := range set.Overrides {
				if !yield(resource.Use{User: resource.Ref{Kind: SetKindName, Name: name}, Name: used}) {
					return
				}
			}
		}
	}
}
