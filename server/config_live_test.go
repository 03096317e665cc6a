package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func configFile(name, text string) *berthv1.File {
	return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: text}}
}

func (f configFixture) compare(files ...*berthv1.File) *berthv1.CompareConfigSetResponse {
	f.t.Helper()
	return configMust(f.Configs.CompareConfigSet(f.t.Context(), &berthv1.CompareConfigSetRequest{Name: "web", Files: files}))(f.t)
}

func configMapText(name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: %s\n", name, data)
}

func TestConfigIsComparedWithLiveFiles(t *testing.T) {
	f := newConfigFixture(t, server.Config{})
	same := f.compare(configFile("/tmp/live.yaml", "{password: hunter2, port: 80} # reordered"))
	assert.False(t, same.GetNeedsReload())
	assert.Equal(t, f.status().GetHash(), same.GetHash())

	stale := f.compare(configFile("app.yaml", configMapText("other", "{}")+configMapText("web", `{app.yaml: "{port: '80', password: old}"}`)))
	assert.True(t, stale.GetNeedsReload())
	f.wantChanges(stale.GetChanges(), `app.yaml changed /port "80" 80`, "app.yaml changed /password <sensitive> <sensitive>")
	f.wantChanges(f.compare().GetChanges(), "app.yaml added")

	broken := f.compare(configFile("app.yaml", "apiVersion: ["))
	f.wantChanges(broken.GetChanges(), "app.yaml changed")
	assert.Len(t, broken.GetWarnings(), 1)

	for text, want := range map[string]string{"": "is empty", "{apiVersion: v1, kind: configmap, data: {app.yaml: x}}": "not by its keys"} {
		assert.Contains(t, fmt.Sprint(f.compare(configText(text)).GetWarnings()), want)
	}
	for want, files := range map[string][]*berthv1.File{
		"given twice":      {configFile("a/app.yaml", "{}"), configFile("b/app.yaml", "{}")},
		"needs a name":     {configText("{}"), configText("{}")},
		"has 2 ConfigMaps": {configText(configMapText("a", "{}") + configMapText("b", "{}"))},
	} {
		_, err := f.Configs.CompareConfigSet(t.Context(), &berthv1.CompareConfigSetRequest{Name: "web", Files: files})
		berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_REQUEST", want)
	}
	code, body := f.REST(t, http.MethodPost, "/v1/configsets/web:compare", `{"files": [{"name": "app.yaml", "text": "port: 80"}]}`)
	assert.Equal(t, http.StatusOK, code)
	assert.Regexp(t, `"needsReload": ?true`, body)
	assert.NotContains(t, body, "hunter2")
}

func TestConfigFileThatIsAConfigMapIsComparedAsItIs(t *testing.T) {
	f := newConfigFixture(t, server.Config{})
	f.putSet(&berthv1.ConfigFile{Name: "app.yaml", Base: configText(configMapText("x", "{a: b}"))})
	f.wantChanges(f.compare(configFile("app.yaml", configMapText("x", "{a: c}"))).GetChanges(), `app.yaml changed /data/a "c" "b"`)
}

func TestConfigSyncPublishesOnlyTheHashItIsGiven(t *testing.T) {
	f := newConfigFixture(t, server.Config{})
	seen := f.status().GetHash()
	f.override("port: 81")
	_, err := f.Configs.SyncConfigSet(t.Context(), &berthv1.SyncConfigSetRequest{Name: "web", IfHash: seen})
	berthtest.WantError(t, err, codes.Aborted, "HASH_MISMATCH", f.status().GetHash())
	assert.True(t, f.status().GetNeedsInit())

	seen = f.status().GetHash()
	synced := configMust(f.Configs.SyncConfigSet(t.Context(), &berthv1.SyncConfigSetRequest{Name: "web", IfHash: seen}))(t)
	assert.Equal(t, seen, synced.GetHash())
}

