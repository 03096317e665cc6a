package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/etcdtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/etcd"
	"github.com/berth-io/berth/storage/memory"
)

const topologyShop = `tosca_definitions_version: tosca_simple_yaml_1_3
metadata: {template_name: shop}
node_types:
  Web:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      port: {type: integer, default: 8080}
      quota: {type: integer, required: false}
      owner: {type: string}
    attributes:
      url: {type: string, default: {concat: ["http://", {get_attribute: [HOST, private_address]}]}}
    capabilities:
      api: tosca.capabilities.Endpoint
topology_template:
  inputs:
    owner: {type: string}
  substitution_mappings:
    node_type: Web
    capabilities: {api: [web, api]}
    attributes: {url: [web, url]}
  node_templates:
    vm:
      type: Compute
      properties: {zone: north}
      capabilities: {scalable: {properties: {default_instances: 2, max_instances: 100000}}}
    web:
      type: Web
      metadata: {team: red, empty: ""}
      properties: {owner: {get_input: owner}, quota: 9007199254740993}
      requirements: [{host: vm}]
  outputs:
    url: {value: {get_attribute: [web, url]}}
`

const topologyPath = "/v1/deployments/shop"

func topologyPut(t testing.TB, s *berthtest.Server, id, template string) *berthv1.PutDeploymentResponse {
	t.Helper()
	resp, err := s.Topology.PutDeployment(t.Context(), &berthv1.PutDeploymentRequest{Id: id, Template: template, InputTexts: map[string]string{"owner": "1.10"}})
	require.NoError(t, err)
	return resp
}

func topologyStart(t *testing.T) *berthtest.Server {
	t.Helper()
	s := berthtest.Start(t, server.Config{})
	topologyPut(t, s, "shop", topologyShop)
	return s
}

// topologyWant makes a REST request, "METHOD PATH [BODY]", whose answer must hold want:
// every key of its maps, and exactly its lists.
func topologyWant(t *testing.T, s *berthtest.Server, request, want string) {
	t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	if !strings.HasPrefix(parts[1], "/v1/") {
		parts[1] = topologyPath + parts[1]
	}
	_, body := s.REST(t, parts[0], parts[1], parts[2])
	var got, wanted any
	require.NoError(t, json.Unmarshal([]byte(want), &wanted))
	if assert.NoError(t, json.Unmarshal([]byte(body), &got)) {
		assert.True(t, topologyHolds(got, wanted), "%s:\n got %s\nwant %s", request, body, want)
	}
}

func topologyHolds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for key, part := range want {
			ok = ok && topologyHolds(fields[key], part)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, topologyHolds)
	default:
		return got == want
	}
}

