package main

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// generate asks as Argo CD does. Its controller takes any 2xx status for an answer, shows the field
// "message" of any other, and reads a missing list as an empty one.
func (d *delivery) generate(input string) (parameters []map[string]any, refusal string) {
	d.t.Helper()
	status, body := d.server.REST(d.t, http.MethodPost, "/api/v1/getparams.execute", `{"applicationSetName":"fleet","input":`+input+"}\n")
	var reply struct {
		Output struct {
			Parameters []map[string]any `json:"parameters"`
		} `json:"output"`
		Message string `json:"message"`
	}
	require.NoError(d.t, json.Unmarshal([]byte(body), &reply))
	assert.Equal(d.t, status/100 == 2, reply.Message == "", body)
	return reply.Output.Parameters, reply.Message
}

func TestTheGeneratorPointsArgoCDAtWhatWasExported(t *testing.T) {
	t.Parallel()
	d := newDelivery(t)
	d.release("my shop", "a.toml", "v = 1\n")
	d.release("blog", "a.toml", "v = 2\n")
	all, _ := d.generate(`{}`)
	require.Len(t, all, 2)
	assert.Equal(t, map[string]any{}, all[0]["vars"])

	d.stdin = "{provider: shops, name: leeds, labels: {region: north}, vars: {db: {port: 5432}}}"
	d.succeed(t, "cluster", "import", "-")
	one, _ := d.generate(`{"parameters":{"app":"my shop","forTheTemplate":[1,{"a":null}]}}`)
	require.Len(t, one, 1)
	assert.Contains(t, d.succeed(t, "get", "targets", "-o", "json"), `"hash": "`+one[0]["hash"].(string)+`"`)
	delete(one[0], "hash")
	assert.Equal(t, map[string]any{
		"app": "my shop", "component": "web", "provider": "shops", "cluster": "leeds", "instanceCount": 2.0, "path": "shops/leeds/my%20shop/web",
		"labels": map[string]any{"region": "north"}, "vars": map[string]any{"db": map[string]any{"port": 5432.0}},
	}, one[0])
	d.succeed(t, "export", d.dir)
	assert.Equal(t, "v = 1\n", d.read(one[0]["path"].(string)+"/a.toml"))
}

func TestTheGeneratorRefusesRatherThanAnswerWithNothing(t *testing.T) {
	t.Parallel()
	d, backup := newDelivery(t), filepath.Join(t.TempDir(), "backup")
	refuses := func(input, want string) {
		t.Helper()
		_, refusal := d.generate(input)
		assert.Contains(t, refusal, want, input)
	}
	refuses(`{}`, "has never had a release")
	d.release("shop", "a.toml", "v = 1\n")
	d.write("draft.yaml", "{kind: App, name: draft, components: [{name: web, intent: all}]}")
	d.succeed(t, "apply", filepath.Join(d.dir, "draft.yaml"))
	refuses(`{"parameters":{"app":"shpo"}}`, `"shpo"`)
	refuses(`{"parameters":{"app":"draft"}}`, "has never been committed")
	refuses(`{"parameters":{"app":""}}`, "must be the name of one app")
	refuses(`{"parameters":{"app":["shop"]}}`, "must be the name of one app")

	d.succeed(t, "backup", backup)
	d.succeed(t, "restore", backup, "--force")
	refuses(`{}`, "berth store confirm")
	d.succeed(t, "store", "confirm")
	all, _ := d.generate(`{"parameters":null}`)
	assert.Len(t, all, 1)
}
