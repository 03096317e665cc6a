package deployment

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

const (
	// AllInstances stands for each instance of a node, in a batch.
	AllInstances = "*"
	// Each report has an event, and a write must stay small enough not to hold up the others.
	mostReports = 10_000
)

// Report is attributes to lay over those of an instance, or of its relationship; null unsets.
type Report struct {
	Node, Instance string
	Requirement    string // empty for the instance itself
	Index          int    // among the requirements of that name
	Attributes     *value.Value
	IfRevision     *int64
}

// Reported is what a Report was about, and what came of it.
type Reported struct {
	Node         *topology.Node
	Instance     topology.ID
	Relationship topology.Relationship
	Changed      bool
	Warnings     problem.List
}

// ReportOne stores a report. view must be of tx's snapshot.
func ReportOne(tx *db.Tx, view *topology.View, report Report) (done Reported, err error) {
	if done.Node, err = view.Node(report.Node); err != nil {
		return done, err
	}
	if done.Instance, err = view.Instance(done.Node, report.Instance); err != nil {
		return done, err
	}
	holder, verb, subject := report.Node, "instance_updated", fmt.Sprintf("instance %d of node %q", done.Instance, report.Node)
	var after *value.Value
	if report.Requirement == "" {
		done.Warnings = done.Node.CheckReport(report.Attributes)
		after, err = view.Report(done.Node, done.Instance, report.Attributes)
	} else if done.Relationship, err = view.Relationship(done.Node, report.Requirement, report.Index); err == nil {
		holder, verb, subject = done.Relationship.Key(), "relationship_updated", fmt.Sprintf("requirement %q of %s", done.Relationship.Name, subject)
		after, err = view.ReportRelationship(done.Relationship, done.Instance, report.Attributes)
	}
	if err != nil {
		return done, err
	}
	if done.Changed, err = storeReport(tx, instanceKey(view.ID, holder, done.Instance), after, report.IfRevision); done.Changed {
		details := []string{
			"node", report.Node, "instance", report.Instance, "state", topology.StandardState(report.Attributes),
			"attributes", strings.Join(slices.Collect(report.Attributes.Keys()), ", "),
		}
		if r := done.Relationship; r.Requirement != nil {
			details = append(details, "requirement", r.Name, "index", fmt.Sprint(r.Index))
		}
		tx.Emit(event(verb, view.ID, "updated "+subject, details...))
	}
	return done, err
}

func storeReport(tx *db.Tx, key string, attributes *value.Value, ifRevision *int64) (changed bool, err error) {
	if err := db.CheckRevision(tx.Snapshot, instanceReports, key, ifRevision); err != nil {
		return false, err
	}
	if _, exists := instanceReports.Get(tx.Snapshot, key); !exists && attributes.Len() == 0 {
		return false, nil
	}
	// The record is read back from its bytes, so that every replica holds the same value.
	data, err := json.WriteInOrder(attributes)
	return err == nil && instanceReports.Put(tx, key, &stored.InstanceReport{Attributes: string(data)}) != db.Unchanged, err
}

// ReportAll stores reports in order, and returns how many changed something.
func ReportAll(tx *db.Tx, deployment string, reports []Report) (changed int, warnings problem.List, err error) {
	view, err := Get(tx.Snapshot, deployment)
	if err != nil {
		return 0, nil, err
	}
	count := 0
	for i, report := range reports {
		for instance := range instancesOf(view, report) {
			if count++; count > mostReports {
				return 0, nil, problem.New(problem.Exhausted, problem.ReasonLimitExceeded, "a batch may report on %d instances; send the rest in another", mostReports)
			}
			report.Instance = instance
			done, err := ReportOne(tx, view, report)
			if err != nil {
				return 0, nil, InUpdate(i, err)
			}
			if warnings = append(warnings, done.Warnings...); done.Changed {
				changed++
			}
		}
	}
	return changed, warnings.Distinct(), nil
}

// instancesOf yields the ids that a report of a batch names.
func instancesOf(view *topology.View, report Report) iter.Seq[string] {
	return func(yield func(string) bool) {
		node := view.Find(report.Node)
		if node == nil || report.Instance != AllInstances {
			yield(report.Instance)
			return
		}
		for id := range view.Instances(node).All() {
			if !yield(id.String()) {
				return
			}
		}
	}
}

// InUpdate says in an error which report of a batch it is about.
func InUpdate(index int, err error) error {
	refusal, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	placed := *refusal
	if placed.Message != "" {
		placed.Message = fmt.Sprintf("updates[%d]: %s", index, placed.Message)
	}
	placed.Problems = slices.Clone(refusal.Problems)
	for i := range placed.Problems {
		placed.Problems[i].Message = fmt.Sprintf("updates[%d]: %s", index, placed.Problems[i].Message)
	}
	return &placed
}