func TestTopologyAnswers(t *testing.T) {
	s := topologyStart(t)
	for request, want := range map[string]string{
		"GET /v1/deployments":            `{"deployments": [{"id": "shop", "templateName": "shop", "nodeCount": 2}], "total": 1}`,
		"GET /nodes":                     `{"nodes": [{"name": "vm", "type": "tosca.nodes.Compute"}, {"name": "web", "hosts": ["vm"]}]}`,
		"GET /nodes?derivedFrom=Compute": `{"nodes": [{"name": "vm"}], "total": 1}`,
		"GET /nodes?derivedFrom=Wbe":     `{"code": 5}`,
		"GET /nodes/wab":                 `{"code": 5, "message": "node \"wab\" does not exist; did you mean \"web\"?"}`,
		"GET /nodes/web": `{"ancestors": ["tosca.nodes.SoftwareComponent", "tosca.nodes.Root"], "host": "vm", "instanceCount": 2,
			"scaling": {"min": 1, "default": 2, "max": 100000, "governedBy": "vm"}, "metadata": {"team": "red", "empty": null},
			"requirements": [{"name": "host", "target": "vm", "relationship": "tosca.relationships.HostedOn", "hosts": true}], "line": 26}`,
		"GET /nodes/vm/hosted":             `{"nodes": ["web"]}`,
		"GET /nodes/web/properties/port":   `{"found": true, "value": 8080, "source": {"kind": "type", "type": "Web", "line": 7}}`,
		"GET /nodes/web/properties/owner":  `{"value": "1.10", "source": {"kind": "template", "input": "owner", "line": 29}}`,
		"GET /nodes/web/properties/quota":  `{"value": "9007199254740993", "text": "9007199254740993"}`,
		"GET /nodes/web/properties/zone":   `{"text": "north", "source": {"node": "vm", "hosts": ["vm"], "file": "template.yaml", "line": 24}}`,
		"GET /nodes/web/properties/absent": `{"found": false, "value": null}`,

		"GET /nodes/web/properties/absent?as=bool":          `{"found": false, "value": false}`,
		"GET /nodes/web/properties/absent?mandatory=true":   `{"code": 9}`,
		"GET /nodes/web/properties/protocol?capability=api": `{"value": "tcp"}`,
		"GET /nodes/web/attributes":                         `{"names": ["capabilities.api.ip_address", "state", "tosca_id", "tosca_name", "url"]}`,
		"GET /nodes/web/attributes/tosca_id":                `{"instances": [{"id": "0"}, {"id": "1", "lookup": {"value": "web-1", "source": {"kind": "initial"}}}]}`,
		"GET /nodes/web/attributes/url?instance=1": `{"instances": [{"lookup": {"found": false, "source": {"function": "concat",
			"reason": "attribute \"private_address\" of node \"vm\" has not been reported for instance 1"}}}]}`,
		"GET /nodes/web/attributes/url?instance=2": `{"code": 5}`,
		"GET /nodes/web/instances?includeRelationships=true": `{"instances": [{"id": "0", "state": "initial"},
			{"host": "1", "relationships": [{"target": "vm", "instances": [{"first": "1", "last": "1"}]}]}]}`,
		"GET /types/Web": `{"kind": "node", "attributes": [{"name": "state", "inherited": true}, {}, {}, {"name": "url", "inherited": false}]}`,
		`POST :query {"questions": [{"node": "web", "property": {"name": "zone"}}, {"node": "nope", "exists": true}, {"node": "nope"},
			{"node": "web", "derivedFrom": "Root"}, {"node": "vm", "hostedOn": "web"}, {"node": "vm", "hosted": true}, {"node": "vm"},
			{"node": "vm", "instances": true}, {"node": "vm", "attribute": {"name": "state", "instance": "1"}}]}`: `{"answers": [
			{"lookup": {"value": "north"}}, {"holds": false}, {"error": {"code": 5, "reason": "NOT_FOUND"}}, {"holds": true}, {"holds": false},
			{"nodes": ["web"]}, {"node": {"name": "vm"}}, {"instances": [{}, {}]}, {"attributes": [{"lookup": {"text": "initial"}}]}]}`,
	} {
		topologyWant(t, s, request, want)
	}
}

func TestTopologyCheckReportsEverythingAndStoresNothing(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	broken := strings.NewReplacer("default_instances: 2", "default_instances: -2", "9007199254740993", "plenty").Replace(topologyShop)
	resp, err := s.Topology.CheckDeployment(t.Context(), &berthv1.CheckDeploymentRequest{Template: broken})
	require.NoError(t, err)
	var lines []int32
	for _, p := range resp.GetProblems() {
		lines = append(lines, p.GetLine())
	}
	assert.False(t, resp.GetValid())
	assert.Equal(t, []int32{16, 25, 29}, lines)
	assert.NotEmpty(t, resp.GetWarnings())
	_, err = s.Topology.PutDeployment(t.Context(), &berthv1.PutDeploymentRequest{Id: "shop", Template: broken})
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_TEMPLATE", "template.yaml:25:", "cannot be negative")
	topologyWant(t, s, "GET /v1/deployments", `{"deployments": [], "revision": "0"}`)
}

