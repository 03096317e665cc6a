package server_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/prototest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/memory"
)

func inventoryGet(t *testing.T, s *berthtest.Server, provider, name string) *berthv1.Cluster {
	t.Helper()
	return answered(s.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: provider, Name: name}))(t).GetCluster()
}

func TestOnlyAPersonLiftsAPersonsDrain(t *testing.T) {
	const (
		cluster  = "/v1/clusters/default/a"
		object   = `{"document": "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {taints: [`
		tainted  = object + `{effect: NoExecute}]}}"}`
		healthy  = object + `]}}"}`
		imported = "/v1/clusters:import"
	)
	config := server.Config{Store: memory.New()}
	for _, step := range []struct{ method, path, body, want string }{
		{"POST", imported, tainted, "draining"},
		{"PUT", cluster, `{"state": "draining", "weight": 2}`, "draining"},
		{"PATCH", cluster, `{"labels": {"a": "b"}}`, "draining"},
		{"POST", imported, healthy, "ready"},
		{"PATCH", cluster, `{"state": "cordoned"}`, "cordoned"},
		{"POST", imported, `{"document": "name,zone\na,1\n", "replace": true}`, "cordoned"},
		{"POST", "/v1/resources:apply", `{"resources": [{"cluster": {"name": "a"}}]}`, "cordoned"},
		{"POST", "/v1/resources:apply", `{"resources": [{"cluster": {"name": "a", "state": "ready", "stateFromTaints": true}}]}`, "cordoned"},
		{"POST", imported, tainted, "draining"},
		{"POST", imported, healthy, "cordoned"},
		{"POST", imported, tainted, "draining"},
		{"PATCH", cluster, `{"state": "draining"}`, "draining"},
		{"POST", imported, healthy, "draining"},
		{"POST", "/v1/resources:apply", `{"resources": [{"cluster": {"name": "a", "state": "cordoned"}}]}`, "cordoned"},
		{"PUT", cluster, `{}`, "ready"},
	} {
		s := berthtest.Start(t, config)
		mustREST(t, s, step.method, step.path, step.body)
		require.Equal(t, step.want, inventoryGet(t, s, "", "a").GetState(), "%+v", step)
		require.NoError(t, s.Close())
	}
}

func TestWhatAGetReturnedCanBePutBack(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	mustREST(t, s, "PUT", "/v1/clusters/p/a", `{"labels": {"k": "v"}, "state": "cordoned", "varsText": "{z: 9007199254740993, a: 1}"}`)
	intentPut(t, s, "web", "allOf: [{selector: k}] # kept")
	for path, field := range map[string]string{"/v1/clusters/p/a": "cluster", "/v1/intents/web": "intent"} {
		whole := mustREST(t, s, "GET", path, "")
		var parts map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(whole), &parts))
		for _, body := range []string{whole, string(parts[field])} {
			mustREST(t, s, "PUT", path, body)
			assert.JSONEq(t, whole, mustREST(t, s, "GET", path, ""))
		}
	}
	for body, want := range map[string]string{
		`{"cluster": {"name": "b"}}`:   "is for p/a, but its cluster is p/b",
		`{"cluster": {}, "weight": 2}`: "not both",
	} {
		_, answer := s.REST(t, "PUT", "/v1/clusters/p/a", body)
		assert.Contains(t, answer, want)
	}
}

func TestAClusterReadsAlikeInAFileAndABody(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	for written, valid := range map[string]bool{
		`{"Name": "a", "Weight": 2.00, "vars": "", "State": "Cordoned"}`:     true,
		`{"kind": "Cluster", "name": "a", "weight": "3,0", "labels": ""}`:    true,
		`{"name": "a", "labels": {"version": 1.10, "spot": true}}`:           true,
		`{"name": "a", "labels": [{"label-name": "edge"}], "vars": {"a":1}}`: true,
		`{"name": "a", "KubeVersion": 1.30}`:                                 true,
		`{"name": "a", "labels": ["tier=edge"]}`:                             false,
		`{"name": "a", "weight": 1.5}`:                                       false,
		`{"name": "a", "vars": "a=1"}`:                                       false,
		`{"name": "a", "Name": "b"}`:                                         false,
	} {
		status, answer := s.REST(t, "PUT", "/v1/clusters/default/a", written)
		require.Equal(t, valid, status == http.StatusOK, "%s: %s", written, answer)
		imported, err := s.Inventory.ImportClusters(t.Context(), &berthv1.ImportClustersRequest{Document: written})
		require.Equal(t, valid, err == nil, "%s: %v", written, err)
		assert.Empty(t, imported.GetChanges(), written)
	}
}

