// Package app is the stored apps, which tie components to intents and config sets.
package app

import (
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/resource/intent"
	"github.com/berth-io/berth/server/internal/stored"
)

// KindName is spelt as in resource files.
const KindName = "App"

// Records holds the apps by name.
var Records = db.NewTable("apps", "app", db.Cached, FromStored)

// Kind declares apps.
var Kind = &resource.Kind{
	Name: KindName, Table: Records, Read: access.Readers, Write: access.Writers,
	Schema: db.Schema{
		Tables:     []db.AnyTable{planHistories, planContents, targetStamps, removedTargets},
		EventTypes: []string{"app.committed", "app.rolled_back"},
	},
	Uses: uses,
	Deleting: func(tx *db.Tx, name string) error {
		removeTargetsOf(tx, name)
		planHistories.Delete(tx, name)
		planContents.DeleteUnder(tx, db.Under(name))
		return nil
	},
	Warnings: stranded,
}

// FromStored compiles an app's record.
func FromStored(name string, m *stored.App) (*plan.App, error) {
	app := &plan.App{Name: name, Deployment: m.Deployment}
	for _, c := range m.Components {
		app.Components = append(app.Components, plan.Component{
			Node: c.Node, Intent: c.Intent, Sharing: plan.Sharing(c.Sharing), ConfigSets: c.ConfigSets,
		})
	}
	return app, nil
}

func toStored(app *plan.App) *stored.App {
	m := &stored.App{Deployment: app.Deployment}
	for _, c := range app.Components {
		m.Components = append(m.Components, &stored.Component{
			Node: c.Node, Intent: c.Intent, Sharing: string(c.Sharing), ConfigSets: c.ConfigSets,
		})
	}
	return m
}

// Item checks an app, as a resource to be created or replaced. All that it names must exist by
// then. What is committed of it stays.
func Item(app *plan.App) (resource.Item, error) {
	if err := resource.CheckName("an app", app.Name); err != nil {
		return resource.Item{}, err
	}
	return resource.Item{Kind: Kind, Name: app.Name, Put: func(tx *db.Tx) (db.Outcome, problem.List, error) {
		if missing := missingNames(tx.Snapshot, app); len(missing) > 0 {
			return db.Unchanged, nil, &problem.Error{Class: problem.Precondition, Reason: problem.ReasonNotFound, Problems: missing}
		}
		return Kind.Emit(tx, app.Name, Records.PutCompiled(tx, app.Name, toStored(app), app)), nil, nil
	}}, app.Validate()
}

func uses(s *db.Snapshot, kind string) iter.Seq[resource.Use] {
	return func(yield func(resource.Use) bool) {
		for name, app := range Records.Readable(s) {
			for _, used := range namesOf(app, kind) {
				if !yield(resource.Use{User: resource.Ref{Kind: KindName, Name: name}, Name: used}) {
					return
				}
			}
		}
	}
}

// namesOf returns the things of a kind that an app names.
func namesOf(app *plan.App, kind string) (names []string) {
	if kind == deployment.KindName {
		return []string{app.Deployment}
	}
	for _, c := range app.Components {
		switch kind {
		case intent.KindName:
			names = append(names, c.Intent)
		case deployment.NodeKindName:
			names = append(names, deployment.NodeName(app.Deployment, c.Node))
		case config.SetKindName:
			names = append(names, c.ConfigSets...)
		}
	}
	return names
}

// stranded warns of each node that an app names and its deployment, just replaced, lacks.
func stranded(s *db.Snapshot, put resource.Ref) (warnings problem.List) {
	if put.Kind != deployment.KindName {
		return nil
	}
	for _, app := range Records.Readable(s) {
		if app.Deployment == put.Name {
			warnings = append(warnings, missingNames(s, app)...)
		}
	}
	return warnings
}

func missingNames(s *db.Snapshot, app *plan.App) (missing problem.List) {
	note := func(err error) {
		if err == nil {
			return
		}
		if found := problem.At(problem.Pos{}, "app %q: %v", app.Name, err); !slices.Contains(missing, found) {
			missing = append(missing, found)
		}
	}
	view, err := deployment.Get(s, app.Deployment)
	note(err)
	for _, c := range app.Components {
		if view != nil {
			_, err = view.Node(c.Node)
			note(err)
		}
		note(intent.Kind.CheckExists(s, c.Intent))
		for _, name := range c.ConfigSets {
			note(config.SetKind.CheckExists(s, name))
		}
	}
	return missing
}

// PlanInput gathers what the plan of an app depends on, but for its MaxBytes, and
// warns of override keys that match no file.
func PlanInput(s *db.Snapshot, name string) (in plan.Input, warnings problem.List, err error) {
	if in.App, _, err = Records.Load(s, name); err != nil {
		return in, nil, err
	}
	if in.Topology, err = deployment.Get(s, in.App.Deployment); err != nil {
		return in, nil, err
	}
	if in.Committed, err = CommittedPlan(s, name); err != nil {
		return in, nil, err
	}
	in.Inventory, in.Intents, in.ConfigSets = cluster.Inventory(s), map[string]*placement.Resolution{}, map[string]plan.ConfigSet{}
	for _, c := range in.App.Components {
		if in.Intents[c.Intent] == nil {
			if in.Intents[c.Intent], err = intent.Resolve(s, c.Intent, false); err != nil {
				return in, nil, err
			}
		}
		for _, set := range c.ConfigSets {
			if _, done := in.ConfigSets[set]; done {
				continue
			}
			var unmatched problem.List
			if in.ConfigSets[set], unmatched, err = configSetForPlan(s, set); err != nil {
				return in, nil, err
			}
			warnings = append(warnings, unmatched...)
		}
	}
	return in, warnings, nil
}

func configSetForPlan(s *db.Snapshot, name string) (plan.ConfigSet, problem.List, error) {
	set, _, err := config.Sets.Load(s, name)
	if err != nil {
		return plan.ConfigSet{}, nil, err
	}
	overrides, err := config.OverridesOf(s, set)
	gathered := plan.ConfigSet{Set: set.Compiled}
	for _, o := range overrides {
		gathered.Overrides = append(gathered.Overrides, plan.Overrides{Set: o.Compiled, AppliesTo: o.AppliesTo})
	}
	return gathered, config.UnmatchedKeys(s, set), err
}
