package server_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func TestWritesAreLoggedAndEveryCallIsCounted(t *testing.T) {
	var log berthtest.Log
	g := startGuarded(t, server.Config{Logger: log.Logger(slog.LevelInfo)})
	writer := g.withToken(t, "token-of-the-writer")
	_ = writer.rest(t, "PUT", "/v1/clusters/p/a", "")
	_ = writer.rest(t, "GET", "/v1/clusters/p/a", "")
	_, _ = berthv1.NewInventoryClient(writer.conn).GetCluster(writer.ctx, &berthv1.GetClusterRequest{Provider: "p", Name: "b"})
	_ = writer.rest(t, "GET", "/v1/backup", "")
	_ = g.withToken(t, "").rest(t, "GET", "/v1/clusters", "")

	for _, want := range []string{
		"level=INFO msg=call method=berth.v1.Inventory/PutCluster caller=writer code=OK took=",
		"level=WARN msg=refused reason=ROLE_DENIED method=berth.v1.Admin/Backup caller=writer",
	} {
		assert.Contains(t, log.String(), want)
	}
	assert.NotContains(t, log.String(), "GetCluster", "the log should have no read")
	_, metrics := berthtest.Do(t, writer.http, writer.request(t, "GET", "/metrics", nil))
	for _, want := range []string{
		`berth_calls_total{code="OK",method="berth.v1.Inventory/GetCluster"} 1`,
		`berth_calls_total{code="NOT_FOUND",method="berth.v1.Inventory/GetCluster"} 1`,
		`berth_call_duration_seconds_count{method="berth.v1.Inventory/GetCluster"} 2`,
		`berth_refused_total{reason="ROLE_DENIED"} 1`, `berth_refused_total{reason="CREDENTIALS_MISSING"} 1`,
		`berth_records{table="clusters"} 1`, "berth_writes_total 1", "berth_revision 1", "berth_open_streams 0",
		"berth_tls_certificate_expiry_timestamp_seconds 1.", "go_goroutines",
	} {
		assert.Contains(t, metrics, "\n"+want)
	}
	_, events := berthtest.Do(t, writer.http, writer.request(t, "GET", "/v1/events", nil))
	assert.Contains(t, events, `"writer"`, "the event should name its caller")
}

func TestValuesStayOutOfLogsEventsMetricsAndTraces(t *testing.T) {
	var log berthtest.Log
	spans := tracetest.NewInMemoryExporter()
	s := berthtest.Start(t, server.Config{
		Logger: log.Logger(slog.LevelDebug), TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)),
	})
	const secret = "hunter2"
	storeOneOfEach(t, s, secret)
	for _, refused := range [][3]string{
		{"PUT", "/v1/clusters/x/x", `{"state": "hunter2"}`},
		{"PUT", "/v1/clusters/x/x", `{"varsText": "a: *hunter2"}`},
		{"PUT", "/v1/deployments/x", `{"template": "tosca_definitions_version: hunter2"}`},
		{"GET", "/v1/deployments/x/nodes/x/properties/x?as=integer", ""},
		{"POST", "/v1/configs:render", `{"files": [{"name": "a.json", "base": {"text": "{\"a\": hunter2}"}}]}`},
	} {
		code, body := s.REST(t, refused[0], refused[1], refused[2])
		assert.Equal(t, 400, code, "%q: %s", refused, body)
	}
	for what, text := range map[string]string{
		"log": log.String(), "traces": fmt.Sprintf("%+v", spans.GetSpans()),
		"metrics": mustREST(t, s, "GET", "/metrics", ""), "events": mustREST(t, s, "GET", "/v1/events", ""),
	} {
		assert.NotContains(t, text, secret, "in the %s", what)
		assert.Contains(t, text, "Deployment", "in the %s", what)
	}
}

// storeOneOfEach stores and commits a resource of each kind, named "x", with value in it.
func storeOneOfEach(t *testing.T, s *berthtest.Server, value string) {
	t.Helper()
	const template = `{tosca_definitions_version: tosca_simple_yaml_1_3,
		node_types: {x: {derived_from: tosca.nodes.Compute, properties: {x: {type: string}}}},
		topology_template: {node_templates: {x: {type: x, properties: {x: VALUE}}}}}`
	for _, call := range [][3]string{
		{"PUT", "/v1/clusters/x/x", `{"vars": {"password": "VALUE"}}`},
		{"PUT", "/v1/clusters/x/other", ""},
		{"PUT", "/v1/intents/x", `{"intent": {"allOf": [{"provider-name": "x", "cluster-name": "x"}, {"provider-name": "x", "cluster-name": "other"}]}}`},
		{"POST", "/v1/intents/x:commit", ""},
		{"PUT", "/v1/deployments/x", fmt.Sprintf(`{"template": %q}`, strings.ReplaceAll(template, "\t", " "))},
		{"PATCH", "/v1/deployments/x/nodes/x/instances/0", `{"attributes": {"x": "VALUE"}}`},
		{"PUT", "/v1/configsets/x", `{"files": [{"name": "a.json", "base": {"text": "{\"password\": \"VALUE\"}"}}]}`},
		{"POST", "/v1/configsets/x:sync", ""},
		{"PUT", "/v1/overrides/x", `{"documents": {"a.json": {"text": "{\"password\": \"VALUE-2\"}"}}}`},
		{"PUT", "/v1/configsets/x", `{"files": [{"name": "a.json", "base": {"text": "{}"}}], "overrides": ["x"]}`},
		{"POST", "/v1/configsets/x:sync", ""},
		{"PUT", "/v1/apps/x", `{"deployment": "x", "components": [{"node": "x", "intent": "x", "configSets": ["x"]}]}`},
	} {
		mustREST(t, s, call[0], call[1], strings.ReplaceAll(call[2], "VALUE", value))
	}
	plan, err := s.Planner.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "x"})
	require.NoError(t, err)
	_, err = s.Planner.CommitApp(t.Context(), &berthv1.CommitAppRequest{Name: "x", PlanId: plan.GetPlanId()})
	require.NoError(t, err)
}
