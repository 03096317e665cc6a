package server_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/upload"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

// outage is some replicas on a fake clock, and agents that report all their targets healthy
// unless they are cut off. Its clusters are named a to f, of which a, b and c are in region eu.
type outage struct {
	*testing.T
	store    *severedStore
	replicas []*server.Server
	conns    []*grpc.ClientConn
	cutOff   map[string]bool
	beats    int
}

// severedStore is an outageStore whose writes fail too.
type severedStore struct{ outageStore }

func (s *severedStore) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	if s.down.Load() {
		return 0, net.ErrClosed
	}
	return s.Store.Commit(ctx, txn)
}

const heartbeatEvery = 30 * time.Second

var outageClusters = strings.Fields("a b c d e f")

func runOutage(t *testing.T, replicas int, test func(*outage)) {
	synctest.Test(t, func(t *testing.T) {
		o := &outage{T: t, store: &severedStore{outageStore{Store: memory.New()}}, cutOff: map[string]bool{}}
		defer func() {
			o.stop()
			require.NoError(t, o.store.Close())
		}()
		o.start(replicas)
		for i, name := range outageClusters {
			o.apply(fmt.Sprintf("{kind: Cluster, provider: p, name: %s, labels: {region: %s}, vars: {size: small}}", name, []string{"eu", "us"}[i/3]))
		}
		o.apply("{kind: Intent, name: eu, allOf: [{selector: region=eu}]}",
			"{kind: Intent, name: first, anyOf: [{cluster: a}, {cluster: b}, {cluster: c}]}")
		test(o)
	})
}

func (o *outage) start(replicas int) {
	for range replicas {
		replica, err := server.New(o.Context(), server.Config{Store: o.store})
		require.NoError(o, err)
		conn, err := replica.Dial()
		require.NoError(o, err)
		o.replicas, o.conns = append(o.replicas, replica), append(o.conns, conn)
	}
}

func (o *outage) stop() {
	for i, replica := range o.replicas {
		require.NoError(o, o.conns[i].Close())
		require.NoError(o, replica.Close())
	}
	o.replicas, o.conns = nil, nil
}

func (o *outage) planner() berthv1.PlannerClient   { return berthv1.NewPlannerClient(o.conns[0]) }
func (o *outage) rollouts() berthv1.RolloutsClient { return berthv1.NewRolloutsClient(o.conns[0]) }

func (o *outage) apply(documents ...string) {
	o.Helper()
	resources, _, err := upload.Resources(berthtest.WriteFile(o, "resources.yaml", strings.Join(documents, "\n---\n")))
	require.NoError(o, err)
	_, err = berthv1.NewAdminClient(o.conns[0]).Apply(o.Context(), &berthv1.ApplyRequest{Resources: resources})
	require.NoError(o, err)
}

func (o *outage) plan() *berthv1.PlanAppResponse {
	o.Helper()
	plan, err := o.planner().PlanApp(o.Context(), &berthv1.PlanAppRequest{Name: "shop"})
	require.NoError(o, err)
	return plan
}

// deploy commits the app shop with these components, and lets the agents take it up.
func (o *outage) deploy(components ...string) {
	o.Helper()
	o.apply("{kind: App, name: shop, components: [" + strings.Join(components, ", ") + "]}")
	o.commit()
}

func (o *outage) commit() {
	o.Helper()
	_, err := o.planner().CommitApp(o.Context(), &berthv1.CommitAppRequest{Name: "shop", PlanId: o.plan().GetPlanId()})
	require.NoError(o, err)
	o.pass(2 * time.Minute)
}

func (o *outage) targets() []*berthv1.Target {
	o.Helper()
	listed, err := o.planner().ListTargets(o.Context(), &berthv1.ListTargetsRequest{})
	require.NoError(o, err)
	return listed.GetTargets()
}

// cut cuts these clusters off, and connects all others.
func (o *outage) cut(names ...string) {
	for _, name := range outageClusters {
		o.cutOff[name] = slices.Contains(names, name)
	}
}

// pass lets time go by, while the agents report to each replica in turn.
func (o *outage) pass(d time.Duration) {
	o.Helper()
	for range d / heartbeatEvery {
		targets := o.targets()
		for i, name := range outageClusters {
			if o.cutOff[name] {
				continue
			}
			report := &berthv1.ReportTargetsRequest{Cluster: "p/" + name, Complete: true}
			for _, t := range targets {
				if t.GetCluster().GetName() == name {
					report.Targets = append(report.Targets, &berthv1.TargetReport{App: t.GetApp(), Component: t.GetComponent(), Hash: t.GetHash(), State: "healthy"})
				}
			}
			_, err := berthv1.NewRolloutsClient(o.conns[(o.beats+i)%len(o.conns)]).ReportTargets(o.Context(), report)
			require.NoError(o, err)
		}
		o.beats++
		time.Sleep(heartbeatEvery)
	}
	synctest.Wait()
}

// served spells out how many instances each cluster is served, as "web@a:2 web@b:1".
func (o *outage) served() string {
	o.Helper()
	var each []string
	for _, t := range o.targets() {
		each = append(each, fmt.Sprintf("%s@%s:%d", t.GetComponent(), t.GetCluster().GetName(), t.GetInstanceCount()))
	}
	slices.Sort(each)
	return strings.Join(each, " ")
}

// status returns the state and the message of the first target on a cluster.
func (o *outage) status(name string) string {
	o.Helper()
	status, err := o.rollouts().GetAppStatus(o.Context(), &berthv1.GetAppStatusRequest{Name: "shop"})
	require.NoError(o, err)
	i := slices.IndexFunc(status.GetTargets(), func(t *berthv1.TargetStatus) bool { return t.GetCluster().GetName() == name })
	require.GreaterOrEqual(o, i, 0, "cluster %s has no target", name)
	return status.GetTargets()[i].GetState() + ": " + cmp.Or(status.GetTargets()[i].GetMessage(), "-")
}

// events returns the messages of the events of one type.
func (o *outage) events(eventType string) (messages []string) {
	o.Helper()
	listed, err := berthv1.NewEventsClient(o.conns[0]).ListEvents(o.Context(), &berthv1.ListEventsRequest{Type: eventType})
	require.NoError(o, err)
	for _, e := range listed.GetEvents() {
		messages = append(messages, e.GetMessage())
	}
	return messages
}

func (o *outage) confirmDown(name string) error {
	_, err := o.rollouts().ConfirmClusterDown(o.Context(), &berthv1.ConfirmClusterDownRequest{Provider: "p", Name: name})
	return err
}

func (o *outage) deleteCluster(name string) {
	o.Helper()
	_, err := berthv1.NewInventoryClient(o.conns[0]).DeleteCluster(o.Context(), &berthv1.DeleteClusterRequest{Provider: "p", Name: name})
	require.NoError(o, err)
}
