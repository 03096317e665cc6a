package server_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/etcd"
	"github.com/berth-io/berth/storage/memory"
)

const intentWithFallback = "anyOf: [{cluster: core}, {cluster: west}]"

func intentPut(t *testing.T, s *berthtest.Server, name, text string) *berthv1.PutIntentResponse {
	t.Helper()
	resp, err := s.Intents.PutIntent(t.Context(), &berthv1.PutIntentRequest{Name: name, Intent: structpb.NewStringValue(text)})
	require.NoError(t, err)
	return resp
}

// intentCommit returns "+ADDED -REMOVED".
func intentCommit(t *testing.T, s *berthtest.Server, name string, rebalance bool) string {
	t.Helper()
	resp, err := s.Intents.CommitIntent(t.Context(), &berthv1.CommitIntentRequest{Name: name, Rebalance: rebalance})
	require.NoError(t, err)
	return "+" + inventoryNames(resp.GetAdded()) + " -" + inventoryNames(resp.GetRemoved())
}

func intentSetState(t *testing.T, s *berthtest.Server, cluster, state string) {
	t.Helper()
	status, body := s.REST(t, "PATCH", "/v1/clusters/"+cluster, `{"state": "`+state+`"}`)
	require.Equal(t, http.StatusOK, status, body)
}

func TestCommittedPlacementSticksAcrossARestart(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := inventoryStart(t, config)
	intentPut(t, s, "web", intentWithFallback)
	_, err := s.Intents.GetPlacement(t.Context(), &berthv1.GetPlacementRequest{Name: "web"})
	berthtest.WantError(t, err, codes.NotFound, "NOT_FOUND", "commit it first")
	for _, step := range []struct {
		state     string
		rebalance bool
		want      string
	}{
		{"ready", false, "+aws/core -"},
		{"cordoned", false, "+ -"},
		{"draining", false, "+azure/west -aws/core"},
		{"ready", false, "+ -"},
		{"ready", true, "+aws/core -azure/west"},
	} {
		intentSetState(t, s, "aws/core", step.state)
		assert.Equal(t, step.want, intentCommit(t, s, "web", step.rebalance), "%+v", step)
		require.NoError(t, s.Close())
		s = berthtest.Start(t, config)
	}
	saved, err := s.Intents.GetPlacement(t.Context(), &berthv1.GetPlacementRequest{Name: "web"})
	require.NoError(t, err)
	groups := saved.GetClusterGroups()
	assert.Equal(t, "aws/core", inventoryNames(saved.GetSelected()))
	require.Len(t, groups, 2)
	assert.Equal(t, "2", groups[1].GetGroupNumber())
	assert.Equal(t, "azure/west", inventoryNames(groups[1].GetOptionalClusters()))
}

func TestDeletingAnIntentForgetsItsPlacement(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	for range 2 {
		intentPut(t, s, "web", intentWithFallback)
		assert.Equal(t, "+aws/core -", intentCommit(t, s, "web", false))
		_, err := s.Intents.DeleteIntent(t.Context(), &berthv1.DeleteIntentRequest{Name: "web"})
		require.NoError(t, err)
	}
}

func TestIntentRequestsOverREST(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	intentPut(t, s, "web10", intentWithFallback)
	const lost = `{"intent": {"allOf": [{"cluster": "cor"}]}}`
	for _, c := range []struct {
		method, path, body string
		status             int
		text               string
	}{
		{"POST", ":resolve", `{"intent": {"anyOf": [{"selector": "region=eu"}], "pick": 2}}`, http.StatusOK, "edge10"},
		{"POST", ":resolve", `{}`, http.StatusBadRequest, "give intent"},
		{"POST", ":resolve", lost, http.StatusBadRequest, "INTENT_UNSATISFIABLE"},
		{"POST", "/web10:resolve", `{"explainClusters": ["azure/west"]}`, http.StatusOK, "the pick went to earlier entries"},
		{"POST", "/web10:resolve", `{"explainClusters": ["nowhere"]}`, http.StatusOK, `"missing"`},
		{"POST", "/web1:resolve", `{}`, http.StatusNotFound, "web10"},
		{"POST", "/web10:commit", `{"ifRevision": 99}`, http.StatusConflict, "not 99"},
		{"PUT", "/web2", `{"intent": {"allof": []}}`, http.StatusBadRequest, "INVALID_INTENT"},
		{"PUT", "/web2", lost, http.StatusOK, "names a cluster that does not exist"},
		{"POST", "/web2:commit", `{}`, http.StatusBadRequest, "INTENT_UNSATISFIABLE"},
		{"GET", "?pageSize=1", "", http.StatusOK, `"web2"`},
		{"GET", "/web10", "", http.StatusOK, intentWithFallback},
	} {
		status, body := s.REST(t, c.method, "/v1/intents"+c.path, c.body)
		assert.Equal(t, c.status, status, "%s %s %s", c.method, c.path, c.body)
		assert.Contains(t, body, c.text, "%s %s %s", c.method, c.path, c.body)
	}
}

func TestChangedResolutionRaisesOneEvent(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	intentPut(t, s, "web", intentWithFallback)
	intentPut(t, s, "bystander", "allOf: [{selector: region=eu}]")
	intentCommit(t, s, "web", false)
	var want []string
	for _, step := range []struct{ cluster, message string }{
		{"aws/core", `intent "web" resolves differently: 1 selected; a commit would add azure/west; a commit would remove aws/core`},
		{"azure/west", `intent "web" can no longer be met: anyOf must pick 1 cluster, but has 0 eligible; 2 are draining`},
	} {
		intentSetState(t, s, step.cluster, "draining")
		want = append(want, step.message)
		var got []string
		berthtest.Eventually(t, step.message, func() bool {
			resp, _ := s.Events.ListEvents(t.Context(), &berthv1.ListEventsRequest{Type: "intent.resolution_changed"})
			got = got[:0]
			for _, e := range resp.GetEvents() {
				got = append(got, e.GetMessage())
			}
			return len(got) >= len(want)
		})
		require.Equal(t, want, got)
	}
}

