package server_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/memory"
)

const topologyTiers = `tosca_definitions_version: tosca_simple_yaml_1_3
repositories: {mirror: {url: "https://example.org/files"}}
policy_types:
  Grow: {properties: {step: {type: integer, default: 1}, port: {type: integer}}, triggers: {idle: {event: low_load}}}
node_types:
  App:
    derived_from: SoftwareComponent
    properties: {port: {type: integer, default: 80}}
    capabilities: {api: Endpoint}
    requirements: [peer: {capability: Endpoint, relationship: ConnectsTo, occurrences: [0, 1]}]
    artifacts:
      - setup: scripts/setup.sh
        type: tosca.artifacts.File
    interfaces:
      Standard:
        create:
          implementation: {primary: scripts/setup.sh, timeout: 30}
          inputs: {AT: {get_attribute: [HOST, private_address]}, KEY: {get_secret: [vault/key, field]}}
topology_template:
  node_templates:
    vm: {type: Compute, capabilities: {scalable: {properties: {default_instances: 2, max_instances: 20000}}}}
    db: {type: App, requirements: [host: vm]}
    web:
      type: App
      artifacts:
        image: {type: Deployment.Image, file: web.img, repository: mirror, checksum: abc, checksum_algorithm: SHA-256}
      requirements:
        - host: vm
        - peer:
            node: db
            capability: api
            relationship:
              properties: {credential: {user: web, token: x}}
              interfaces: {Configure: {add_target: {implementation: join.py, inputs: {TO: {get_attribute: [TARGET, tosca_id]}}}}}
  groups:
    apps: {type: tosca.groups.Root, members: [web, db]}
  policies:
    - grow:
        type: Grow
        targets: [apps]
        properties: {port: {get_property: [web, port]}}
        triggers: {busy: {event: high_load, condition: [load: [greater_than: 8]], action: [inline: restart], period: 60}}
  workflows:
    restart:
      inputs: {why: {type: string, default: routine}}
      steps:
        stop: {target: web, activities: [call_operation: {operation: Standard.stop, inputs: {WHY: {get_input: why}}}], on_success: [mark]}
        mark: {target: apps, activities: [set_state: started]}
`

func tiersRequest(template, script string) *berthv1.PutDeploymentRequest {
	return &berthv1.PutDeploymentRequest{
		Id: "shop", Template: template, Files: []*berthv1.File{{Name: "scripts/setup.sh", Content: &berthv1.File_Text{Text: script}}},
	}
}

func tiersStart(t *testing.T, config server.Config) *berthtest.Server {
	t.Helper()
	s := berthtest.Start(t, config)
	resp, err := s.Topology.PutDeployment(t.Context(), tiersRequest(topologyTiers, "true"))
	require.NoError(t, err)
	require.Empty(t, resp.GetWarnings())
	return s
}

