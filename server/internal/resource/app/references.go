package app

import (
	"iter"
	"slices"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/resource/intent"
	"github.com/berth-io/berth/server/internal/topology"
)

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
	var view *topology.View
	var err error
	if app.Deployment != "" {
		view, err = deployment.Get(s, app.Deployment)
		note(err)
	}
	for _, c := range app.Components {
		if view != nil && c.Node != "" {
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
