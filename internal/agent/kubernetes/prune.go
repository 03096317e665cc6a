package kubernetes

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-io/berth/internal/agent"
)

const (
	pruneAnnotation  = "berth.io/prune"
	policyAnnotation = "helm.sh/resource-policy"
)

// prune deletes the objects in the target's record that are no longer served. An object leaves the
// record when it is gone, when another target has taken it, or when it is to stay for good.
func (p *pass) prune(ctx context.Context) error {
	// Custom objects go first, while the controller that lifts their finalizers still runs.
	var custom, builtIn, definitions []ref
	for _, r := range p.inventory.get(p.key).Objects {
		if p.manifest.has(r) {
			continue
		}
		switch heir, moves := p.heirOf(r); {
		case moves:
			p.notes = append(p.notes, fmt.Sprintf("%s stays until the target %s takes it over", r, heir))
		case r.isCustom():
			custom = append(custom, r)
		case r.isDefinition():
			definitions = append(definitions, r)
		default:
			builtIn = append(builtIn, r)
		}
	}
	if all := slices.Concat(builtIn, custom, definitions); len(all) > 0 && p.served.Hold != "" {
		p.held, p.notes = true, append(p.notes, fmt.Sprintf("holding back the deletion of %s: %s", listOf(all), p.served.Hold))
		return nil
	}
	for _, stage := range [][]ref{custom, builtIn, definitions} {
		var settled, going []ref
		for _, r := range slices.Backward(stage) {
			isSettled, err := p.pruneOne(ctx, r)
			if err != nil {
				return err
			}
			if delete(p.seen, r); isSettled {
				settled = append(settled, r)
			} else {
				going = append(going, r)
			}
		}
		if err := p.inventory.update(ctx, p.key, without(settled...)); err != nil {
			return err
		}
		if p.deleting = len(going) > 0; p.deleting {
			p.notes = append(p.notes, "deleting "+listOf(going))
			return nil
		}
	}
	return nil
}

func listOf(objects []ref) string {
	names := make([]string, len(objects))
	for i, r := range objects {
		names[i] = r.String()
	}
	return agent.List(names)
}

// heirOf returns a served target that has the object, even if that target is broken.
func (p *pass) heirOf(r ref) (heir agent.Key, found bool) {
	for key := range p.served.Targets {
		if p.has(key, r) && (!found || key.String() < heir.String()) {
			heir, found = key, true
		}
	}
	return heir, found
}

// pruneOne reports whether the object is gone, or is to stay.
func (p *pass) pruneOne(ctx context.Context, r ref) (settled bool, err error) {
	mapping, err := p.client.RESTMapper().RESTMapping(r.groupKind())
	if meta.IsNoMatchError(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	o := object{ref: r, version: mapping.GroupVersionKind.Version}
	live, err := p.get(ctx, o)
	if live == nil || live.GetDeletionTimestamp() != nil {
		return live == nil && err == nil, err
	}
	if owner, _ := p.inventory.ownerOf(r); owner != p.key {
		return true, nil
	}
	kept, err := p.delete(ctx, live)
	if kept != "" {
		p.Log.Warn("not deleted, and no longer managed", "target", p.key.String(), "object", r.String(), "why", kept)
		return true, p.inventory.update(ctx, p.key, func(rec *record) { rec.Kept = append(rec.Kept, r) })
	} else if err != nil {
		return false, err
	}
	live, err = p.get(ctx, o)
	return live == nil && err == nil, err
}

// deleteToRecreate deletes an object that is in the way of its next version.
func (p *pass) deleteToRecreate(ctx context.Context, live *unstructured.Unstructured) error {
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	kept, err := p.delete(ctx, live)
	if kept != "" {
		return failed("%s must be deleted before it can change, but %s; delete it yourself to go on", refOf(live), kept)
	}
	return err
}

// delete deletes an object exactly as it was read, or says why it is kept.
func (p *pass) delete(ctx context.Context, live *unstructured.Unstructured) (kept string, err error) {
	r := refOf(live)
	if p.served.Hold != "" {
		p.held = true
		return "", waiting("holding back the deletion of %s: %s", r, p.served.Hold)
	}
	if kept := p.protection(live); kept != "" {
		return kept, nil
	}
	// A workload outlives its Pods, so that Removed means that nothing runs any more.
	policy := metav1.DeletePropagationBackground
	if len(p.pods(ctx, r.Namespace, podSelector(live))) > 0 {
		policy = metav1.DeletePropagationForeground
	}
	unchanged := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	if err := p.client.Delete(ctx, live, unchanged, client.PropagationPolicy(policy)); client.IgnoreNotFound(err) != nil {
		return "", explain(object{ref: r, confidential: r.groupKind() == secretKind}, err)
	}
	p.Log.Info("deleted", "target", p.key.String(), "object", r.String())
	return "", nil
}

// protection says why an object must not be deleted, if that is so.
func (p *pass) protection(live *unstructured.Unstructured) string {
	r, prune := refOf(live), annotation(live, pruneAnnotation)
	_, applied := appliedFields(live)
	switch {
	case !applied:
		return "the agent did not apply it"
	case prune != "" && prune != "true":
		return fmt.Sprintf("it is annotated %s: %q", pruneAnnotation, prune)
	case annotation(live, policyAnnotation) == "keep":
		return fmt.Sprintf("it is annotated %s: keep", policyAnnotation)
	case (r.isDefinition() || r.groupKind() == claimKind) && prune != "true":
		return fmt.Sprintf(`a %s is deleted only if it is annotated %s: "true"`, r.Kind, pruneAnnotation)
	case r.groupKind() == namespaceKind && r.Name == p.Namespace:
		return "it holds the agent's inventory"
	case !r.isDefinition():
		return ""
	}
	group, _, _ := unstructured.NestedString(live.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(live.Object, "spec", "names", "kind")
	if other, found := p.inventory.find(func(other ref) bool {
		return r.groupKind() == namespaceKind && other.Namespace == r.Name || other.Group == group && other.Kind == kind
	}); found {
		return fmt.Sprintf("%s would go with it", other)
	}
	return ""
}
