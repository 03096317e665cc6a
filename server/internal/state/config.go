package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
)

// Config sets and override sets hold only their sources. What is parsed and rendered from
// them lives in a render.Cache, which bounds its memory.
var (
	configSets   = newTable("config-sets", "config set", keepOnUse, decodeConfigSet)
	overrideSets = newTable("override-sets", "override set", keepOnUse, decodeOverrides)

	_ = newReferrer(configSets, KindConfigSet, func(set *ConfigSet, target Ref) bool {
		return target.Kind == KindOverrides && slices.Contains(set.Overrides, target.Name)
	})
)

// ConfigSet is a group of files, and the names of the override sets that apply to them.
type ConfigSet struct {
	Name      string
	Files     []render.FileSpec
	Overrides []string
	Compiled  *render.Set
}

// NewConfigSet checks a config set's options. It parses no base: Compiled.Check does.
func NewConfigSet(name string, files []render.FileSpec, overrides []string, lim limits.Limits) (*ConfigSet, error) {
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
	return &ConfigSet{Name: name, Files: files, Overrides: overrides, Compiled: compiled}, nil
}

// Overrides is an override set, and the clusters that it is for.
type Overrides struct {
	render.OverridesSpec
	Selector placement.Selector
	Compiled *render.Overrides
}

// NewOverrides returns an override set. It parses no document: Compiled.Check does.
func NewOverrides(spec render.OverridesSpec, selector placement.Selector, lim limits.Limits) *Overrides {
	return &Overrides{OverridesSpec: spec, Selector: selector, Compiled: render.NewOverrides(spec, lim)}
}

// ParseOverridesSelector reads an override set's selector. With none, it is for every cluster.
func ParseOverridesSelector(text string) (placement.Selector, error) {
	if text == "" {
		return placement.Selector{}, nil
	}
	return placement.ParseSelector(text)
}

// SelectorText undoes ParseOverridesSelector.
func (o *Overrides) SelectorText() string {
	if o.Selector.MatchesAll() {
		return ""
	}
	return o.Selector.String()
}

// AppliesTo reports whether the set is for a cluster. With none, only a set that has no
// selector applies.
func (o *Overrides) AppliesTo(cluster *placement.Cluster) bool {
	return o.Selector.MatchesAll() || cluster != nil && o.Selector.Matches(cluster.Labels)
}

// Applying returns, in order, those of sets that apply to a cluster, which may be nil.
func Applying(sets []*Overrides, cluster *placement.Cluster) []*render.Overrides {
	var applying []*render.Overrides
	for _, o := range sets {
		if o.AppliesTo(cluster) {
			applying = append(applying, o.Compiled)
		}
	}
	return applying
}

// LeftOutWithoutCluster warns of each of sets that Applying leaves out for want of a cluster.
func LeftOutWithoutCluster(sets []*Overrides) problem.List {
	var warnings problem.List
	for _, o := range sets {
		if !o.AppliesTo(nil) {
			warnings.Add(problem.Pos{}, "override set %q is left out: it is for the clusters that match %q, and no cluster is given",
				o.Name, o.Selector)
		}
	}
	return warnings
}

// ConfigSet returns a config set and its revision. It is the same pointer until it changes.
func (s *Snapshot) ConfigSet(name string) (*ConfigSet, Revision, error) {
	return configSets.Load(s, name)
}

// Overrides returns an override set and its revision. It is the same pointer until it changes.
func (s *Snapshot) Overrides(name string) (*Overrides, Revision, error) {
	return overrideSets.Load(s, name)
}

