package resource

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/stored"
)

const appliedEvent = "resources.applied"

// memberships holds, by kind and name, the apply set that last stored a resource.
// A resource belongs to one set, so moving it to another saves it from the first's prune.
var memberships = db.NewTable("applied-by", "applied resource", db.Uncached, db.AsStored[*stored.Membership])

// ApplyOptions says who applies a batch, and as what.
type ApplyOptions struct {
	Caller *access.Caller
	// Set, if given, is the apply set that the resources join.
	Set string
	// Prune deletes the members of Set that the batch lacks.
	Prune bool
}

// Apply stores the batch. It returns what happened to each resource and then to each one
// pruned, and warnings.
func (b *Batch) Apply(tx *db.Tx, options ApplyOptions) ([]Change, problem.List, error) {
	var absent []Item
	if options.Prune {
		var err error
		if absent, err = b.absentMembers(tx.Snapshot, options); err != nil {
			return nil, nil, err
		}
	}
	for _, item := range slices.Concat(b.items, absent) {
		if !item.Kind.Write.Allows(options.Caller) {
			return nil, nil, item.Kind.Write.Check(options.Caller, "a write of "+item.Kind.Ref(item.Name).String())
		}
	}
	changes, warnings, err := b.Put(tx)
	if err != nil {
		return nil, nil, err
	}
	for _, item := range absent {
		if err := b.catalog.Delete(tx, item.Kind, item.Name, nil); err != nil {
			return nil, nil, err
		}
		changes = append(changes, Change{item.Kind.Ref(item.Name), db.Deleted})
	}
	for _, c := range changes[:len(b.items)] {
		if options.Set != "" {
			memberships.Put(tx, db.Key(c.Kind, c.Name), &stored.Membership{Set: options.Set})
		}
		warnings = append(warnings, problemsAt(b.catalog.warnings(tx.Snapshot, c.Ref), b.places[c.Ref])...)
	}
	emitSummary(tx, options.Set, changes)
	return changes, warnings, nil
}

// absentMembers returns the members of the set that the batch lacks, users before what they use.
func (b *Batch) absentMembers(s *db.Snapshot, options ApplyOptions) (absent []Item, err error) {
	for _, kind := range slices.Backward(b.catalog.Kinds) {
		for found := range memberships.Scan(s, db.Under(kind.Name), "") {
			member, err := found.Value()
			if err != nil {
				return nil, err
			}
			if name := db.SplitKey(found.Name)[1]; member.Set == options.Set && !b.Has(kind.Ref(name)) {
				absent = append(absent, Item{Kind: kind, Name: name})
			}
		}
	}
	return absent, nil
}

// emitSummary gives an apply that changed several resources an event that counts them.
func emitSummary(tx *db.Tx, set string, changes []Change) {
	const mostNamed = 20
	var named []string
	var counts [db.Deleted + 1]int
	for _, c := range changes {
		if counts[c.Outcome]++; c.Outcome != db.Unchanged && len(named) < mostNamed {
			named = append(named, c.Kind+"/"+c.Name)
		}
	}
	if len(named) < 2 {
		return
	}
	details := map[string]string{"first": strings.Join(named, ", ")}
	var words []string
	for _, outcome := range []db.Outcome{db.Created, db.Updated, db.Deleted, db.Unchanged} {
		details[outcome.String()] = strconv.Itoa(counts[outcome])
		words = append(words, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	tx.EmitSummary(db.Event{Type: appliedEvent, Name: set, Message: "applied resources: " + strings.Join(words, ", "), Details: details})
}