func intentEachPart[M any](t *testing.T, stream grpc.ServerStreamingClient[M], err error, each func(*M)) {
	t.Helper()
	for err == nil {
		var m *M
		if m, err = stream.Recv(); err == nil {
			each(m)
		}
	}
	require.ErrorIs(t, err, io.EOF)
}

func TestHundredThousandClustersOnEtcd(t *testing.T) {
	const n = 100_000
	endpoints := etcdtest.Start(t).Endpoints()
	replica := func() *berthtest.Server {
		store, err := etcd.Open(t.Context(), etcd.Config{Endpoints: endpoints})
		require.NoError(t, err)
		t.Cleanup(func() { _ = store.Close() })
		return berthtest.Start(t, server.Config{Store: store})
	}
	name := func(i int) string { return fmt.Sprint("edge-cluster-", i) }
	document := []byte("provider,name,region,site\n")
	for i := range n {
		document = fmt.Appendf(document, "a-provider,%s,r%d,%x\n", name(i), i%50, uint64(i)*0x9e3779b97f4a7c15)
	}
	s := replica()
	imported := inventoryImport(t, s, &berthv1.ImportClustersRequest{Document: string(document)})
	require.Equal(t, int32(n), imported.GetCreated())
	intentPut(t, s, "all", `{allOf: [{selector: "*"}], anyOf: [{selector: region}]}`)

	var resolved, saved [3][]*berthv1.ClusterRef
	gather := func(into *[3][]*berthv1.ClusterRef, mandatory, selected []*berthv1.ClusterRef, groups []*berthv1.ClusterGroup) {
		into[0], into[1] = append(into[0], mandatory...), append(into[1], selected...)
		for _, g := range groups {
			into[2] = append(into[2], g.GetOptionalClusters()...)
		}
	}
	resolving, err := s.Intents.StreamResolveIntent(t.Context(), &berthv1.StreamResolveIntentRequest{Request: &berthv1.ResolveIntentRequest{Name: "all"}})
	intentEachPart(t, resolving, err, func(m *berthv1.StreamResolveIntentResponse) {
		gather(&resolved, m.GetPart().GetMandatoryClusters(), m.GetPart().GetSelected(), m.GetPart().GetClusterGroups())
	})
	committed, err := s.Intents.CommitIntent(t.Context(), &berthv1.CommitIntentRequest{Name: "all", RequestId: "once"})
	require.NoError(t, err)
	require.Equal(t, int32(n), committed.GetAddedCount())
	require.Len(t, committed.GetAdded(), 1000)
	reading, err := replica().Intents.StreamPlacement(t.Context(), &berthv1.StreamPlacementRequest{Name: "all"})
	intentEachPart(t, reading, err, func(m *berthv1.StreamPlacementResponse) {
		gather(&saved, m.GetPart().GetMandatoryClusters(), m.GetPart().GetSelected(), m.GetPart().GetClusterGroups())
	})
	for _, list := range append(resolved[:], saved[:]...) {
		require.Len(t, list, n)
		for i, c := range list {
			require.Equal(t, name(i), c.GetName(), "cluster %d", i)
		}
	}
}

func TestAPartialResolutionSaysWhatIsUnmet(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	const text = "{allOf: [{cluster: core}], anyOf: [{selector: gpu}, {selector: region=eu}], pick: 3}"
	intentPut(t, s, "web", text)
	for _, req := range []*berthv1.ResolveIntentRequest{{Name: "web", Explain: true}, {Intent: structpb.NewStringValue(text), Explain: true}} {
		_, err := s.Intents.ResolveIntent(t.Context(), req)
		berthtest.WantError(t, err, codes.FailedPrecondition, "INTENT_UNSATISFIABLE")
		req.AllowPartial = true
		r := answered(s.Intents.ResolveIntent(t.Context(), req))(t)
		assert.Equal(t, "aws/core aws/edge2 aws/edge10", inventoryNames(r.GetSelected()))
		assert.Len(t, r.GetClusterGroups(), 2)
		assert.Len(t, r.GetExplanations(), 4)
		require.Len(t, r.GetUnmet(), 1)
		assert.Contains(t, r.GetUnmet()[0].GetMessage(), "must pick 3 clusters, but has 2")
		assert.Equal(t, r.GetUnmet()[0].GetMessage(), r.GetWarnings()[len(r.GetWarnings())-1].GetMessage())
	}
}

func TestACommitRemovesNoMoreClustersThanAllowed(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	intentPut(t, s, "web", "allOf: [{selector: region}]")
	intentCommit(t, s, "web", false)
	intentPut(t, s, "web", "allOf: [{selector: region=us}]")
	commit := func(most int32) (*berthv1.CommitIntentResponse, error) {
		return s.Intents.CommitIntent(t.Context(), &berthv1.CommitIntentRequest{Name: "web", MaxRemoved: &most})
	}
	_, err := commit(-1)
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_REQUEST", "negative")
	_, err = commit(1)
	berthtest.WantError(t, err, codes.FailedPrecondition, "TOO_MANY_REMOVED", "aws/edge2, aws/edge10")
	assert.Equal(t, int32(2), answered(commit(2))(t).GetRemovedCount())
}
