package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-io/berth/internal/agent"
)

// runAnnotation tells a hook's Job from the one that an earlier change left.
const runAnnotation = "berth.io/run"

// hook is what Helm's annotations say of an object.
type hook struct {
	// events are the install and upgrade events among those that it names. No others are run.
	events         []string
	weight         int
	deletePolicies []string
}

func hookOf(u *unstructured.Unstructured) *hook {
	words := func(name string) []string {
		return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation(u, name)), ",", " "))
	}
	events := words("helm.sh/hook")
	if len(events) == 0 {
		return nil
	}
	weight, _ := strconv.Atoi(annotation(u, "helm.sh/hook-weight")) // To Helm too, any other text is 0.
	return &hook{weight: weight, deletePolicies: words("helm.sh/hook-delete-policy"), events: slices.DeleteFunc(events, func(event string) bool {
		return !slices.Contains([]string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}, event)
	})}
}

// chartRecord is how far the hooks of one version of a file have come.
type chartRecord struct {
	Hash string `json:"hash"`
	// Run is new for each change, also for one that goes back to an earlier hash.
	Run string `json:"run"`
	// Action is "install" until one version has become healthy, and then "upgrade".
	Action    string `json:"action"`
	Installed bool   `json:"installed"`
	// Hooks holds the outcome of each that has ended: one of the two below, or why it failed.
	Hooks map[string]string `json:"hooks,omitempty"`
}

const (
	hookSucceeded = "succeeded"
	hookCleanedUp = "cleaned up"
)

// beginCharts starts a run for each file that has changed.
func beginCharts(r *record, fileHashes map[string]string) {
	maps.DeleteFunc(r.Charts, func(path string, _ chartRecord) bool { return fileHashes[path] == "" })
	for path, hash := range fileHashes {
		if before := r.Charts[path]; before.Hash != hash {
			next := chartRecord{Hash: hash, Run: rand.Text(), Action: "install", Installed: before.Installed}
			if before.Installed {
				next.Action = "upgrade"
			}
			r.Charts = with(r.Charts, path, next)
		}
	}
}

