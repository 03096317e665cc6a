package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
)

var (
	apps = newTable("apps", "app", keepOnUse, decodeApp)

	_ = newReferrer(apps, KindApp, func(app *plan.App, target Ref) bool {
		return target == Ref{KindDeployment, app.Deployment} || slices.ContainsFunc(app.Components, func(c plan.Component) bool {
			return target == Ref{KindIntent, c.Intent} || target == nodeRef(app.Deployment, c.Node) ||
				target.Kind == KindConfigSet && slices.Contains(c.ConfigSets, target.Name)
		})
	})
)

// nodeRef names a node, which is no resource but can be deleted from under an app.
func nodeRef(deployment, node string) Ref { return Ref{Kind: "Node", Name: deployment + "/" + node} }

type (
	storedApp struct {
		Deployment string            `json:"deployment"`
		Components []storedComponent `json:"components"`
	}
	storedComponent struct {
		Node       string       `json:"node"`
		Intent     string       `json:"intent"`
		Sharing    plan.Sharing `json:"instances"`
		ConfigSets []string     `json:"configSets,omitempty"`
	}
)

func decodeApp(name string, data []byte) (*plan.App, error) {
	stored, err := decodeJSON[storedApp](name, data)
	app := &plan.App{Name: name, Deployment: stored.Deployment}
	for _, c := range stored.Components {
		app.Components = append(app.Components, plan.Component(c))
	}
	return app, err
}

// App returns an app that must exist, and its revision.
func (s *Snapshot) App(name string) (*plan.App, Revision, error) { return apps.Load(s, name) }

// HasApp reports whether an app of that name is stored.
func (s *Snapshot) HasApp(name string) bool {
	_, ok := apps.Get(s, name)
	return ok
}

// Apps yields in order the apps whose names follow after, and counts all of them.
func (s *Snapshot) Apps(after string) (iter.Seq[Record[*plan.App]], int) {
	return apps.Scan(s, "", after), apps.Len(s)
}

// CheckAppRevision enforces a request's ifRevision.
func (s *Snapshot) CheckAppRevision(name string, want *int64) error {
	return apps.CheckRevision(s, name, want)
}

// PutApp stores a valid app, all of whose names must exist. Its committed plan stays.
func (tx *Tx) PutApp(app *plan.App) (Outcome, error) {
	if missing := tx.missingNames(app); len(missing) > 0 {
		return Unchanged, &problem.Error{Class: problem.Precondition, Reason: problem.ReasonNotFound, Problems: missing}
	}
	stored := storedApp{Deployment: app.Deployment}
	for _, c := range app.Components {
		stored.Components = append(stored.Components, storedComponent(c))
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return Unchanged, err
	}
	outcome := apps.Put(tx, app.Name, data, app)
	if outcome != Unchanged {
		tx.Emit(appEvent(app.Name, outcome))
	}
	return outcome, nil
}

// StrandedApps warns of each node that an app names and its deployment, just replaced, lacks.
func (s *Snapshot) StrandedApps(deployment string) (warnings problem.List) {
	for found := range apps.All(s) {
		if app, err := found.Value(); err == nil && app.Deployment == deployment {
			warnings = append(warnings, s.missingNames(app)...)
		}
	}
	return warnings
}

func (s *Snapshot) missingNames(app *plan.App) (missing problem.List) {
	note := func(err error) {
		if err == nil {
			return
		}
		if found := problem.At(problem.Pos{}, "app %q: %v", app.Name, err); !slices.Contains(missing, found) {
			missing = append(missing, found)
		}
	}
	view, err := s.Deployment(app.Deployment)
	note(err)
	for _, c := range app.Components {
		if view != nil {
			_, err = view.Node(c.Node)
			note(err)
		}
		_, err = intentRecords.Find(s, c.Intent)
		note(err)
		for _, name := range c.ConfigSets {
			_, err = configSets.Find(s, name)
			note(err)
		}
	}
	return missing
}

// DeleteApp removes an app with its committed plans, and so its targets.
func (tx *Tx) DeleteApp(name string) error {
	if _, err := apps.Find(tx.Snapshot, name); err != nil {
		return err
	}
	tx.removeTargetsOf(name)
	planHistories.Delete(tx, name)
	planContents.DeleteUnder(tx, under(name))
	apps.Delete(tx, name)
	tx.Emit(appEvent(name, Deleted))
	return nil
}

func appEvent(name string, outcome Outcome) Event {
	return Event{Type: "app." + outcome.String(), Kind: KindApp, Name: name, Message: fmt.Sprintf("app %q was %s", name, outcome)}
}

// PlanInput gathers what the plan of an app depends on, but for its MaxBytes, and
// warns of override keys that match no file.
func (s *Snapshot) PlanInput(name string) (in plan.Input, warnings problem.List, err error) {
	if in.App, _, err = s.App(name); err != nil {
		return in, nil, err
	}
	if in.Topology, err = s.Deployment(in.App.Deployment); err != nil {
		return in, nil, err
	}
	if in.Committed, err = s.CommittedPlan(name); err != nil {
		return in, nil, err
	}
	in.Inventory, in.Intents, in.ConfigSets = s.Inventory(), map[string]*placement.Resolution{}, map[string]plan.ConfigSet{}
	for _, c := range in.App.Components {
		if in.Intents[c.Intent] == nil {
			if in.Intents[c.Intent], err = s.ResolveIntent(c.Intent, false); err != nil {
				return in, nil, err
			}
		}
		for _, set := range c.ConfigSets {
			if _, done := in.ConfigSets[set]; done {
				continue
			}
			var unmatched problem.List
			if in.ConfigSets[set], unmatched, err = s.configSetForPlan(set); err != nil {
				return in, nil, err
			}
			warnings = append(warnings, unmatched...)
		}
	}
	return in, warnings, nil
}

func (s *Snapshot) configSetForPlan(name string) (plan.ConfigSet, problem.List, error) {
	set, _, err := s.ConfigSet(name)
	if err != nil {
		return plan.ConfigSet{}, nil, err
	}
	overrides, err := s.OverridesOf(set)
	gathered := plan.ConfigSet{Set: set.Compiled}
	for _, o := range overrides {
		gathered.Overrides = append(gathered.Overrides, plan.Overrides{Set: o.Compiled, Selector: o.Selector})
	}
	return gathered, s.UnmatchedKeys(set), err
}
