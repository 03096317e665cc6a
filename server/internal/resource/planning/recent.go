package planning

import (
	"slices"
	"sync"

	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/stored"
)

// recentBytes bounds the files of the plans that are remembered, beyond the very last.
const recentBytes = 16 << 20

// recentPlans remembers the last few plans, since one is usually followed by its commit or by
// another much like it. It only saves work: any entry, or none, leads to the same plan.
type recentPlans struct {
	mu    sync.Mutex
	plans []recentPlan // the latest first
}

type recentPlan struct {
	app string
	// committed is the plan that was current for as long as head is.
	head      *stored.ReleaseHead
	committed *plan.Plan
	result    *plan.Result
	bytes     int
}

func (r *recentPlans) get(app string) recentPlan {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.plans, func(p recentPlan) bool { return p.app == app }); i >= 0 {
		return r.plans[i]
	}
	return recentPlan{}
}

func (r *recentPlans) put(latest recentPlan) {
	const targetOverhead = 512
	for _, step := range latest.result.Steps {
		latest.bytes += targetOverhead
		for _, f := range step.Target().Files {
			latest.bytes += len(f.Content)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	kept, bytes := []recentPlan{latest}, latest.bytes
	for _, p := range r.plans {
		if p.app != latest.app && bytes+p.bytes <= recentBytes {
			kept, bytes = append(kept, p), bytes+p.bytes+targetOverhead
		}
	}
	r.plans = kept
}
