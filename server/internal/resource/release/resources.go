package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/fvbommel/sortorder"
	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/resource/intent"
	"github.com/berth-io/berth/server/internal/stored"
)

// The kinds that a release freezes. An app's record is read by package app, which imports this one.
var (
	Apps         = newFrozen("App", "apps", db.AsStored[*stored.App])
	Intents      = newFrozen(intent.KindName, "intents", intent.FromStored)
	Deployments  = newFrozen(deployment.KindName, "deployments", deployment.FromStored)
	ConfigSets   = newFrozen(config.SetKindName, "config-sets", config.SetFromStored)
	OverrideSets = newFrozen(config.OverridesKindName, "override-sets", config.OverridesFromStored)
)

// Frozen is the copies of one kind's records, by name and digest.
type Frozen[S, T any] struct {
	kind   string
	copies *db.Table[S, T]
}

func newFrozen[S proto.Message, T any](kind, table string, compile func(string, S) (T, error)) Frozen[S, T] {
	return Frozen[S, T]{kind, db.NewTable("frozen-"+table, "copy of a resource", db.Cached, func(key string, m S) (T, error) {
		return compile(db.SplitKey(key)[0], m)
	})}
}

// Find returns the resource of that name among those that a release froze, or nil.
func Find(in *stored.Resources, kind, name string) *stored.FrozenResource {
	i, found := slices.BinarySearchFunc(in.GetFrozen(), &stored.FrozenResource{Kind: kind, Name: name}, compareFrozen)
	if !found {
		return nil
	}
	return in.Frozen[i]
}

func compareFrozen(a, b *stored.FrozenResource) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), sortorder.NaturalCompare(a.Name, b.Name))
}

func copyKey(r *stored.FrozenResource) string { return db.Key(r.Name, r.Digest) }

// Load returns a resource as a release froze it. live, which may be nil, is the kind's own
// table, whose compiled form serves for as long as the resource has not changed.
func (f Frozen[S, T]) Load(s *db.Snapshot, in *stored.Resources, name string, live *db.Table[S, T]) (compiled T, err error) {
	r := Find(in, f.kind, name)
	switch {
	case r == nil:
		err = db.Damaged("a release lacks its %s", resource.Ref{Kind: f.kind, Name: name})
	case live != nil && live.RevisionOf(s, name) == db.Revision(r.Revision):
		compiled, _, err = live.Load(s, name)
	default:
		compiled, _, err = f.copies.Load(s, copyKey(r))
	}
	return compiled, err
}

// Freezer gathers the resources of a release to come.
type Freezer struct {
	snapshot *db.Snapshot
	current  *stored.Resources
	frozen   []*stored.FrozenResource
	copies   []func(*db.Tx) error
}

// NewFreezer returns a freezer of what s holds. The current release, which may be nil, saves work.
func NewFreezer(s *db.Snapshot, current *stored.Release) *Freezer {
	return &Freezer{snapshot: s, current: current.GetResources()}
}

// Freeze adds a resource to the release, and returns it compiled.
func Freeze[S, T, C any](z *Freezer, kind Frozen[S, C], live *db.Table[S, T], name string) (none T, err error) {
	found, err := live.Find(z.snapshot, name)
	if err != nil {
		return none, err
	}
	r := Find(z.current, kind.kind, name)
	if r == nil || db.Revision(r.Revision) != found.Revision {
		data, err := found.Data()
		if err != nil {
			return none, err
		}
		r = &stored.FrozenResource{Kind: kind.kind, Name: name, Digest: hex.EncodeToString([]byte(digest(data))), Revision: int64(found.Revision)}
	}
	z.frozen = append(z.frozen, r)
	z.copies = append(z.copies, func(tx *db.Tx) error {
		if kind.copies.RevisionOf(tx.Snapshot, copyKey(r)) != 0 {
			return nil
		}
		m, err := live.Stored(found)
		if err == nil {
			kind.copies.Put(tx, copyKey(r), m)
		}
		return err
	})
	return found.Value()
}

// Frozen returns the resources so far, each once and in order.
func (z *Freezer) Frozen() []*stored.FrozenResource {
	slices.SortFunc(z.frozen, compareFrozen)
	z.frozen = slices.CompactFunc(z.frozen, func(a, b *stored.FrozenResource) bool { return compareFrozen(a, b) == 0 })
	return z.frozen
}

// digest names content. Half of a SHA-256 is still beyond anyone's power to collide.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:sha256.Size/2])
}

// Changes returns the resources in which two releases differ. A deployment also differs by
// the instances and the properties that the app takes from it.
func Changes(before, after *stored.Resources) (changes []resource.Change) {
	sameInstances := slices.EqualFunc(before.GetInstances(), after.GetInstances(), equal) &&
		slices.EqualFunc(before.GetProperties(), after.GetProperties(), equal)
	for _, r := range after.GetFrozen() {
		change := resource.Change{Ref: resource.Ref{Kind: r.Kind, Name: r.Name}, Outcome: db.Updated}
		if was := Find(before, r.Kind, r.Name); was == nil {
			change.Outcome = db.Created
		} else if was.Digest == r.Digest && (r.Kind != deployment.KindName || sameInstances) {
			continue
		}
		changes = append(changes, change)
	}
	for _, r := range before.GetFrozen() {
		if Find(after, r.Kind, r.Name) == nil {
			changes = append(changes, resource.Change{Ref: resource.Ref{Kind: r.Kind, Name: r.Name}, Outcome: db.Deleted})
		}
	}
	return changes
}

func equal[M proto.Message](a, b M) bool { return proto.Equal(a, b) }

// Hash covers a plan's targets and the resources that a commit of it would freeze.
func Hash(planID string, resources *stored.Resources) string {
	parts := []string{planID}
	for _, r := range resources.GetFrozen() {
		parts = append(parts, r.Kind, r.Name, r.Digest)
	}
	for _, i := range resources.GetInstances() {
		parts = append(parts, i.Component, deployment.IDsFromStored(i.Ids).String())
		if len(i.Requests) > 0 {
			parts = append(parts, InstancesFromStored(i).Requests.String())
		}
	}
	for _, p := range resources.GetProperties() {
		parts = append(parts, p.Node, p.Name, p.Yson)
	}
	return HashOf(parts)
}

// HashOf returns one hash for several texts, as long as a plan's id.
func HashOf(parts []string) string {
	return hex.EncodeToString([]byte(digest([]byte(db.Key(parts...))))[:plan.IDBytes])
}
