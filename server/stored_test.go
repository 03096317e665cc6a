package server_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/bolt"
)

var writeStored = flag.String("write-stored", "", "add a data set of this `NAME` to testdata/stored")

// The files of a data set. Once released, a set is never written again.
const (
	storedSets     = "testdata/stored"
	storedDatabase = "berth.db.gz"
	storedBackup   = "berth.backup"
	storedAnswers  = "answers.json"
)

type storedAnswer struct {
	Request string         `json:"request"`
	Answer  map[string]any `json:"answer"`
}

func TestStoredDataOfEveryReleaseOpensWhole(t *testing.T) {
	if *writeStored != "" {
		writeStoredSet(t, filepath.Join(storedSets, *writeStored))
	}
	sets := answered(os.ReadDir(storedSets))(t)
	require.NotEmpty(t, sets, "there is no data set")
	for _, set := range sets {
		read := func(name string) *bytes.Reader {
			return bytes.NewReader(answered(os.ReadFile(filepath.Join(storedSets, set.Name(), name)))(t))
		}
		t.Run(set.Name()+"/database", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "berth.db")
			require.NoError(t, os.WriteFile(path, answered(io.ReadAll(answered(gzip.NewReader(read(storedDatabase)))(t)))(t), 0o600))
			store := answered(bolt.Open(path))(t)
			t.Cleanup(func() { _ = store.Close() })
			checkStoredAnswers(newShop(t, server.Config{Store: store}), read(storedAnswers))
		})
		t.Run(set.Name()+"/backup", func(t *testing.T) {
			s := newShop(t, server.Config{})
			answered(s.client().RestoreFrom(t.Context(), read(storedBackup), &berthv1.RestoreRequest{}))(t)
			checkStoredAnswers(s, read(storedAnswers))
		})
	}
}

// ask makes a request written as "METHOD PATH BODY", and returns the answer but for its revision.
func (s *shop) ask(request string) (answer map[string]any) {
	s.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	code, text := s.REST(s.t, method, path, body)
	require.Equal(s.t, http.StatusOK, code, "%s %s: %s", method, path, text)
	require.NoError(s.t, json.Unmarshal([]byte(text), &answer), "%s %s", method, path)
	delete(answer, "revision")
	return answer
}

func checkStoredAnswers(s *shop, file io.Reader) {
	var answers []storedAnswer
	require.NoError(s.t, json.NewDecoder(file).Decode(&answers))
	for _, want := range answers {
		got := s.ask(want.Request)
		assert.True(s.t, holdsAllOf(got, want.Answer), "%s:\n got %v\nwant %v", want.Request, got, want.Answer)
	}
}

// holdsAllOf is equality of JSON, except that got may have fields that were added since.
func holdsAllOf(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name := range want {
			ok = ok && holdsAllOf(fields[name], want[name])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && holdsAllOf(items[i], want[i])
		}
		return ok
	}
	return reflect.DeepEqual(got, want)
}

const shopWebHost = "/v1/deployments/shop/nodes/web_host"

var storedQuestions = []string{
	"GET /v1/clusters", "GET /v1/intents", "GET /v1/intents/core/placement", "GET /v1/deployments",
	"GET /v1/deployments/shop/nodes", "GET " + shopWebHost + "/instances", "GET " + shopWebHost + "/attributes/private_address",
	"GET /v1/deployments/shop/nodes/orders_db/properties/port", "POST " + shopWebHost + `:scale {"delta": 1, "dryRun": true}`,
	"GET /v1/deployments/trimmed/nodes", "GET /v1/configsets", "GET /v1/overrides", "GET /v1/overrides/europe",
	"GET /v1/configsets/proxy", "GET /v1/configsets/proxy/status", "GET /v1/configsets/proxy/published",
	"GET /v1/configsets/proxy/published/versions", "GET /v1/apps", "GET /v1/apps/shop/plans", "GET /v1/targets",
	`POST /v1/apps/shop:plan {}`, "GET /v1/events?kind=App", "GET /v1/events?kind=Deployment",
	`POST /v1/resources:apply {"set": "shop", "prune": true, "dryRun": true}`,
}

