package server_test

import (
	"fmt"
	"net/http"
	"strings"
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

const inventoryFleet = "provider,name,region\naws,edge10,eu\naws,edge2,eu\naws,core,us\nazure,west,us\n"

func inventoryImport(t *testing.T, s *berthtest.Server, req *berthv1.ImportClustersRequest) *berthv1.ImportClustersResponse {
	t.Helper()
	resp, err := s.Inventory.ImportClusters(t.Context(), req)
	require.NoError(t, err)
	return resp
}

func inventoryStart(t *testing.T, config server.Config) *berthtest.Server {
	t.Helper()
	s := berthtest.Start(t, config)
	inventoryImport(t, s, &berthv1.ImportClustersRequest{Document: inventoryFleet})
	return s
}

func inventoryNames[C interface {
	GetProvider() string
	GetName() string
}](clusters []C) string {
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = c.GetProvider() + "/" + c.GetName()
	}
	return strings.Join(names, " ")
}

// inventoryList returns the names on all pages, with a bar between pages.
func inventoryList(t *testing.T, s *berthtest.Server, req *berthv1.ListClustersRequest) string {
	t.Helper()
	var pages []string
	for more := true; more; more = req.GetPageToken() != "" {
		resp, err := s.Inventory.ListClusters(t.Context(), req)
		require.NoError(t, err)
		pages, req.PageToken = append(pages, inventoryNames(resp.GetClusters())), resp.GetNextPageToken()
	}
	return strings.Join(pages, " | ")
}

func TestClustersAreListedInNaturalOrder(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	for want, req := range map[string]*berthv1.ListClustersRequest{
		"aws/core aws/edge2 aws/edge10 | azure/west": {PageSize: 3},
		"aws/core | azure/west":                      {PageSize: 1, Selector: "region!=eu"},
		"aws/core":                                   {Provider: "aws", Selector: "region=us"},
	} {
		assert.Equal(t, want, inventoryList(t, s, req))
	}
	_, err := s.Inventory.ListClusters(t.Context(), &berthv1.ListClustersRequest{Selector: "region in eu"})
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_SELECTOR", `expected "("`)
}

func TestClusterComesBackAsItWasPutAfterARestart(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := berthtest.Start(t, config)
	put, err := s.Inventory.PutCluster(t.Context(), &berthv1.PutClusterRequest{
		Name: "zürich 1", Labels: map[string]string{"version": "1.10", "edge": ""}, State: "cordoned", Weight: 3,
		VarsText: "{quota: 9007199254740993, ratio: 1.0}",
	})
	require.NoError(t, err)
	require.NoError(t, s.Close())
	s = berthtest.Start(t, config)
	got, err := s.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: "default", Name: "zürich 1"})
	require.NoError(t, err)
	c := got.GetCluster()
	prototest.RequireEqual(t, put.GetCluster(), c)
	require.Equal(t, int32(3), c.GetWeight())
	require.Equal(t, "1.10", c.GetLabels()["version"])
	require.Contains(t, c.GetVarsText(), "9007199254740993")
	again, err := s.Inventory.PutCluster(t.Context(), &berthv1.PutClusterRequest{
		Name: c.GetName(), Labels: c.GetLabels(), State: c.GetState(), Weight: c.GetWeight(), Vars: c.GetVars(), VarsText: c.GetVarsText(),
	})
	require.NoError(t, err)
	assert.Equal(t, got.GetRevision(), again.GetRevision())
}

func TestBadClusterRequestsAreRefused(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	for _, c := range []struct {
		method, path, body string
		status             int
		text               string
	}{
		{"PUT", "aws/a", `{"weight": -1}`, http.StatusBadRequest, "weight must be"},
		{"PUT", "aws/a", `{"state": "drained"}`, http.StatusBadRequest, "draining"},
		{"PUT", "aws/a", `{"labels": {"": "x"}}`, http.StatusBadRequest, "is empty"},
		{"PUT", "aws/a", `{"varsText": "[1]"}`, http.StatusBadRequest, "must be a map"},
		{"PUT", "aws/a", `{"varsText": "x: .nan"}`, http.StatusBadRequest, "JSON"},
		{"PUT", "aws/a%2Fb", `{}`, http.StatusBadRequest, "must not hold"},
		{"PUT", "aws/core", `{"ifRevision": 0}`, http.StatusConflict, "already exists"},
		{"PATCH", "aws/core", `{}`, http.StatusBadRequest, "state is missing"},
		{"PATCH", "aws/core", `{"state": "ready", "ifRevision": 99}`, http.StatusConflict, "not 99"},
		{"PATCH", "aws/cor", `{"state": "ready"}`, http.StatusNotFound, `did you mean \"aws/core\"`},
		{"GET", "aws/west", "", http.StatusNotFound, `did you mean \"azure/west\"`},
		{"DELETE", "aws/none", "", http.StatusNotFound, "does not exist"},
		{"DELETE", "aws/core?ifRevision=99", "", http.StatusConflict, "not 99"},
	} {
		status, body := s.REST(t, c.method, "/v1/clusters/"+c.path, c.body)
		assert.Equal(t, c.status, status, "%s %s %s", c.method, c.path, c.body)
		assert.Contains(t, body, c.text, "%s %s %s", c.method, c.path, c.body)
	}
}

