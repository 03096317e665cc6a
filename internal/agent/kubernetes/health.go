package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-io/berth/internal/agent"
)

// health is how one object is doing.
type health struct {
	state  agent.State
	reason string
	// pods selects the Pods of a workload that is not healthy, which often know why.
	pods labels.Selector
}

// objectStatus is the part of a status that most kinds share.
type objectStatus struct {
	Phase      string `json:"phase"`
	Conditions []struct {
		Type               string `json:"type"`
		Status             string `json:"status"`
		Reason             string `json:"reason"`
		Message            string `json:"message"`
		ObservedGeneration int64  `json:"observedGeneration"`
	} `json:"conditions"`
}

func statusOf(live *unstructured.Unstructured) (s objectStatus) {
	if fields, found, _ := unstructured.NestedMap(live.Object, "status"); found {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &s) // A custom kind may have any shape.
	}
	return s
}

// healthOf goes by kstatus, but for a running Job and a failed Pod, which that calls current.
func healthOf(live *unstructured.Unstructured) health {
	result, err := status.Compute(live)
	if err != nil {
		return health{state: agent.Applying, reason: "its status cannot be read"}
	}
	h, s, kind := health{state: agent.Applying, reason: result.Message}, statusOf(live), live.GroupVersionKind().GroupKind()
	switch {
	case result.Status == status.FailedStatus, kind == podKind && s.Phase == string(corev1.PodFailed):
		h.state = agent.Failed
	case result.Status == status.CurrentStatus && kind != jobKind:
		h.state = agent.Healthy
	}
	suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
	for _, c := range s.Conditions {
		switch is := c.Type + "=" + c.Status; {
		case kind == jobKind && (is == "Complete=True" || is == "Suspended=True" && suspended):
			h.state = agent.Healthy
		case c.Type == "Ready" && c.ObservedGeneration > 0 && c.ObservedGeneration < live.GetGeneration() && kind != podKind:
			return health{state: agent.Applying, reason: "its controller has not seen this generation"}
		case slices.Contains([]string{"ReplicaFailure=True", "Progressing=False", "Failed=True", "Ready=False"}, is) && !strings.Contains(h.reason, cmp.Or(c.Message, c.Reason)):
			h.reason += "; " + sentence(c.Reason, c.Message)
		}
	}
	if h.state == agent.Healthy {
		return health{state: agent.Healthy}
	}
	h.pods = podSelector(live)
	return h
}

func sentence(reason, message string) string { return strings.Trim(reason+": "+message, ": ") }

// podSelector returns nil for what is no workload.
func podSelector(live *unstructured.Unstructured) labels.Selector {
	var selector metav1.LabelSelector
	fields, _, _ := unstructured.NestedMap(live.Object, "spec", "selector")
	if group := live.GroupVersionKind().Group; group != "apps" && group != "batch" || len(fields) == 0 ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil
	}
	parsed, _ := metav1.LabelSelectorAsSelector(&selector) // The API server has checked it.
	return parsed
}

// health returns nil if all the objects are healthy, and otherwise the verdict on the worst.
func (p *pass) health(ctx context.Context, objects []object) error {
	for _, state := range []agent.State{agent.Failed, agent.Applying} {
		for _, o := range objects {
			if h := p.seen[o.ref].health; h.state == state {
				return p.verdictOn(ctx, o.ref, h)
			}
		}
	}
	return nil
}

func (p *pass) verdictOn(ctx context.Context, r ref, h health) error {
	message := fmt.Sprintf("%s: %s", r, h.reason)
	for _, pod := range p.pods(ctx, r.Namespace, h.pods) {
		if trouble := troubleOf(pod); trouble != "" {
			message += fmt.Sprintf("; Pod %s: %s", pod.Name, trouble)
			break
		}
	}
	return &verdict{State: h.state, Message: message}
}

// pods returns some of a workload's Pods, or none if they cannot be read.
func (p *pass) pods(ctx context.Context, namespace string, selector labels.Selector) []corev1.Pod {
	const enough = 50
	var pods corev1.PodList
	if selector != nil {
		_ = p.client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, client.Limit(enough))
	}
	return pods.Items
}

// troubleOf leaves out what a container wrote as it ended, which may be anything.
func troubleOf(pod corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return sentence(c.Reason, c.Message)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
			return sentence(w.Reason, w.Message)
		}
		if t := c.State.Terminated; t != nil && t.ExitCode != 0 {
			return fmt.Sprintf("%s: the container %s ended with status %d", t.Reason, c.Name, t.ExitCode)
		}
	}
	return ""
}
