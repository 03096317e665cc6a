package state

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
)

// plansKept is how many of an app's committed plans can be rolled back to, the current one included.
const plansKept = 10

var (
	// By app.
	planHistories = newTable("plan-histories", "plan history", keepOnUse, decodeJSON[*planHistory])
	// By app and the revision of the commit. Only the current plan stays decoded, in its history.
	planContents = newTable("plans", "plan", keepBytes, decodePlan)
)

// PlanCommit describes a committed plan.
type PlanCommit struct {
	ID       string    `json:"id"`
	Revision Revision  `json:"revision"`
	Time     time.Time `json:"time"`
	Targets  int       `json:"targets"`
}

type planHistory struct {
	Commits []PlanCommit `json:"commits"` // the newest first
	// Written makes this record new, and so current empty, whenever the current plan's is.
	Written Revision `json:"written"`

	current  *plan.Plan
	decoding sync.Mutex
}

func planKey(app string, commit PlanCommit) string { return joinKey(app, revisionKey(commit.Revision)) }

func (s *Snapshot) planHistory(app string) (*planHistory, error) {
	if found, ok := planHistories.Get(s, app); ok {
		return found.Value()
	}
	return &planHistory{}, nil
}

// PlanCommits returns the committed plans of an app that must exist, the newest first.
func (s *Snapshot) PlanCommits(app string) ([]PlanCommit, error) {
	if _, err := apps.Find(s, app); err != nil {
		return nil, err
	}
	history, err := s.planHistory(app)
	if err != nil {
		return nil, err
	}
	return history.Commits, nil
}

// CommittedPlan returns the current plan of an app, or nil if none was committed.
func (s *Snapshot) CommittedPlan(app string) (*plan.Plan, error) {
	history, err := s.planHistory(app)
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
func (s *Snapshot) EarlierPlan(app, id string) (*plan.Plan, error) {
	commits, err := s.PlanCommits(app)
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
func (tx *Tx) CommitPlan(app string, next *plan.Plan, maxRemoved *int32) (plan.Summary, error) {
	return tx.commitPlan(app, next, maxRemoved, "app.committed", "committed")
}

// RollBackPlan is CommitPlan for a plan from EarlierPlan.
func (tx *Tx) RollBackPlan(app string, next *plan.Plan, maxRemoved *int32) (plan.Summary, error) {
	return tx.commitPlan(app, next, maxRemoved, "app.rolled_back", "rolled back to")
}

func (tx *Tx) commitPlan(app string, next *plan.Plan, maxRemoved *int32, eventType, verb string) (summary plan.Summary, err error) {
	current, err := tx.CommittedPlan(app)
	if err != nil {
		return summary, err
	}
	tx.forgetOldRemovals()
	for step := range plan.Transition(current, next) {
		summary[step.Action]++
		tx.stampTarget(app, step)
	}
	if removed := summary[plan.Remove]; maxRemoved != nil && removed > int(*maxRemoved) {
		return summary, problem.New(problem.Precondition, plan.ReasonRemovesMore,
			"plan %s removes %d of app %q's targets, and maxRemoved allows %d", next.ID, removed, app, *maxRemoved).
			With("removed", strconv.Itoa(removed))
	}
	if err := tx.storePlan(app, next); err != nil {
		return summary, err
	}
	for _, intent := range slices.Sorted(maps.Keys(next.Placements)) {
		// An earlier plan may rest on an intent that has been deleted since.
		if _, exists := intentRecords.Get(tx.Snapshot, intent); exists {
			if err := tx.savePlannedPlacement(intent, next.Placements[intent]); err != nil {
				return summary, err
			}
		}
	}
	if tx.Changed() {
		tx.EmitSummary(commitEvent(app, next.ID, eventType, verb, summary))
	}
	return summary, nil
}

// savePlannedPlacement saves p with the intent's present warnings, if p is what it resolves to.
func (tx *Tx) savePlannedPlacement(intent string, p *placement.Placement) error {
	var warnings problem.List
	if now, err := tx.ResolveIntent(intent, false); err == nil && slices.Equal(now.Selected, p.Selected) {
		warnings = now.Warnings
	}
	_, _, err := tx.SavePlacement(intent, p, warnings)
	return err
}

// storePlan adds p to the history. If it has the current plan's targets it takes that
// one's place instead, since what they were made from may differ.
func (tx *Tx) storePlan(app string, p *plan.Plan) error {
	history, err := tx.planHistory(app)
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
	contents, err := encodePlan(p)
	if err != nil || planContents.PutData(tx, planKey(app, commits[0]), contents) == Unchanged {
		return err
	}
	_, err = planHistories.PutJSON(tx, app, &planHistory{Commits: commits, Written: tx.NextRevision(), current: p})
	return err
}

func commitEvent(app, id, eventType, verb string, summary plan.Summary) Event {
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
	return Event{Type: eventType, Kind: KindApp, Name: app, Message: message, Details: details}
}