func TestTopologyLifeCycleSurvivesARestart(t *testing.T) {
	store := memory.New()
	s := berthtest.Start(t, server.Config{Store: store})
	topologyPut(t, s, "shop", topologyShop)
	for _, step := range [][2]string{
		{`POST /nodes/vm:scale {"delta": 3, "dryRun": true}`, `{"added": [{"first": "2", "last": "4"}], "count": 5, "revision": "1"}`},
		{`POST /nodes/vm:scale {"count": 2}`, `{"added": [], "count": 2, "revision": "1"}`},
		{`POST /nodes/vm:scale {"delta": 1, "count": 2}`, `{"code": 3}`},
		{`POST /nodes/web:scale {"delta": 1}`, `{"code": 9}`},
		{`POST /nodes/vm:scale {"delta": 10000, "requestId": "a"}`, `{"nodes": ["vm", "web"], "count": 10002, "revision": "2"}`},
		{`POST /nodes/vm:scale {"delta": 10000, "requestId": "a"}`, `{"count": 10002, "revision": "2"}`},
		{`POST /nodes/vm:scale {"delta": 1, "ifRevision": "1"}`, `{"code": 10}`},
		{`POST :query {"questions": [{"node": "vm", "instances": true}]}`, `{"answers": [{"error": {"code": 8}}]}`},
		{`PATCH /nodes/vm/instances/1 {"attributes": {"state": "started", "private_address": "10.0.0.1"}}`, `{"instance": {"state": "started", "revision": "3"}}`},
		{`PATCH /nodes/vm/instances/1 {"attributes": {"state": "started"}}`, `{"revision": "3"}`},
		{`PATCH /nodes/vm/instances/1 {"attributes": {"state": "error"}, "ifRevision": "0"}`, `{"code": 10}`},
		{`PATCH /nodes/web/instances/1 {"attributes": {"port": "high"}}`, `{"code": 3}`},
		{`PATCH /nodes/web/instances/1 {"attributeTexts": {"big": "9007199254740993", "note": "a: b # c", "list": "[1, x]"}}`, `{"revision": "4"}`},
		{`PATCH /nodes/web/instances/9000 {"attributes": {"doomed": 1}}`, `{"revision": "5"}`},
		{`POST /nodes/vm:scale {"count": 2}`, `{"removed": [{"first": "2", "last": "10001"}]}`},
		{`POST /nodes/vm:scale {"remove": ["0"]}`, `{"count": 1}`},
		{`PATCH /nodes/web/instances/0 {"attributes": {"state": "started"}}`, `{"code": 5}`},
	} {
		topologyWant(t, s, step[0], step[1])
	}
	topologyPut(t, s, "shop", strings.Replace(topologyShop, "north", "south", 1))
	require.NoError(t, s.Close())

	s = berthtest.Start(t, server.Config{Store: store})
	for _, step := range [][2]string{
		{"GET /nodes/web/properties/zone", `{"value": "south"}`},
		{"GET ?includeOutputs=true", `{"outputs": [{"name": "url", "lookup": {"value": "http://10.0.0.1"}}]}`},
		{"GET /nodes/web/attributes", `{"names": ["big", "capabilities.api.ip_address", "list", "note", "state", "tosca_id", "tosca_name", "url"]}`},
		{"GET /nodes/web/attributes/big", `{"instances": [{"id": "1", "lookup": {"text": "9007199254740993"}}]}`},
		{"GET /nodes/web/attributes/note", `{"instances": [{"lookup": {"value": "a: b # c"}}]}`},
		{"GET /nodes/web/attributes/list?path=0", `{"instances": [{"lookup": {"value": 1}}]}`},
		{`POST /nodes/vm:scale {"delta": 1}`, `{"added": [{"first": "10002"}]}`},
		{"DELETE /nodes/vm", `{"code": 9}`},
		{"DELETE /nodes/web?requestId=b", `{"nodes": ["web"]}`},
		{"DELETE /nodes/web?requestId=b", `{"nodes": ["web"]}`},
		{"GET /nodes/vm/instances", `{"instances": [{"id": "1", "state": "started"}, {"id": "10002"}]}`},
		{"GET ?includeSources=true", `{"deployment": {"nodeCount": 1, "removedNodes": ["web"], "inputTexts": {"owner": "1.10"}}}`},
	} {
		topologyWant(t, s, step[0], step[1])
	}
	topologyWant(t, berthtest.Start(t, server.Config{Store: store}), "GET /nodes", `{"nodes": [{"name": "vm"}]}`)
	topologyWant(t, s, "DELETE "+topologyPath, `{"code": null}`)
	topologyWant(t, s, "GET /nodes", `{"code": 5}`)
	topologyPut(t, s, "shop", topologyShop)
	topologyWant(t, s, "GET /nodes/vm/instances", `{"instances": [{"id": "0"}, {"id": "1", "state": "initial"}]}`)
}

func TestTopologyLargeDeploymentFitsADefaultEtcd(t *testing.T) {
	cluster := etcdtest.Start(t)
	replica := func() *berthtest.Server {
		store, err := etcd.Open(t.Context(), etcd.Config{Endpoints: cluster.Endpoints()})
		require.NoError(t, err)
		t.Cleanup(func() { _ = store.Close() })
		return berthtest.Start(t, server.Config{Store: store})
	}
	writer, reader := replica(), replica()
	require.Equal(t, int32(20_000), topologyPut(t, writer, "shop", topologyStacks(4000)).GetDeployment().GetNodeCount())
	topologyWant(t, writer, `POST /nodes/compute_3999:scale {"delta": 5000}`, `{"added": [{"first": "1", "last": "5000"}]}`)
	topologyWant(t, reader, "GET /nodes/plugin_3999/attributes/zone?instance=5000", `{"instances": [{"lookup": {"value": "zone-3999"}}]}`)
}

