package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/rollout"
)

// rolloutProblems returns what is wrong with the rollout and with dependsOn, each as the end of
// a sentence about the app.
func (a *App) rolloutProblems() (problems []string) {
	if a.Rollout != nil {
		problems = a.Rollout.Problems()
	}
	orders := map[string]rollout.Order{}
	for _, c := range a.Components {
		orders[c.Name] = rollout.Order{}
	}
	// Dependencies are added one by one, so that a cycle is reported once, where it closes.
	for _, c := range a.Components {
		for i, needed := range c.DependsOn {
			switch _, exists := orders[needed]; {
			case !exists:
				problems = append(problems, fmt.Sprintf("has no component %q, on which %q depends%s", needed, c.Name, problem.DidYouMean(needed, maps.Keys(orders))))
			case needed == c.Name:
				problems = append(problems, fmt.Sprintf("has the component %q depend on itself", c.Name))
			case slices.Contains(c.DependsOn[:i], needed):
				problems = append(problems, fmt.Sprintf("lists %q twice in dependsOn of %q", needed, c.Name))
			case rollout.Reaches(orders, needed, c.Name):
				problems = append(problems, fmt.Sprintf("has a cycle in dependsOn: %q waits for %q, which waits for %[1]q", c.Name, needed))
			default:
				orders[c.Name] = rollout.Order{Requires: append(orders[c.Name].Requires, needed)}
			}
		}
	}
	return problems
}