func TestTopologyAnswersAnOrchestrator(t *testing.T) {
	s := tiersStart(t, server.Config{})
	for _, step := range [][2]string{
		{`GET /order`, `{"waves": [{"nodes": ["vm"]}, {"nodes": ["db"]}, {"nodes": ["web"]}]}`},
		{`PATCH /nodes/vm/instances/1 {"attributes": {"private_address": "10.0.0.2", "capabilities.endpont.x": 1}}`,
			`{"warnings": [{"message": "attribute \"capabilities.endpont.x\" is stored, but node \"vm\" has no capability \"endpont\"; did you mean \"endpoint\"?"}]}`},
		{`GET /nodes/web/operations?instance=1`, `{"instance": "1", "operations": [
			{"interface": "Standard", "name": "create", "implementation": "scripts/setup.sh", "timeoutSeconds": 30,
			 "artifact": {"path": "scripts/setup.sh", "type": "tosca.artifacts.Implementation.Bash"}, "source": {"type": "App", "line": 16},
			 "inputs": {"AT": {"text": "10.0.0.2", "source": {"reads": [{"kind": "instance", "node": "vm", "instance": "1"}]}},
			            "KEY": {"found": false, "source": {"function": "get_secret", "arguments": ["vault/key", "field"]}}}},
			{"name": "add_target", "requirement": "peer", "target": "db", "targetInstances": [{"first": "0", "last": "1"}],
			 "artifact": {"path": ""}, "inputs": {"TO": {"text": "db-0"}}}]}`},
		{`GET /nodes/web/operations?requirement=peer&targetInstance=1`, `{"operations": [{"inputs": {"TO": {"text": "db-1"}}}]}`},
		{`GET /nodes/web/operations?requirement=peer&targetInstance=2`, `{"code": 5}`},
		{`GET /nodes/web/operations?instance=2`, `{"code": 5}`},
		{`GET /nodes/web/artifacts`, `{"artifacts": [{"name": "setup", "type": "tosca.artifacts.File", "size": "4"},
			{"name": "image", "file": "web.img", "repository": "mirror", "repositoryUrl": "https://example.org/files", "checksum": "abc", "path": ""}]}`},
		{`GET /nodes/web/artifacts/setup`, `{"content": "dHJ1ZQ=="}`},
		{`GET /files/scripts/setup.sh`, `{"content": "dHJ1ZQ=="}`},
		{`GET /files/scripts/stup.sh`, `{"code": 5, "message": "file \"scripts/stup.sh\" does not exist; did you mean \"scripts/setup.sh\"?"}`},
		{`GET /groups`, `{"groups": [{"name": "apps", "members": ["web", "db"]}]}`},
		{`GET /policies`, `{"policies": [{"type": "Grow", "targets": ["apps"], "properties": {"step": {"value": 1}, "port": {"value": 80}}, "triggers": [
			{"event": "high_load", "condition": [{"load": [{"greater_than": 8}]}], "action": [{"kind": "inline", "value": "restart"}], "definition": {"period": 60}},
			{"name": "idle"}]}]}`},
		{`GET /workflows?name=restart`, `{"workflows": [{"inputs": {"why": {"text": "routine"}}, "steps": [
			{"target": "web", "onSuccess": ["mark"], "activities": [{"value": "Standard.stop", "inputs": {"WHY": {"found": false, "source": {"input": "why"}}}}]},
			{"activities": [{"kind": "set_state", "value": "started"}]}]}]}`},
		{`GET /workflows?name=restrat`, `{"code": 5}`},
		{`PATCH /nodes/web/requirements/peer/instances/1 {"attributes": {"state": "started", "session": 7}, "ifRevision": 0}`, `{"state": "started"}`},
		{`PATCH /nodes/web/requirements/peer {"instance": "1", "attributes": {"session": 8}, "ifRevision": 0}`, `{"code": 10}`},
		{`GET /nodes/web/requirements/peer`, `{"requirement": {"capability": "tosca.capabilities.Endpoint", "capabilityName": "api"},
			"properties": {"credential": {"value": {"user": "web"}}},
			"instances": [{"state": "initial", "revision": "0"}, {"state": "started", "attributes": {"session": {"value": 7}}}]}`},
		{`POST :evaluate {"node": "web", "instance": "1", "expression": {"get_attribute": ["SELF", "peer", "session"]}}`, `{"found": true, "value": 7}`},
		{`POST :evaluate {"expression": "{$sum: [{$get_property: [db, port]}, 9007199254740913]}"}`, `{"text": "9007199254740993"}`},
		{`POST :evaluate {"expression": {"get_input": "nothing"}}`, `{"code": 3}`},
		{`POST :evaluate {"node": "web"}`, `{"code": 3}`},
		{`GET /nodes/web/instances/1`, `{"instance": {"state": "initial", "host": "1"}, "attributes": {"tosca_id": {"text": "web-1"}},
			"hosts": [{"node": "vm", "instance": {"id": "1", "state": "initial"}}]}`},
		{`DELETE /nodes/web`, `{"nodes": ["web"]}`},
		{`GET /groups`, `{"groups": [{"members": ["db"]}]}`},
	} {
		topologyWant(t, s, step[0], step[1])
	}
}