func TestImportDryRunShowsWhatTheImportThenDoes(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	before := inventoryList(t, s, &berthv1.ListClustersRequest{})
	req := &berthv1.ImportClustersRequest{
		Document: "provider,name,region,weight\ngcp,new,ap,\naws,core,us,\naws,edge2,us,2\n", Replace: true, DryRun: true,
	}
	dry := inventoryImport(t, s, req)
	var changes []string
	for _, c := range dry.GetChanges() {
		changes = append(changes, fmt.Sprint(c.GetAction(), " ", c.GetCluster().GetName(), c.GetFields()))
	}
	assert.Equal(t, []string{"updated edge2[labels weight]", "deleted edge10[]", "deleted west[]", "created new[]"}, changes)
	assert.Equal(t, before, inventoryList(t, s, &berthv1.ListClustersRequest{}))
	req.DryRun = false
	done := inventoryImport(t, s, req)
	dry.Revision++
	prototest.Equal(t, done, dry)
	assert.Equal(t, int32(1), done.GetUnchanged())
	assert.Equal(t, int32(2), done.GetDeleted())
	assert.Equal(t, "aws/core aws/edge2 gcp/new", inventoryList(t, s, &berthv1.ListClustersRequest{Selector: "region"}))
	again := inventoryImport(t, s, req)
	assert.Equal(t, done.GetRevision(), again.GetRevision())
	assert.Equal(t, int32(3), again.GetUnchanged())
}

func TestRefusedImportStoresNothing(t *testing.T) {
	s := inventoryStart(t, server.Config{Limits: server.Limits{Clusters: 5}})
	intentPut(t, s, "web", "allOf: [{cluster: core}]")
	before := inventoryList(t, s, &berthv1.ListClustersRequest{})
	for _, c := range []struct {
		document string
		replace  bool
		code     codes.Code
		reason   string
		text     string
	}{
		{"name,weight\na,1\nb,0\n", false, codes.InvalidArgument, "INVALID_CLUSTER", "document:3:3"},
		{"name\na\nb\n", false, codes.ResourceExhausted, "LIMIT_EXCEEDED", "max-clusters"},
		{"[]", true, codes.InvalidArgument, "INVALID_CLUSTER", "no clusters"},
		{"name\na\n", true, codes.FailedPrecondition, "RESOURCE_IN_USE", `aws/core is required by allOf[0] of intent "web"`},
	} {
		_, err := s.Inventory.ImportClusters(t.Context(), &berthv1.ImportClustersRequest{Document: c.document, Replace: c.replace})
		berthtest.WantError(t, err, c.code, c.reason, c.text)
	}
	assert.Equal(t, before, inventoryList(t, s, &berthv1.ListClustersRequest{}))
}

func TestOnlyAClusterThatAnIntentRequiresCannotBeDeleted(t *testing.T) {
	s := inventoryStart(t, server.Config{})
	intentPut(t, s, "web", "{allOf: [{cluster: aws/core}], anyOf: [{cluster: edge2}, {cluster: west}]}")
	_, err := s.Inventory.DeleteCluster(t.Context(), &berthv1.DeleteClusterRequest{Provider: "aws", Name: "core"})
	berthtest.WantError(t, err, codes.FailedPrecondition, "RESOURCE_IN_USE", `intent "web"`)
	_, err = s.Inventory.DeleteCluster(t.Context(), &berthv1.DeleteClusterRequest{Provider: "aws", Name: "edge2"})
	require.NoError(t, err)
	assert.Equal(t, "+aws/core azure/west -", intentCommit(t, s, "web", false))
}