func TestTopologyEventsHoldNoValues(t *testing.T) {
	s := topologyStart(t)
	topologyPut(t, s, "shop", topologyShop)
	s.REST(t, http.MethodPost, topologyPath+"/nodes/vm:scale", `{"delta": 2}`)
	s.REST(t, http.MethodPatch, topologyPath+"/nodes/web/instances/3", `{"attributes": {"state": "started", "token": "hunter2"}}`)
	s.REST(t, http.MethodPatch, topologyPath+"/nodes/web/instances/3", `{"attributes": {"state": "hunter2"}}`)
	s.REST(t, http.MethodDelete, topologyPath+"/nodes/vm?cascade=true", "")
	topologyWant(t, s, "GET /v1/events", `{"events": [{"type": "deployment.created"},
		{"type": "deployment.scaled", "details": {"node": "vm", "added": "2-3", "count": "4"}},
		{"type": "deployment.instance_updated", "details": {"instance": "3", "attributes": "state, token", "state": "started"}},
		{"type": "deployment.instance_updated"}, {"type": "deployment.node_deleted", "details": {"nodes": "2"}}]}`)
	_, body := s.REST(t, http.MethodGet, "/v1/events", "")
	assert.NotContains(t, body, "hunter2", "an event holds a value")
}

func TestTopologyScalesAtOnceNeverShareAnID(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	topologyPut(t, s, "shop", strings.Replace(topologyShop, "100000", "22", 1))
	added := make([]string, 30)
	var callers sync.WaitGroup
	for i := range added {
		callers.Go(func() {
			resp, err := s.Topology.ScaleNode(t.Context(), &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Delta: proto.Int32(1)})
			if err != nil {
				berthtest.WantError(t, err, codes.FailedPrecondition, "COUNT_OUT_OF_BOUNDS", "maximum of 22")
				return
			}
			added[i] = resp.GetAdded()[0].GetFirst()
		})
	}
	callers.Wait()
	added = slices.DeleteFunc(added, func(id string) bool { return id == "" })
	slices.Sort(added)
	require.Len(t, added, 20)
	assert.Len(t, slices.Compact(added), 20)
	topologyWant(t, s, "GET /nodes/web", `{"instanceCount": 22}`)
}

func TestTopologyPagesJoinUp(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	topologyPut(t, s, "shop", topologyStacks(3))
	s.REST(t, http.MethodPost, topologyPath+"/nodes/compute_0:scale", `{"count": 12}`)
	s.REST(t, http.MethodPost, topologyPath+"/nodes/compute_0:scale", `{"remove": ["2", "3", "9"]}`)
	type page struct {
		Nodes, Instances []json.RawMessage
		NextPageToken    string
	}
	read := func(path string) (p page) {
		status, body := s.REST(t, http.MethodGet, topologyPath+path, "")
		require.Equal(t, http.StatusOK, status, "GET %s", path)
		require.NoError(t, json.Unmarshal([]byte(body), &p), "GET %s", path)
		return p
	}
	for path, count := range map[string]int{"/nodes": 15, "/nodes/compute_0/hosted": 4, "/nodes/app_0/instances": 9, "/nodes/app_0/attributes/tosca_id": 9} {
		var joined []json.RawMessage
		for p := read(path + "?pageSize=2"); ; p = read(path + "?pageSize=2&pageToken=" + p.NextPageToken) {
			if joined = slices.Concat(joined, p.Nodes, p.Instances); p.NextPageToken == "" {
				break
			}
		}
		whole := read(path)
		assert.Equal(t, slices.Concat(whole.Nodes, whole.Instances), joined, path)
		assert.Len(t, joined, count, path)
	}
}

