//go:build unix

package fault_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// The load works on this many stacks, as many attributes, and as many clusters.
const objectCount = 3

const deployment, provider = "faults", "lab"

// model is what one object holds, in a system that does one thing at a time.
type model struct {
	value    string // a stack's ids, an attribute's digest, or a cluster's label
	revision int64  // of the last write
	nextID   int    // of a stack
}

// operation is one request. Calling it again is a retry.
type operation func(context.Context, *client.Client) (answer, error)

// answer is what an operation was told, and what that means for the model.
type answer struct {
	object string
	text   string // the request and all of the response
	// event is what a write must have emitted; it is zero if nothing was written.
	event event
	// step returns the model after the operation, and whether it could have got this answer.
	step func(model) (model, bool)
}

func stackName(i int) string     { return fmt.Sprint("stack", i) }
func attributeName(i int) string { return fmt.Sprint("attribute", i) }
func clusterName(i int) string   { return fmt.Sprint("cluster", i) }

func initialModel(object string) model {
	if strings.HasPrefix(object, "stack") {
		return model{value: "0", nextID: 1}
	}
	return model{}
}

// scale goes through the host. Callers remove only as many as they added, so it is never refused.
func scale(i, delta int, id string) operation {
	request := &berthv1.ScaleNodeRequest{Deployment: deployment, Node: fmt.Sprint("host", i), Delta: new(int32(delta)), RequestId: id}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.ScaleNode(ctx, request)
		added, removed, count, revision := expand(r.GetAdded()), expand(r.GetRemoved()), int(r.GetCount()), r.GetRevision()
		return answer{
			object: stackName(i),
			text:   fmt.Sprintf("scale by %d: +%v -%v = %d at %d", delta, added, removed, count, revision),
			event:  event{revision: revision, what: fmt.Sprintf("deployment.scaled %s host%d", deployment, i)},
			step: func(m model) (model, bool) {
				ids := strings.Fields(m.value)
				keep := max(0, len(ids)+min(delta, 0))
				fresh := span(m.nextID, m.nextID+delta-1)
				next := model{value: strings.Join(slices.Concat(ids[:keep], fresh), " "), revision: revision, nextID: m.nextID + len(fresh)}
				return next, revision > m.revision && count == len(ids)+delta && slices.Equal(added, fresh) && slices.Equal(removed, ids[keep:])
			},
		}, err
	}
}

func span(first, last int) (ids []string) {
	for id := first; id <= last; id++ {
		ids = append(ids, strconv.Itoa(id))
	}
	return ids
}

func expand(ranges []*berthv1.IdRange) (ids []string) {
	for _, r := range ranges {
		first, _ := strconv.Atoi(r.GetFirst()) // the model refuses what comes of a bad one
		last, _ := strconv.Atoi(r.GetLast())
		ids = append(ids, span(first, last)...)
	}
	return ids
}

// readStack goes through the hosted node, which must have the instances of its host.
func readStack(i int, stale bool) operation {
	request := &berthv1.ListInstancesRequest{Deployment: deployment, Node: fmt.Sprint("service", i), AllowStale: stale}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.ListInstances(ctx, request)
		var ids []string
		for _, instance := range r.GetInstances() {
			ids = append(ids, instance.GetId())
		}
		return readAnswer(stackName(i), strings.Join(ids, " "), r.GetRevision()), err
	}
}

func setAttribute(i int, text, id string) operation {
	request := &berthv1.UpdateInstanceRequest{
		Deployment: deployment, Node: fmt.Sprint("service", i), Instance: "0",
		AttributeTexts: map[string]string{"note": text}, RequestId: id,
	}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.UpdateInstance(ctx, request)
		what := fmt.Sprintf("deployment.instance_updated %s service%d", deployment, i)
		return writeAnswer(attributeName(i), digest(text), event{revision: r.GetRevision(), what: what}, nil), err
	}
}

func readAttribute(i int, stale bool) operation {
	request := &berthv1.GetAttributeRequest{Deployment: deployment, Node: fmt.Sprint("service", i), Instance: "0", Name: "note", AllowStale: stale}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.GetAttribute(ctx, request)
		var text string
		for _, instance := range r.GetInstances() {
			text += instance.GetLookup().GetText()
		}
		return readAnswer(attributeName(i), digest(text), r.GetRevision()), err
	}
}

// digest keeps large values out of the history.
func digest(text string) string {
	const kept = 24
	if len(text) <= kept {
		return text
	}
	return fmt.Sprintf("%s (%d bytes, %08x)", text[:kept], len(text), crc32.ChecksumIEEE([]byte(text)))
}

// labelCluster labels a cluster with the request's id, if the cluster is at ifRevision.
func labelCluster(i int, ifRevision *int64, id string) operation {
	request := &berthv1.PutClusterRequest{
		Provider: provider, Name: clusterName(i), Labels: map[string]string{"write": id},
		IfRevision: ifRevision, RequestId: id,
	}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.PutCluster(ctx, request)
		if status.Code(err) == codes.Aborted && ifRevision != nil {
			return answer{
				object: clusterName(i), text: fmt.Sprintf("not at %d", *ifRevision),
				step: func(m model) (model, bool) { return m, m.revision != *ifRevision },
			}, nil
		}
		what := fmt.Sprintf("cluster.updated %s/%s", provider, clusterName(i))
		return writeAnswer(clusterName(i), id, event{revision: r.GetRevision(), what: what}, ifRevision), err
	}
}

func readCluster(i int, stale bool) operation {
	request := &berthv1.GetClusterRequest{Provider: provider, Name: clusterName(i), AllowStale: stale}
	return func(ctx context.Context, api *client.Client) (answer, error) {
		r, err := api.GetCluster(ctx, request)
		return readAnswer(clusterName(i), r.GetCluster().GetLabels()["write"], r.GetRevision()), err
	}
}

func writeAnswer(object, value string, e event, ifRevision *int64) answer {
	return answer{
		object: object, text: fmt.Sprintf("write %q at %d", value, e.revision), event: e,
		step: func(m model) (model, bool) {
			return model{value: value, revision: e.revision}, e.revision > m.revision && (ifRevision == nil || *ifRevision == m.revision)
		},
	}
}

func readAnswer(object, value string, revision int64) answer {
	return answer{
		object: object, text: fmt.Sprintf("read %q at %d", value, revision),
		step: func(m model) (model, bool) { return m, value == m.value && revision >= m.revision },
	}
}

var reads = []func(i int, stale bool) operation{readStack, readAttribute, readCluster}