// OverridesOf returns the override sets that a config set names, in order.
func (s *Snapshot) OverridesOf(set *ConfigSet) ([]*Overrides, error) {
	sets := make([]*Overrides, len(set.Overrides))
	for i, name := range set.Overrides {
		var err error
		if sets[i], _, err = s.Overrides(name); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// ConfigSets yields the config sets whose names follow after, and counts all there are.
func (s *Snapshot) ConfigSets(after string) (iter.Seq[Record[*ConfigSet]], int) {
	return configSets.Scan(s, "", after), configSets.Len(s)
}

// OverrideSets yields the override sets whose names follow after, and counts all there are.
func (s *Snapshot) OverrideSets(after string) (iter.Seq[Record[*Overrides]], int) {
	return overrideSets.Scan(s, "", after), overrideSets.Len(s)
}

// CheckConfigSetRevision enforces a request's ifRevision.
func (s *Snapshot) CheckConfigSetRevision(name string, want *int64) error {
	return configSets.CheckRevision(s, name, want)
}

// CheckOverridesRevision enforces a request's ifRevision.
func (s *Snapshot) CheckOverridesRevision(name string, want *int64) error {
	return overrideSets.CheckRevision(s, name, want)
}

// PutConfigSet stores a config set, whose override sets must exist. What is published stays.
// The write should end with CheckConfig.
func (tx *Tx) PutConfigSet(set *ConfigSet) (Outcome, error) {
	for _, name := range set.Overrides {
		if _, err := overrideSets.Find(tx.Snapshot, name); err != nil {
			return Unchanged, problem.New(problem.Precondition, problem.ReasonNotFound, "config set %q: %v", set.Name, err).
				With("kind", overrideSets.kind).With("name", name)
		}
	}
	return putConfigRecord(tx, configSets, Ref{Kind: KindConfigSet, Name: set.Name}, storeConfigSet(set))
}

// PutOverrides stores an override set. The write should end with CheckConfig.
func (tx *Tx) PutOverrides(o *Overrides) (Outcome, error) {
	return putConfigRecord(tx, overrideSets, Ref{Kind: KindOverrides, Name: o.Name}, storeOverrides(o))
}

// putConfigRecord keeps no compiled form, since the caller's is bound by today's limits.
func putConfigRecord[T any, S storedConfigSet | storedOverrides](tx *Tx, table *Table[T], ref Ref, stored S) (Outcome, error) {
	data, err := json.Marshal(stored)
	if err != nil {
		return Unchanged, err
	}
	outcome := table.PutData(tx, ref.Name, data)
	if outcome != Unchanged {
		tx.emitConfigOutcome(ref, table.kind, outcome)
	}
	return outcome, nil
}

func (tx *Tx) emitConfigOutcome(ref Ref, noun string, outcome Outcome) {
	tx.Emit(Event{
		Type: strings.ToLower(string(ref.Kind)) + "." + outcome.String(), Kind: ref.Kind, Name: ref.Name,
		Message: fmt.Sprintf("%s %q was %s", noun, ref.Name, outcome),
	})
}

// DeleteConfigSet removes a config set that nothing names, with all that it published.
func (tx *Tx) DeleteConfigSet(name string) error {
	if err := deleteConfigRecord(tx, configSets, Ref{Kind: KindConfigSet, Name: name}); err != nil {
		return err
	}
	publications.Delete(tx, name)
	publishedFiles.DeleteUnder(tx, under(name))
	reloadObserver.forget(tx, name)
	return nil
}

// DeleteOverrides removes an override set that no config set names.
func (tx *Tx) DeleteOverrides(name string) error {
	return deleteConfigRecord(tx, overrideSets, Ref{Kind: KindOverrides, Name: name})
}

func deleteConfigRecord[T any](tx *Tx, table *Table[T], ref Ref) error {
	if _, err := table.Find(tx.Snapshot, ref.Name); err != nil {
		return err
	}
	if err := checkUnused(tx.Snapshot, ref); err != nil {
		return err
	}
	table.Delete(tx, ref.Name)
	tx.emitConfigOutcome(ref, table.kind, Deleted)
	return nil
}

// usersOfOverrides gives, for each override set that is named, the config sets that name it.
func (s *Snapshot) usersOfOverrides() map[string][]*ConfigSet {
	users := map[string][]*ConfigSet{}
	for found := range configSets.All(s) {
		if set, err := found.Value(); err == nil {
			for _, name := range set.Overrides {
				users[name] = append(users[name], set)
			}
		}
	}
	return users
}

// UnmatchedKeys warns of the keys of a set's override sets that match no file. One override
// set often serves several config sets, so a key that matches in any of them is fine.
func (s *Snapshot) UnmatchedKeys(set *ConfigSet) problem.List {
	var warnings problem.List
	users := sync.OnceValue(s.usersOfOverrides)
	for _, name := range set.Overrides {
		if o, _, err := s.Overrides(name); err == nil && len(o.Compiled.Unmatched(set.Compiled)) > 0 {
			warnings = append(warnings, o.unmatched(users()[name])...)
		}
	}
	return warnings
}

func (o *Overrides) unmatched(users []*ConfigSet) problem.List {
	sets := make([]*render.Set, len(users))
	for i, user := range users {
		sets[i] = user.Compiled
	}
	return o.Compiled.Unmatched(sets...)
}

// CheckConfig checks the config sets and override sets that the write has put against those
// that they go with, and returns warnings. It comes after every put, so that a write may
// change both sides at once.
func (tx *Tx) CheckConfig(cache *render.Cache, lim limits.Limits) (problem.List, error) {
	var warnings problem.List
	users := tx.usersOfOverrides()
	for _, name := range slices.Sorted(maps.Keys(users)) {
		o, revision, err := tx.Overrides(name)
		if err != nil {
			continue // it fails alone, when it is used
		}
		affected := slices.DeleteFunc(slices.Clone(users[name]), func(set *ConfigSet) bool {
			found, _ := configSets.Get(tx.Snapshot, set.Name)
			return max(revision, found.Revision) < tx.NextRevision()
		})
		if len(affected) == 0 {
			continue
		}
		limited := render.NewOverrides(o.OverridesSpec, lim)
		for _, set := range affected {
			found, err := limited.CheckFor(cache, set.Compiled)
			if err != nil {
				return nil, err
			}
			warnings = append(warnings, found...)
		}
		warnings = append(warnings, o.unmatched(users[name])...)
	}
	return warnings, nil
}
