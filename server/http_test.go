package server_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func mustREST(t *testing.T, s *berthtest.Server, method, path, body string) string {
	t.Helper()
	code, answer := s.REST(t, method, path, body)
	require.Equal(t, http.StatusOK, code, "%s %s: %s", method, path, answer)
	return answer
}

func TestRESTRefusesWhatItWouldIgnore(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	mustREST(t, s, "PUT", "/v1/clusters/p/kept", "")
	const invalid = "INVALID_REQUEST"
	for _, c := range []struct {
		method, path, body string
		http               int
		reason, message    string
	}{
		{"PUT", "/v1/clusters/p/a", `{"lables": {}}`, 400, invalid, `(line 1:2): unknown field "lables"`},
		{"PUT", "/v1/clusters/p/a", `{} {}`, 400, invalid, "line 1:4"},
		{"PUT", "/v1/clusters/p/a", `{"labels": {"a": "b"`, 400, invalid, "not a valid PutClusterRequest"},
		{"PUT", "/v1/clusters/p/a", "{\"labels\": {\"a\": \"\xff\"}}", 400, invalid, "UTF-8"},
		{"PUT", "/v1/clusters/p/a", `{"name": "b"}`, 400, invalid, `name is "a" in the path but "b" in the body`},
		{"POST", "/v1/intents/a:streamResolve", `{"name": "b"}`, 400, invalid, `name is "a" in the path but "b" in the body`},
		{"POST", "/v1/intents:streamResolve", `{"nome": "b"}`, 400, invalid, `unknown field "nome"`},
		{"POST", "/v1/clusters:import?dryRun=true", `{"document": "[]"}`, 400, invalid, `put "dryRun" in the JSON body`},
		{"DELETE", "/v1/clusters/p/kept", `{"ifRevision": 99}`, 400, invalid, "takes no body"},
		{"DELETE", "/v1/clusters/p/kept?ifrevision=99", "", 400, invalid, `did you mean "ifRevision"?`},
		{"DELETE", "/v1/clusters/p/kept?name=other", "", 400, invalid, "is given by the path"},
		{"DELETE", "/v1/clusters/p/kept?ifRevision=99;a=b", "", 400, invalid, "malformed"},
		{"GET", "/v1/clusters?pageSize=many", "", 400, invalid, "many"},
		{"GET", "/v1/clusters?selector.a=b", "", 400, invalid, `"selector" is not a message`},
		{"GET", "/v1/clusters?selector=%ff", "", 400, invalid, "UTF-8"},
		{"GET", "/v1/clusters/p/%ff", "", 400, invalid, "UTF-8"},
		{"GET", "/v1/events:watch?after=3", "", 400, invalid, `unknown query parameter "after"`},
		{"GET", "/v1/cluster", "", 404, "UNKNOWN_ROUTE", "/openapi.json"},
		{"GET", "/v1/clusters/p/kepd", "", 404, "NOT_FOUND", "did you mean"},
		{"POST", "/v1/clusters", "", 405, "WRONG_HTTP_METHOD", "does not take POST"},
		{"POST", "/v1/restore", `{"data": "", "forse": true}`, 400, invalid, `unknown field "forse"`},
	} {
		t.Run(c.method+" "+c.path, func(t *testing.T) {
			code, body := s.REST(t, c.method, c.path, c.body)
			err := statusInBody(t, body)
			assert.Equal(t, c.http, code)
			assert.Equal(t, c.reason, berthtest.Reason(err))
			assert.Contains(t, status.Convert(err).Message(), c.message)
		})
	}
	list, err := s.Inventory.ListClusters(t.Context(), &berthv1.ListClustersRequest{})
	require.NoError(t, err)
	require.Len(t, list.GetClusters(), 1, "the refused requests changed something")
	assert.Equal(t, "kept", list.GetClusters()[0].GetName())
}

func TestRESTTakesWhatCurlSends(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	curl := func(method, path, body string) error {
		req := (&visitor{url: "http://" + s.Addr.HTTP}).request(t, method, path, strings.NewReader(body))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set("X-HTTP-Method-Override", "DELETE")
		return refusalOf(t, http.DefaultClient, req)
	}
	require.NoError(t, curl("PUT", "/v1/clusters/p/a", "\uFEFF"+`{"name": "a", "labels": {"k": "a&b=c"}}`+"\r\n"))
	berthtest.WantError(t, curl("POST", "/v1/clusters/p/a", ""), codes.Unimplemented, "WRONG_HTTP_METHOD")
	got := mustREST(t, s, "GET", "/v1/clusters?page_size=1&allowStale=true", "{}")
	assert.Contains(t, got, `"a&b=c"`)
	assert.Contains(t, got, `"nextPageToken"`, "an answer should have its empty fields too")
	assert.Regexp(t, `}\n$`, got, "an answer should end its line")
}

func TestRESTTakesAListOfBareLabels(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	mustREST(t, s, "PUT", "/v1/clusters/p/a", "\uFEFF"+`{"state": "ready", "labels" : ["edge", "gpu"] , "weight": 2}`)
	list := answered(s.Inventory.ListClusters(t.Context(), &berthv1.ListClustersRequest{}))(t)
	c := list.GetClusters()[0]
	assert.Equal(t, map[string]string{"edge": "", "gpu": ""}, c.GetLabels())
	assert.Equal(t, int32(2), c.GetWeight())
	for _, body := range []string{`{"labels": ["edge"], "size": 2}`, `{"labels": ["edge"], "weight": 1, "weight": 2}`, `{"labels": ["tier=edge"]}`, `{"labels": [null]}`} {
		status, answer := s.REST(t, "PUT", "/v1/clusters/p/a", body)
		assert.Equal(t, http.StatusBadRequest, status, "%s: %s", body, answer)
	}
}