func TestConfigForcePublishesLayoutOnce(t *testing.T) {
	f := newConfigFixture(t, server.Config{})
	f.sync()
	const reordered = "password: hunter2\nport: 80 # http\n"
	f.putSet(&berthv1.ConfigFile{Name: "app.yaml", Base: configText(reordered)})
	require.False(t, f.sync().GetPublished())
	for _, publishes := range []bool{true, false} {
		forced := configMust(f.Configs.SyncConfigSet(t.Context(), &berthv1.SyncConfigSetRequest{Name: "web", Force: true}))(t)
		assert.Equal(t, publishes, forced.GetPublished())
		assert.EqualValues(t, 2, forced.GetVersion())
	}
	f.wantPublished(reordered)
}

func TestConfigForOneClusterOfAnApp(t *testing.T) {
	f, ctx := newConfigFixture(t, server.Config{}), t.Context()
	configMust(f.Inventory.PutCluster(ctx, &berthv1.PutClusterRequest{Provider: "aws", Name: "paris", VarsText: `{"db": {"host": "pg"}}`}))(t)
	configMust(f.Configs.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "prod", Selector: "vault", Documents: configDocuments("app.json", `{"token": "t"}`)}))(t)
	f.putSet(&berthv1.ConfigFile{
		Name: "app.json", Interpolate: true, Sensitive: []string{"/token"},
		Base: configText(`{"v": ["${app.name}@${cluster.provider}", "${instance.count}", "${cluster.vars.db.host}", "${cluster.vars.zone:-a}"]}`),
	})
	request := &berthv1.RenderConfigRequest{Name: "web", Cluster: "aws/paris", App: "shop", InstanceCount: new(int32(0))}
	got := configMust(f.Configs.RenderConfig(ctx, request))(t)
	assert.Equal(t, `{"v":["shop@aws",0,"pg","a"]}`, got.GetFiles()[0].GetText())
	assert.Empty(t, got.GetWarnings(), "the sensitive path matches on other clusters")

	compared := configMust(f.Configs.CompareConfigSet(ctx, &berthv1.CompareConfigSetRequest{
		Name: "web", Cluster: "aws/paris", App: "shop", InstanceCount: new(int32(2)), Files: []*berthv1.File{configText(got.GetFiles()[0].GetText())},
	}))(t)
	f.wantChanges(compared.GetChanges(), "app.json changed /v/1 0 2")

	request.InstanceCount = new(int32(-1))
	_, err := f.Configs.RenderConfig(ctx, request)
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_REQUEST", "negative")
}

func TestConfigWarnsOfAMisspeltSelector(t *testing.T) {
	f, ctx := newConfigFixture(t, server.Config{}), t.Context()
	configMust(f.Inventory.PutCluster(ctx, &berthv1.PutClusterRequest{
		Provider: "aws", Name: "paris", Labels: map[string]string{"region": "europe", "zone": "west-1a"},
	}))(t)
	for selector, want := range map[string]string{
		"regoin=europe":   `no cluster has the label "regoin"; did you mean "region"?`,
		"region=Europe":   `no cluster has region=Europe; did you mean "europe"?`,
		"region!=eurpe":   `no cluster has region=eurpe; did you mean "europe"?`,
		"region=europe":   "",
		"region=asia,gpu": "",
		"zone=west-2b":    "",
	} {
		put := configMust(f.Configs.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "prod", Selector: selector}))(t)
		rendered := configMust(f.Configs.RenderConfig(ctx, &berthv1.RenderConfigRequest{Name: "web", Cluster: "aws/paris"}))(t)
		for _, warnings := range [][]*berthv1.Problem{put.GetWarnings(), rendered.GetWarnings()} {
			if want == "" {
				assert.Empty(t, warnings, selector)
			} else if assert.Len(t, warnings, 1, selector) {
				assert.Equal(t, fmt.Sprintf(`override set "prod" has the selector %q, but %s`, selector, want), warnings[0].GetMessage())
			}
		}
	}
}