func TestTopologyBatchIsWholeOrNothing(t *testing.T) {
	s := tiersStart(t, server.Config{})
	const batch = `POST /instances:batchUpdate {"updates": [
		{"node": "vm", "instance": "*", "attributes": {"state": "started"}},
		{"node": "web", "instance": "0", "requirement": "peer", "attributes": {"state": "started"}},
		{"node": "vm", "instance": "%d", "attributes": {"state": "error"}}]}`
	topologyWant(t, s, fmt.Sprintf(batch, 9), `{"code": 5, "message": "updates[2]: node \"vm\" has no instance \"9\"; it has 0-1"}`)
	topologyWant(t, s, `GET /nodes/vm/instances?state=started`, `{"total": 0, "warnings": []}`)
	topologyWant(t, s, `POST /nodes/vm:scale {"count": 5}`, `{"revision": "2"}`)
	topologyWant(t, s, fmt.Sprintf(batch, 1), `{"changed": 7, "revision": "3"}`)
	topologyWant(t, s, `GET /nodes/vm/instances?state=startd`, `{"warnings": [{"message": "no instance is in the state \"startd\"; did you mean \"started\"?"}]}`)
	var ids []string
	for page, err := range client.Pages(t.Context(), s.Topology.ListInstances, &berthv1.ListInstancesRequest{Deployment: "shop", Node: "vm", State: "started", PageSize: 1}) {
		require.NoError(t, err)
		assert.EqualValues(t, 4, page.GetTotal())
		ids = append(ids, page.GetInstances()[0].GetId())
	}
	assert.Equal(t, []string{"0", "2", "3", "4"}, ids)
	topologyWant(t, s, `POST /nodes/vm:scale {"count": 10001}`, `{"revision": "4"}`)
	topologyWant(t, s, fmt.Sprintf(batch, 1), `{"code": 8}`)
}

func TestTopologyPreviewsAnUpgradeAndRemembersIt(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := tiersStart(t, config)
	topologyWant(t, s, `PATCH /nodes/db/instances/0 {"attributes": {"state": "started"}}`, `{"revision": "2"}`)
	next := strings.NewReplacer("default_instances: 2", "default_instances: 3", "db: {type: App, requirements: [host: vm]}",
		"box: {type: Compute}\n    db: {type: App, requirements: [host: box]}").Replace(topologyTiers)
	request := tiersRequest(next, "false")
	request.DryRun = true
	preview, err := s.Topology.PutDeployment(t.Context(), request)
	require.NoError(t, err)
	var changes []string
	for _, c := range preview.GetChanges() {
		text := fmt.Sprintf("%s %s, loses %d:", c.GetAction(), c.GetNode(), len(c.GetLostInstances()))
		for _, v := range c.GetValues() {
			text += " " + v.GetPath()
		}
		changes = append(changes, text)
	}
	assert.Equal(t, []string{
		"added box, loses 0:",
		"moved db, loses 1: artifacts.setup operations.Standard.create requirements.host",
		"changed vm, loses 0: capabilities.scalable.properties.default_instances",
		"changed web, loses 0: artifacts.setup operations.Standard.create",
	}, changes)
	assert.Contains(t, fmt.Sprint(preview.GetWarnings()), "moves from")
	assert.Contains(t, fmt.Sprint(preview.GetWarnings()), "berth topology scale -d shop vm --to 3")
	assert.EqualValues(t, 1, preview.GetDeployment().GetRevision())
	topologyWant(t, s, `GET /nodes/db`, `{"host": "vm", "revision": "2"}`)

	// The changed default, and the ids of a node that left, outlast a restart.
	request.DryRun = false
	_, err = s.Topology.PutDeployment(t.Context(), request)
	require.NoError(t, err)
	topologyWant(t, s, `DELETE /nodes/box?cascade=true`, `{"nodes": ["box", "db", "web"]}`)
	require.NoError(t, s.Close())
	s = berthtest.Start(t, config)
	stored, err := s.Topology.PutDeployment(t.Context(), request)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(stored.GetWarnings()), "--to 3")
	topologyWant(t, s, `GET /nodes/db/instances`, `{"instances": [{"id": "2", "state": "initial"}]}`)
}

func TestTopologyGivesALargeFileInPieces(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	script := strings.Repeat("0123456789", 700_000)
	_, err := s.Topology.PutDeployment(t.Context(), tiersRequest(topologyTiers, script))
	require.NoError(t, err)
	request := &berthv1.GetDeploymentFileRequest{Deployment: "shop", Path: "scripts/setup.sh"}
	var content []byte
	var tokens []string
	for piece, err := range client.Pages(t.Context(), s.Topology.GetDeploymentFile, request) {
		require.NoError(t, err)
		content, tokens = append(content, piece.GetContent()...), append(tokens, piece.GetNextPageToken())
	}
	assert.True(t, bytes.Equal([]byte(script), content), "the pieces make another file")
	_, err = s.Topology.PutDeployment(t.Context(), tiersRequest(topologyTiers, "x"+script))
	require.NoError(t, err)
	request.PageToken = tokens[0]
	_, err = s.Topology.GetDeploymentFile(t.Context(), request)
	assert.Equal(t, "INVALID_PAGE_TOKEN", client.Reason(err))
}