func TestNoResourceTakesANameThatAURLCannotHold(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	for _, name := range []string{".", "..", "a\nb", " a", strings.Repeat("a", 254)} {
		for _, r := range []*berthv1.Resource{
			{Kind: &berthv1.Resource_Cluster{Cluster: &berthv1.Cluster{Name: name}}},
			{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{Name: name}}},
			{Kind: &berthv1.Resource_Deployment{Deployment: &berthv1.Deployment{Id: name}}},
			{Kind: &berthv1.Resource_Overrides{Overrides: &berthv1.Overrides{Name: name}}},
			{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{Name: name}}},
			{Kind: &berthv1.Resource_App{App: &berthv1.App{Name: name}}},
		} {
			_, err := s.Admin.Apply(t.Context(), &berthv1.ApplyRequest{Resources: []*berthv1.Resource{r}})
			berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_RESOURCES", "name ")
		}
	}
}

func TestANameInAPathMayHoldAnyCharacter(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	names := []string{"a/b", "a b", "a:b", "a:scale", "100%", "%2F", "a+b", "a?b#c", "é/世", "a;b,c=d&e@f", ".."}
	template := "tosca_definitions_version: tosca_simple_yaml_1_3\ntopology_template:\n  node_templates:\n"
	for _, name := range names {
		template += "    '" + name + "': {type: tosca.nodes.Compute}\n"
	}
	_, err := s.Topology.PutDeployment(t.Context(), &berthv1.PutDeploymentRequest{Id: "d", Template: template})
	require.NoError(t, err)
	for _, name := range names {
		// Go's way of escaping leaves ":" and "+" as they are; JavaScript's and Python's do not.
		for _, escaped := range []string{url.PathEscape(name), strings.ReplaceAll(url.QueryEscape(name), "+", "%20")} {
			var node struct{ Name string }
			body := mustREST(t, s, "GET", "/v1/deployments/d/nodes/"+escaped, "")
			require.NoError(t, json.Unmarshal([]byte(body), &node), escaped)
			assert.Equal(t, name, node.Name, escaped)
		}
	}
}

func TestShutdownEndsARESTWatchWithAnErrorLine(t *testing.T) {
	s := berthtest.Start(t, server.Config{ShutdownTimeout: time.Hour})
	resp, err := http.DefaultClient.Do((&visitor{url: "http://" + s.Addr.HTTP}).request(t, "GET", "/v1/events:watch", nil))
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	lines := bufio.NewReader(resp.Body)
	first, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^\{"result":`, first)
	require.NoError(t, s.Close())
	last, _ := io.ReadAll(lines)
	berthtest.WantError(t, statusInBody(t, string(last)), codes.Unavailable, "SHUTTING_DOWN")
}

func TestARESTStreamIsLimitedByMessage(t *testing.T) {
	source := berthtest.Start(t, server.Config{})
	mustREST(t, source, "PUT", "/v1/clusters/p/a", "")
	var backup []byte
	for line := range strings.Lines(mustREST(t, source, "GET", "/v1/backup", "")) {
		var part struct{ Result struct{ Data []byte } }
		require.NoError(t, json.Unmarshal([]byte(line), &part))
		backup = append(backup, part.Result.Data...)
	}
	var bytewise strings.Builder
	for i := range backup {
		_ = json.NewEncoder(&bytewise).Encode(map[string][]byte{"data": backup[i : i+1]})
	}

	target := berthtest.Start(t, server.Config{Limits: server.Limits{RequestBytes: 100}})
	code, body := target.REST(t, "POST", "/v1/restore", `{"data": "`+strings.Repeat("A", 400)+`"}`)
	assert.Equal(t, http.StatusRequestEntityTooLarge, code, "one large message: %s", body)
	mustREST(t, target, "POST", "/v1/restore", bytewise.String())
	mustREST(t, target, "GET", "/v1/clusters/p/a", "")
}

func TestAStreamThatFailsAtOnceAnswersAsThePlainRouteDoes(t *testing.T) {
	s := berthtest.Start(t, server.Config{Limits: server.Limits{Values: 20}})
	large := `{"intent": "[` + strings.Repeat("1,", 30) + `1]"}`
	for _, c := range []struct {
		method, plain, stream, body string
		status                      int
	}{
		{"POST", "/v1/intents:resolve", "/v1/intents:streamResolve", large, http.StatusRequestEntityTooLarge},
		{"POST", "/v1/intents:resolve", "/v1/intents:streamResolve", "{}", http.StatusBadRequest},
		{"GET", "/v1/intents/a/placement", "/v1/intents/a/placement:stream", "", http.StatusNotFound},
	} {
		_, want := s.REST(t, c.method, c.plain, c.body)
		status, got := s.REST(t, c.method, c.stream, c.body)
		assert.Equal(t, c.status, status, c.stream)
		assert.JSONEq(t, want, got, c.stream)
	}
}
