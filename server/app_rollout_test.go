package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/upload"
)

// appEditor stores and prints one app, on a server that has the intent "any".
type appEditor struct{ *shop }

func newAppEditor(t *testing.T) appEditor {
	t.Helper()
	e := appEditor{&shop{Server: berthtest.Start(t, server.Config{}), t: t}}
	e.apply(answered(e.read("kind: Intent\nname: any\nallOf: [{selector: '*'}]\n"))(t)...)
	return e
}

func (e appEditor) read(text string) ([]*berthv1.Resource, error) {
	path := filepath.Join(e.t.TempDir(), "app.yaml")
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o600))
	resources, _, err := upload.Resources(path)
	return resources, err
}

func (e appEditor) store(text string) error {
	resources, err := e.read("kind: App\nname: shop\n" + text)
	if err == nil {
		_, err = e.Admin.Apply(e.t.Context(), &berthv1.ApplyRequest{Resources: resources})
	}
	return err
}

func (e appEditor) printed() string {
	app := answered(e.Planner.GetApp(e.t.Context(), &berthv1.GetAppRequest{Name: "shop"}))(e.t).GetApp()
	var out strings.Builder
	require.NoError(e.t, upload.Print(&out, &berthv1.Resource{Kind: &berthv1.Resource_App{App: app}}))
	return strings.TrimPrefix(out.String(), "kind: App\nname: shop\n")
}

const appWithRollout = `components:
  - {name: web, intent: any, dependsOn: [db], failover: {after: 0s}}
  - {name: db, intent: any, exclusive: true, failover: {after: 90m}}
rollout:
  stages:
    - {name: canary, selector: ring=canary, soak: 600s}
    - {name: europe, selector: region=eu, maxParallel: 25%, approve: true}
    - {name: rest, maxParallel: 50}
  timeout: 1h
  maxFailures: 2
  onFailure: Rollback
`

const appWithoutRollout = "components: [{name: db, intent: any}, {name: web, intent: any}]\n"

func TestAppRolloutFieldsArePrintedAsTheyApply(t *testing.T) {
	e := newAppEditor(t)
	require.NoError(t, e.store(appWithRollout))
	printed := e.printed()
	for _, line := range []string{
		"dependsOn:", "after: 0s", "after: 1h30m", "exclusive: true", "selector: ring=canary", "soak: 10m", "maxParallel: 25%",
		"approve: true", "maxParallel: 50", "timeout: 1h", "maxFailures: 2", "onFailure: rollback",
	} {
		assert.Contains(t, strings.ReplaceAll(printed, `"`, ""), line+"\n")
	}
	other := newAppEditor(t)
	require.NoError(t, other.store(printed))
	assert.Equal(t, printed, other.printed())

	require.NoError(t, other.store(appWithoutRollout+"rollout: {maxFailures: 0}\n"))
	assert.Contains(t, other.printed(), "rollout:\n  onFailure: pause\n", "a policy of defaults must not read back as none")
}

func TestAppRolloutFieldsStayWhenAbsentAndGoWhenEmpty(t *testing.T) {
	e, plain := newAppEditor(t), newAppEditor(t)
	require.NoError(t, e.store(appWithRollout))
	before := e.printed()
	require.NoError(t, e.store("components: [{name: web, intent: any}, {name: db, intent: any}]\n"))
	answered(e.Planner.PutApp(t.Context(), &berthv1.PutAppRequest{
		Name: "shop", Components: []*berthv1.Component{{Name: "web", Intent: "any"}, {Name: "db", Intent: "any"}},
	}))(t)
	assert.Equal(t, before, e.printed())

	require.ErrorContains(t, e.store("components: [{name: web, intent: any}, {name: db, intent: any, dependsOn: [web]}]\n"), "a cycle")
	assert.Equal(t, before, e.printed())

	require.NoError(t, e.store(`rollout: {}
components: [{name: db, intent: any, exclusive: false, failover: {}}, {name: web, intent: any, dependsOn: [], failover: {}}]`))
	require.NoError(t, plain.store(appWithoutRollout))
	assert.Equal(t, plain.printed(), e.printed())

	require.NoError(t, e.store(appWithRollout))
	require.NoError(t, e.store("components: [{name: web, intent: any}]\n"))
	assert.NotContains(t, e.printed(), "dependsOn", "a removed component is no longer waited for")
}

func TestAppRolloutFaultsInAFile(t *testing.T) {
	e := newAppEditor(t)
	for _, c := range []struct{ old, written, want string }{
		{"soak: 600s", "soak: 600", `app.yaml:8:51: soak must be a duration such as 90s, 10m or 1h30m, not "600"`},
		{"soak: 600s", "soak: -1m", "app.yaml:8:51: soak must not be negative"},
		{"soak: 600s", "saok: 1m", `app.yaml:8:45: a stage has no field "saok"; did you mean "soak"?`},
		{"ring=canary", "'ring in ('", "app.yaml:8:32: selector is not valid"},
		{"25%", "125%", "app.yaml:9:56: maxParallel must be a whole number such as 3, or a percentage"},
		{"25%", "0", "maxParallel must be more than 0"},
		{"timeout: 1h", "timeout: 0s", "app.yaml:11:12: timeout must be more than 0"},
		{"Rollback", "rolback", `app.yaml:13:14: onFailure must be one of pause, rollback, not "rolback"; did you mean "rollback"?`},
		{"{after: 0s}", "5m", "app.yaml:4:57: failover must be a map"},
		{"after: 0s", "afer: 5m", `failover has no field "afer"; did you mean "after"?`},
		{"[db]", "[dbs]", `app.yaml:1: app "shop" has no component "dbs", on which "web" depends; did you mean "db"?`},
		{"[db]", "[web]", `has the component "web" depend on itself`},
		{"[db]", "[db, db]", `lists "db" twice`},
		{"exclusive: true", "dependsOn: [web]", `has a cycle in dependsOn: "db" waits for "web", which waits for "db"`},
		{"name: rest", "name: canary", `has two stages named "canary"`},
		{"selector: region=eu, ", "", `has the stage "rest" after "europe"`},
	} {
		assert.ErrorContains(t, e.store(strings.Replace(appWithRollout, c.old, c.written, 1)), c.want)
	}
}

func TestAppRolloutFaultsInARequest(t *testing.T) {
	e := newAppEditor(t)
	var req berthv1.PutAppRequest
	require.NoError(t, protojson.Unmarshal([]byte(`{"name": "shop",
		"components": [{"name": "web", "intent": "any", "dependsOn": [7], "failover": {"after": "-5m"}}],
		"rollout": {"timeout": "soon", "maxFailures": 1.5, "onFailure": "stop", "stages": [{"name": "a", "selector": "(", "maxParallel": true}]}}`), &req))
	_, err := e.Planner.PutApp(t.Context(), &req)
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
	for _, want := range []string{
		"rollout.timeout must be a duration", `rollout.maxFailures must be a whole number such as 3, or a percentage up to 100%, not "1.5"`,
		"rollout.onFailure must be", "rollout.stages[0].selector is not valid", "rollout.stages[0].maxParallel must be",
		`dependsOn of "web" must list the names`, `failover.after of "web" must not be negative`,
	} {
		assert.ErrorContains(t, err, want)
	}
}