func TestAPatchChangesSingleLabelsAndVars(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	const path = "/v1/clusters/p/a"
	mustREST(t, s, "PUT", path, `{"labels": {"a": "1", "b": "2", "c": "3"}, "weight": 2, "varsText": "{id: 9007199254740993, db: {port: 1, tls: true}}"}`)
	before := inventoryGet(t, s, "p", "a")
	const patch = `"labels": {"a": null, "d": 1.10}, "removeLabels": ["b"], "vars": {"db": {"port": 2, "tls": null}}}`
	assert.Contains(t, mustREST(t, s, "PATCH", path, `{"dryRun": true, `+patch), "1.10")
	prototest.Equal(t, before, inventoryGet(t, s, "p", "a"))

	mustREST(t, s, "PATCH", path, "{"+patch)
	c := inventoryGet(t, s, "p", "a")
	assert.Equal(t, map[string]string{"c": "3", "d": "1.10"}, c.GetLabels())
	assert.Equal(t, `{"id":9007199254740993,"db":{"port":2}}`, c.GetVarsText())
	assert.Equal(t, int32(2), c.GetWeight())
	mustREST(t, s, "PATCH", path, "{"+patch)
	prototest.Equal(t, c, inventoryGet(t, s, "p", "a"))
}

func inventoryEvents(t *testing.T, s *berthtest.Server, after int64) (lines []string) {
	t.Helper()
	for _, e := range answered(s.Events.ListEvents(t.Context(), &berthv1.ListEventsRequest{AfterRevision: after}))(t).GetEvents() {
		lines = append(lines, e.GetType()+" "+e.GetName())
	}
	return lines
}

func TestClustersAreLabelledBySelectorInOneWrite(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	req := &berthv1.LabelClustersRequest{Selector: "region=eu", Labels: map[string]string{"gdpr": ""}, RemoveLabels: []string{"region"}, DryRun: true}
	dry := answered(s.Inventory.LabelClusters(t.Context(), req))(t)
	assert.Empty(t, inventoryEvents(t, s, dry.GetRevision()))
	req.DryRun = false
	done := answered(s.Inventory.LabelClusters(t.Context(), req))(t)
	assert.Equal(t, []string{"cluster.updated aws/edge2", "cluster.updated aws/edge10"}, inventoryEvents(t, s, dry.GetRevision()))
	dry.Revision++
	prototest.Equal(t, dry, done)
	assert.Equal(t, "aws/edge2 aws/edge10", inventoryList(t, s, &berthv1.ListClustersRequest{Selector: "gdpr,!region"}))

	req.Selector, req.Provider = "*", "aws"
	rest := answered(s.Inventory.LabelClusters(t.Context(), req))(t)
	assert.Equal(t, [2]int32{1, 2}, [2]int32{rest.GetUpdated(), rest.GetUnchanged()})
	assert.Contains(t, mustREST(t, s, "POST", "/v1/clusters:label", `{"selector": "gpdr", "labels": {"a": null}}`), `did you mean \"gdpr\"`)
	req.Selector = ""
	_, err := s.Inventory.LabelClusters(t.Context(), req)
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_SELECTOR", `write "*"`)
}

func TestAnImportRaisesAnEventForEachClusterThatItChanges(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	done := inventoryImport(t, s, &berthv1.ImportClustersRequest{
		Document: "provider,name,region\naws,edge10,eu\naws,edge2,us\naws,core,us\ngcp,new,ap\n", Replace: true,
	})
	assert.ElementsMatch(t, []string{"cluster.updated aws/edge2", "cluster.created gcp/new", "cluster.deleted azure/west", "cluster.imported "},
		inventoryEvents(t, s, done.GetRevision()-1))
}