func writeStoredSet(t *testing.T, dir string) {
	require.NoError(t, os.MkdirAll(storedSets, 0o750))
	require.NoError(t, os.Mkdir(dir, 0o750))
	path := filepath.Join(t.TempDir(), "berth.db")
	store := answered(bolt.Open(path))(t)
	s := newShop(t, server.Config{Store: store})
	storeSomeOfEverything(s)

	var answers []storedAnswer
	for _, request := range storedQuestions {
		answers = append(answers, storedAnswer{request, s.ask(request)})
	}
	var backup, database bytes.Buffer
	answered(s.client().BackupTo(t.Context(), &backup, &berthv1.BackupRequest{}))(t)
	require.NoError(t, s.Close())
	require.NoError(t, store.Close())
	packer := gzip.NewWriter(&database)
	answered(packer.Write(answered(os.ReadFile(path))(t)))(t)
	require.NoError(t, packer.Close())
	for name, data := range map[string][]byte{
		storedDatabase: database.Bytes(), storedBackup: backup.Bytes(), storedAnswers: answered(json.MarshalIndent(answers, "", " "))(t),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

// storeSomeOfEverything fills every table, and leaves a checkpoint in chunks with a log after it.
func storeSomeOfEverything(s *shop) {
	t := s.t
	t.Chdir("../examples/shop")
	s.resources = resourcesIn(t, ".")
	template := strconv.Quote(string(answered(os.ReadFile("topology.yaml"))(t)))
	t.Chdir("../../server")
	s.applySet("shop", false, s.resources...)
	s.commit()

	var bulk []*berthv1.Resource
	for i := range 1500 {
		bulk = append(bulk, shopEdge("bulk", strconv.Itoa(i), "eu", 1))
		bulk[i].GetCluster().VarsText = "padding: " + strings.Repeat("x", 3000)
	}
	s.applySet("bulk", false, bulk...)
	berthtest.Eventually(t, "there is a checkpoint", func() bool {
		_, metrics := s.REST(t, http.MethodGet, "/metrics", "")
		return strings.Contains(metrics, "berth_checkpoints_total 1")
	})
	s.applySet("bulk", true)

	proxy := `PUT /v1/configsets/proxy {"files": [{"name": "proxy.env", "sensitive": ["/key"], "base": {"name": "proxy.yson", "text": "{port=%du; key=k}"}}]}`
	for _, request := range []string{
		"POST " + shopWebHost + `:scale {"delta": 3, "requestId": "grow"}`,
		"POST " + shopWebHost + `:scale {"remove": ["2", "6"]}`,
		"PATCH " + shopWebHost + `/instances/4 {"attributes": {"state": "started", "private_address": "192.0.2.4"}}`,
		`PUT /v1/deployments/trimmed {"template": ` + template + `, "inputs": {"database_port": 6432}}`,
		"DELETE /v1/deployments/trimmed/nodes/storefront",
		`PUT /v1/clusters/lab/zürich {"labels": {"version": "1.10"}, "state": "cordoned", "varsText": "big: 18446744073709551615"}`,
		`PATCH /v1/clusters/gcp/frankfurt {"state": "draining"}`,
		fmt.Sprintf(proxy, 80), "POST /v1/configsets/proxy:sync {}",
		fmt.Sprintf(proxy, 81), "POST /v1/configsets/proxy:sync {}", fmt.Sprintf(proxy, 82),
	} {
		s.ask(request)
	}
	s.apply(shopEurope("worker: ${instance.id}\n# " + strings.Repeat("long enough to be compressed ", 200)))
	s.commit()
	s.apply(shopEdge("aws", "virginia", "ca", 2))
}
