package app

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/plan"
)

// Given is an app as a caller gave it. A program of an earlier release does not know the
// fields that are named beside App, so each that was not given keeps its stored value.
type Given struct {
	*plan.App
	Follow, Protect *bool
	// HasRollout says that App.Rollout replaces the stored one, even if it is nil.
	HasRollout bool
	// Orders says what was given of each component, by its name.
	Orders map[string]GivenOrder
}

// GivenOrder says which of these fields of a component replace the stored ones.
type GivenOrder struct{ DependsOn, Exclusive, Failover bool }

// over returns the app that is to replace was, which may be nil.
func (g Given) over(was *plan.App) *plan.App {
	app, was := *g.App, cmp.Or(was, &plan.App{})
	app.Follow, app.Protect = *cmp.Or(g.Follow, &was.Follow), *cmp.Or(g.Protect, &was.Protect)
	if !g.HasRollout {
		app.Rollout = was.Rollout
	}
	app.Components = slices.Clone(app.Components)
	names := componentNames(&app)
	for _, old := range was.Components {
		i := slices.Index(names, old.Name)
		if i < 0 {
			continue
		}
		c, given := &app.Components[i], g.Orders[old.Name]
		if !given.DependsOn {
			// A caller that does not know the field must still be able to remove a component.
			c.DependsOn = slices.DeleteFunc(slices.Clone(old.DependsOn), func(name string) bool { return !slices.Contains(names, name) })
		}
		if !given.Exclusive {
			c.Exclusive = old.Exclusive
		}
		if !given.Failover {
			c.Failover = old.Failover
		}
	}
	return &app
}