func markInstalled(r *record) {
	for path, chart := range r.Charts {
		chart.Installed = true
		r.Charts[path] = chart
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// hookRun is a hook that is due in this phase.
type hookRun struct {
	object
	// event is such as "pre-upgrade", and id names the hook in its chartRecord.
	event, id string
}

// runHooks returns nil once the hooks of a phase, "pre" or "post", have succeeded one after another.
func (p *pass) runHooks(ctx context.Context, hooks []object, phase string) error {
	charts := p.inventory.get(p.key).Charts
	var due []hookRun
	for _, o := range hooks {
		if event := phase + "-" + charts[o.file].Action; slices.Contains(o.hook.events, event) {
			due = append(due, hookRun{object: o, event: event, id: fmt.Sprint(event, " ", o.ref)})
		}
	}
	slices.SortStableFunc(due, func(a, b hookRun) int { return cmp.Or(cmp.Compare(a.hook.weight, b.hook.weight), compareRuns(a, b)) })
	for _, h := range due {
		if err := p.runHook(ctx, h, charts[h.file]); err != nil {
			return err
		}
	}
	// A Job may need a ServiceAccount that is a hook too, so none is deleted before all have run.
	for _, h := range due {
		if charts[h.file].Hooks[h.id] == hookCleanedUp {
			continue
		}
		if err := p.cleanUp(ctx, h, "hook-succeeded"); err != nil {
			return err
		}
		if err := p.recordHook(ctx, h, hookCleanedUp); err != nil {
			return err
		}
	}
	return nil
}

// compareRuns orders hooks of one weight by name, as Helm does, but puts what a Job may need before it.
func compareRuns(a, b hookRun) int {
	switch {
	case a.runs() == b.runs():
		return cmp.Compare(a.Name, b.Name)
	case a.runs():
		return 1
	default:
		return -1
	}
}

func (h hookRun) runs() bool { return h.groupKind() == jobKind || h.groupKind() == podKind }

func (p *pass) recordHook(ctx context.Context, h hookRun, outcome string) error {
	return p.inventory.update(ctx, p.key, func(r *record) {
		chart := r.Charts[h.file]
		chart.Hooks = with(chart.Hooks, h.id, outcome)
		r.Charts[h.file] = chart
	})
}

func (p *pass) runHook(ctx context.Context, h hookRun, chart chartRecord) error {
	switch outcome := chart.Hooks[h.id]; outcome {
	case hookSucceeded, hookCleanedUp:
		return nil
	case "":
	default:
		return cmp.Or(p.cleanUp(ctx, h, "hook-failed"), failed("%s", outcome))
	}
	var err error
	if h.runs() {
		err = p.runJob(ctx, h, chart.Run+"-"+h.event)
	} else if err = p.ensure(ctx, []object{h.object}, record{}); err == nil && h.isDefinition() {
		err = p.health(ctx, []object{h.object})
	}
	if err != nil {
		return err
	}
	return p.recordHook(ctx, h, hookSucceeded)
}

// runJob starts a hook's Job or Pod, and returns nil once it has succeeded. A failed one stays
// for a person to read, who can delete it to have it run again.
func (p *pass) runJob(ctx context.Context, h hookRun, run string) error {
	live, err := p.get(ctx, h.object)
	if err != nil {
		return err
	}
	if live != nil && (annotation(live, runAnnotation) != run || live.GetDeletionTimestamp() != nil) {
		return cmp.Or(p.deleteToRecreate(ctx, live), waiting("%s hook %s: the last one is being deleted", h.event, h.ref))
	}
	if live == nil {
		wanted := h.decode()
		_ = setMetadata(wanted, "annotations", runAnnotation, run) // It has annotations, or it would be no hook.
		// A Job that expired before its outcome was recorded would run twice. cleanUp puts this back.
		unstructured.RemoveNestedField(wanted.Object, "spec", "ttlSecondsAfterFinished")
		_, err := p.apply(ctx, []change{{object: h.object, wanted: wanted}})
		return cmp.Or(err, waiting("%s hook %s: started", h.event, h.ref))
	}
	state := healthOf(live)
	if phase := statusOf(live).Phase; h.groupKind() == podKind && phase != string(corev1.PodSucceeded) && phase != string(corev1.PodFailed) {
		state.state = agent.Applying
	}
	if state.state == agent.Healthy {
		return nil
	}
	outcome := &verdict{State: state.state, Message: fmt.Sprintf("%s hook %s", h.event, p.verdictOn(ctx, h.ref, state))}
	if hasFailed(outcome) && slices.Contains(h.hook.deletePolicies, "hook-failed") {
		return cmp.Or(p.recordHook(ctx, h, p.manifest.secrets.hide(outcome.Message)), error(outcome))
	}
	return outcome
}

// cleanUp deletes a hook that has ended, if it has that policy, or else lets it expire.
func (p *pass) cleanUp(ctx context.Context, h hookRun, policy string) error {
	seconds, expires := timeToLive(h.decode())
	alsoRegular := slices.ContainsFunc(p.manifest.objects, func(o object) bool {
		return o.hook == nil && o.groupKind() == h.groupKind() && o.Name == h.Name
	})
	deletes := slices.Contains(h.hook.deletePolicies, policy) && !alsoRegular && p.served.Hold == ""
	if !deletes && !expires {
		return nil
	}
	live, err := p.get(ctx, h.object)
	switch {
	case live == nil || live.GetDeletionTimestamp() != nil:
		return err
	case deletes:
		_, err = p.delete(ctx, live)
		return err
	default:
		patch := fmt.Appendf(nil, `{"spec":{"ttlSecondsAfterFinished":%d}}`, seconds)
		return p.client.Patch(ctx, live, client.RawPatch(types.MergePatchType, patch))
	}
}

func timeToLive(u *unstructured.Unstructured) (seconds int64, expires bool) {
	seconds, found, _ := unstructured.NestedInt64(u.Object, "spec", "ttlSecondsAfterFinished")
	return seconds, found && u.GroupVersionKind().GroupKind() == jobKind
}
