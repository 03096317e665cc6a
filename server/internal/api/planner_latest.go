package api

import (
	"maps"
	"sync"

	"github.com/berth-io/berth/server/internal/plan"
)

// latestPlans holds each app's last result, from which the next is computed. It only saves
// work: any result, or none, leads to the same plan.
type latestPlans struct {
	mu      sync.Mutex
	results map[string]*plan.Result
}

func (l *latestPlans) Get(app string) *plan.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.results[app]
}

// Put keeps a result. An app's first also clears out the apps that no longer exist, which
// another replica or a prune may have deleted.
func (l *latestPlans) Put(app string, result *plan.Result, exists func(app string) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.results == nil {
		l.results = map[string]*plan.Result{}
	}
	if l.results[app] == nil {
		maps.DeleteFunc(l.results, func(app string, _ *plan.Result) bool { return !exists(app) })
	}
	l.results[app] = result
}

func (l *latestPlans) Delete(app string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.results, app)
}