func TestTopologySubstitutionReadsTheOtherDeployment(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	const client = `tosca_definitions_version: tosca_simple_yaml_1_3
imports: [shop.yaml]
topology_template:
  node_templates:
    backend:
      directives: [substitutable]
      type: shop
      attributes: {state: started, url: "http://static"}
    caller:
      type: tosca.nodes.Root
      properties: {target: {get_attribute: [backend, url]}}
`
	file := func(name, text string) *berthv1.File {
		return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: text}}
	}
	request := &berthv1.PutDeploymentRequest{
		Id: "client", Entry: "app/main.yaml", ImportPaths: []string{"lib"},
		Files: []*berthv1.File{file("app/main.yaml", client), file("lib/shop.yaml", topologyShop)},
	}
	_, err := s.Topology.PutDeployment(t.Context(), request)
	require.NoError(t, err)
	const nodes = "GET /v1/deployments/client/nodes/"
	topologyWant(t, s, nodes+"backend", `{"type": "Web", "substitutable": true}`)
	topologyWant(t, s, nodes+"backend/instances", `{"instances": [{"id": "0", "state": "started"}]}`)
	topologyWant(t, s, `POST /v1/deployments/client/nodes/backend:scale {"delta": 1}`, `{"code": 9}`)

	topologyPut(t, s, "shop", topologyShop)
	topologyWant(t, s, nodes+"caller/properties/target", `{"value": "http://static"}`)
	s.REST(t, http.MethodPatch, topologyPath+"/nodes/vm/instances/0", `{"attributes": {"private_address": "10.0.0.5"}}`)
	topologyWant(t, s, nodes+"caller/properties/target", `{"value": "http://10.0.0.5"}`)
	topologyWant(t, s, nodes+"backend/attributes/capabilities.api.ip_address",
		`{"instances": [{"lookup": {"value": "10.0.0.5", "source": {"kind": "substitution", "deployment": "shop"}}}]}`)

	topologyPut(t, s, "twin", topologyShop)
	topologyWant(t, s, nodes+"caller/properties/target", `{"value": "http://static"}`)
	s.REST(t, http.MethodDelete, "/v1/deployments/twin", "")
	topologyWant(t, s, nodes+"caller/properties/target", `{"value": "http://10.0.0.5"}`)

	stored, err := s.Topology.GetDeployment(t.Context(), &berthv1.GetDeploymentRequest{Id: "client", IncludeSources: true})
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(request.GetFiles(), stored.GetDeployment().GetFiles(), protocmp.Transform()), "the sources came back changed")
}

func TestTopologyLaterInputsWin(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	template, _ := json.Marshal(topologyShop)
	inputs := ""
	for _, step := range [][2]string{
		{`"inputsFile": {"text": "\ufeffowner: 2.50\r\n"}`, "2.50"},
		{`"inputs": {"owner": "struct"}`, "struct"},
		{`"inputTexts": {"owner": "007"}`, "007"},
	} {
		inputs += ", " + step[0]
		topologyWant(t, s, fmt.Sprintf(`PUT %s {"template": %s%s}`, topologyPath, template, inputs), `{"deployment": {"id": "shop"}}`)
		topologyWant(t, s, "GET /nodes/web/properties/owner", fmt.Sprintf(`{"value": %q}`, step[1]))
	}
}

func TestTopologyEmptyInputsFileIsWarnedOf(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	for _, name := range []string{"in.yaml", "in.json"} {
		topologyWant(t, s, fmt.Sprintf(`POST /v1/deployments:check {"inputsFile": {"name": %q, "text": ""}, "template":
			"{tosca_definitions_version: tosca_2_0, node_types: {T: {}}, service_template: {node_templates: {n: {type: T}}}}"}`, name),
			fmt.Sprintf(`{"valid": true, "warnings": [{"file": %q, "message": "the file is empty, and gives no inputs"}]}`, name))
	}
}

func TestTopologyMovedInputsAreNoChange(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	template, _ := json.Marshal(topologyShop)
	for _, file := range []string{`{"name": "a.yaml", "text": "\n  owner: me"}`, `{"name": "b/c.yml", "text": "\n\n\n  owner: me"}`} {
		topologyWant(t, s, fmt.Sprintf(`PUT %s {"template": %s, "inputsFile": %s}`, topologyPath, template, file), `{"revision": "1"}`)
	}
}

// topologyStacks is a template of stacks of five nodes. Only compute_K has a zone, so asking
// plugin_K for it goes through four hosts.
func topologyStacks(count int) string {
	var out strings.Builder
	out.WriteString(`tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Host: {derived_from: tosca.nodes.Compute, properties: {zone: {type: string}}}
  Layer:
    derived_from: tosca.nodes.SoftwareComponent
    properties: {owner: {type: string}}
    capabilities: {host: tosca.capabilities.Compute}
    requirements: [{host: {capability: tosca.capabilities.Compute, node: tosca.nodes.Root}}]
topology_template:
  inputs: {owner: {type: string}}
  node_templates:
`)
	layers := []string{"compute", "runtime", "server", "app", "plugin"}
	for k := range count {
		fmt.Fprintf(&out, "    compute_%d:\n      type: Host\n      properties:\n        zone: zone-%[1]d\n", k)
		out.WriteString("      capabilities:\n        scalable:\n          properties:\n            max_instances: 100000\n")
		for i, layer := range layers[1:] {
			fmt.Fprintf(&out, "    %s_%d:\n      type: Layer\n      properties:\n        owner: {get_input: owner}\n", layer, k)
			fmt.Fprintf(&out, "      requirements:\n        - host: %s_%d\n", layers[i], k)
		}
	}
	return out.String()
}
