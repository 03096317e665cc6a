package app

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/intent"
)

// plansKept is how many of an app's committed plans can be rolled back to, the current one included.
const plansKept = 10

var (
	// By app.
	planHistories = db.NewTable("plan-histories", "plan history", db.Cached, historyFromStored)
	// By app and the revision of the commit. Only the current plan stays decoded, in its history.
	planContents = db.NewTable("plans", "plan", db.Uncached, planFromStored)
)

// PlanCommit describes a committed plan.
type PlanCommit struct {
	ID       string
	Revision db.Revision
	Time     time.Time
	Targets  int
}

type planHistory struct {
	Commits []PlanCommit // the newest first
	// Written makes this record new, and so current empty, whenever the current plan's is.
	Written db.Revision

	current  *plan.Plan
	decoding sync.Mutex
}

func planKey(app string, commit PlanCommit) string { return db.Key(app, commit.Revision.String()) }

func historyOf(s *db.Snapshot, app string) (*planHistory, error) {
	if found, ok := planHistories.Get(s, app); ok {
		return found.Value()
	}
	return &planHistory{}, nil
}

// PlanCommits returns the committed plans of an app that must exist, the newest first.
func PlanCommits(s *db.Snapshot, app string) ([]PlanCommit, error) {
	if _, err := Records.Find(s, app); err != nil {
		return nil, err
	}
	history, err := historyOf(s, app)
	if err != nil {
		return nil, err
	}
	return history.Commits, nil
}

// CommittedPlan returns the current plan of an app, or nil if none was committed.
func CommittedPlan(s *db.Snapshot, app string) (*plan.Plan, error) {
	history, err := historyOf(s, app)
	if err != nil || len(history.Commits) == 0 {
		return nil, err
	}
	// Every agent asks at once after a commit, and they must not each decode it.
	history.decoding.Lock()
	defer history.decoding.Unlock()
	if history.current == nil {
		history.current, _, err = planContents.Load(s, planKey(app, history.Commits[0]))
	}
	return history.current, err
}

// EarlierPlan returns a plan that is kept: the one with that id or, given none, the one
// before the current one.
func EarlierPlan(s *db.Snapshot, app, id string) (*plan.Plan, error) {
	commits, err := PlanCommits(s, app)
	if err != nil {
		return nil, err
	}
	at := 1
	if id != "" {
		at = slices.IndexFunc(commits, func(c PlanCommit) bool { return c.ID == id })
	}
	if at >= 0 && at < len(commits) {
		earlier, _, err := planContents.Load(s, planKey(app, commits[at]))
		return earlier, err
	}
	if id == "" {
		return nil, problem.New(problem.Precondition, problem.ReasonNotFound, "app %q has no earlier plan to go back to", app)
	}
	ids := make([]string, len(commits))
	for i, c := range commits {
		ids[i] = c.ID
	}
	return nil, problem.New(problem.Missing, problem.ReasonNotFound, "app %q has no plan %q; those kept are [%s]", app, id, strings.Join(ids, " ")).
		With("kind", "plan").With("name", id)
}

// CommitPlan makes next the current plan of an app and saves its placements. It is refused
// if that removes more targets than maxRemoved, unless that is nil.
func CommitPlan(tx *db.Tx, app string, next *plan.Plan, maxRemoved *int32) (plan.Summary, error) {
	return commitPlan(tx, app, next, maxRemoved, "app.committed", "committed")
}

// RollBackPlan is CommitPlan for a plan from EarlierPlan.
func RollBackPlan(tx *db.Tx, app string, next *plan.Plan, maxRemoved *int32) (plan.Summary, error) {
	return commitPlan(tx, app, next, maxRemoved, "app.rolled_back", "rolled back to")
}

func commitPlan(tx *db.Tx, app string, next *plan.Plan, maxRemoved *int32, eventType, verb string) (summary plan.Summary, err error) {
	current, err := CommittedPlan(tx.Snapshot, app)
	if err != nil {
		return summary, err
	}
	forgetOldRemovals(tx)
	for step := range plan.Transition(current, next) {
		summary[step.Action]++
		stampTarget(tx, app, step)
	}
	if removed := summary[plan.Remove]; maxRemoved != nil && removed > int(*maxRemoved) {
		return summary, problem.New(problem.Precondition, plan.ReasonRemovesMore,
			"plan %s removes %d of app %q's targets, and maxRemoved allows %d", next.ID, removed, app, *maxRemoved).
			With("removed", strconv.Itoa(removed))
	}
	if err := storePlan(tx, app, next); err != nil {
		return summary, err
	}
	for _, name := range slices.Sorted(maps.Keys(next.Placements)) {
		// An earlier plan may rest on an intent that has been deleted since.
		if intent.Kind.Revision(tx.Snapshot, name) != 0 {
			savePlannedPlacement(tx, name, next.Placements[name])
		}
	}
	if tx.Changed() {
		tx.Emit(commitEvent(app, next.ID, eventType, verb, summary))
	}
	return summary, nil
}

// savePlannedPlacement saves p with the intent's present warnings, if p is what it resolves to.
func savePlannedPlacement(tx *db.Tx, name string, p *placement.Placement) {
	var warnings problem.List
	if now, err := intent.Resolve(tx.Snapshot, name, false); err == nil && slices.Equal(now.Selected, p.Selected) {
		warnings = now.Warnings
	}
	intent.SavePlacement(tx, name, p, warnings)
}

// storePlan adds p to the history. If it has the current plan's targets it takes that
// one's place instead, since what they were made from may differ.
func storePlan(tx *db.Tx, app string, p *plan.Plan) error {
	history, err := historyOf(tx.Snapshot, app)
	if err != nil {
		return err
	}
	commits := history.Commits
	if len(commits) == 0 || commits[0].ID != p.ID {
		commit := PlanCommit{ID: p.ID, Revision: tx.NextRevision(), Time: tx.Now(), Targets: p.TargetCount()}
		commits = append([]PlanCommit{commit}, commits...)
	}
	for ; len(commits) > plansKept; commits = commits[:len(commits)-1] {
		planContents.Delete(tx, planKey(app, commits[len(commits)-1]))
	}
	if planContents.Put(tx, planKey(app, commits[0]), PlanToStored(p)) != db.Unchanged {
		history = &planHistory{Commits: commits, Written: tx.NextRevision(), current: p}
		planHistories.PutCompiled(tx, app, historyToStored(history), history)
	}
	return nil
}

func commitEvent(app, id, eventType, verb string, summary plan.Summary) db.Event {
	details := map[string]string{"plan": id}
	var counts []string
	for action, count := range summary {
		details[plan.Action(action).String()] = strconv.Itoa(count)
		if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, plan.Action(action)))
		}
	}
	message := fmt.Sprintf("app %q %s plan %s", app, verb, id)
	if len(counts) > 0 {
		message += ": " + strings.Join(counts, ", ")
	}
	return db.Event{Type: eventType, Kind: KindName, Name: app, Message: message, Details: details}
}
