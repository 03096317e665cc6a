//go:build kubernetes

package kubernetes

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/proctest"
	"github.com/berth-io/berth/test/internal/berthproc"
)

const (
	opsToken   = "ops-0123456789abcdef0123456789abcdef"
	agentToken = "agent-0123456789abcdef0123456789abcdef"
	otherToken = "other-0123456789abcdef0123456789abcdef"
)

// site is one case's Berth, with TLS and tokens, and its namespace in a cluster.
type site struct {
	t testing.TB
	*cluster
	namespace string
	// dir holds the resource files.
	dir string

	server         *berthproc.Server
	berthAuthority berthtest.Certificate
	callersFile    string
}

func newSite(t testing.TB, c *cluster, namespace string) *site {
	s := &site{t: t, cluster: c, namespace: namespace, dir: t.TempDir(), berthAuthority: berthtest.NewAuthority(t)}
	s.callersFile = filepath.Join(t.TempDir(), "callers.yaml")
	s.setAgentToken(agentToken)
	serving := s.berthAuthority.Issue(t, "berth")
	s.server = berthproc.Start(t, "--tls-cert", serving.CertFile, "--tls-key", serving.KeyFile, "--callers", s.callersFile)
	s.write("clusters.yaml", "{kind: Cluster, provider: test, name: one}\n---\n{kind: Intent, name: all, allOf: [{selector: '!absent'}]}")
	return s
}

func (s *site) setAgentToken(token string) {
	require.NoError(s.t, os.WriteFile(s.callersFile, fmt.Appendf(nil, `callers:
  - {name: ops, role: admin, token: %s}
  - {name: one, role: agent, cluster: test/one, token: %s}
  - {name: two, role: agent, cluster: test/two, token: %s}
`, opsToken, token, otherToken), 0o600))
}

func (s *site) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
}

func (s *site) connection(token string) []string {
	return []string{"--server", s.server.GRPC, "--ca-file", s.berthAuthority.CertFile, "--token", token}
}

func (s *site) berth(args ...string) string {
	s.t.Helper()
	return berthproc.Run(s.t, s.dir, append(args, s.connection(opsToken)...)...)
}

func (s *site) commit(app string) {
	s.t.Helper()
	s.berth("apply", "clusters.yaml", app+".yaml")
	s.berth("commit", "app", app)
}

// release commits an app whose components each have some manifests.
func (s *site) release(app string, components map[string][]string) {
	s.t.Helper()
	resources, sets := "kind: App\nname: "+app+"\ncomponents:\n", ""
	for _, name := range slices.Sorted(maps.Keys(components)) {
		set := app + "-" + name
		s.write("k8s/"+set+".yaml", strings.Join(components[name], "\n---\n"))
		resources += fmt.Sprintf("  - {name: %s, intent: all, configSets: [%s]}\n", name, set)
		sets += fmt.Sprintf("---\n{kind: ConfigSet, name: %s, files: [{name: objects.yaml, manifests: k8s/%s.yaml, namespace: %s}]}\n", set, set, s.namespace)
	}
	s.write(app+".yaml", resources+sets)
	s.commit(app)
}

// serve commits the target shop/web with these objects.
func (s *site) serve(objects ...string) {
	s.t.Helper()
	s.release("shop", map[string][]string{"web": objects})
}

// awaitStatus returns what berth status prints of an app, once that has each text.
func (s *site) awaitStatus(app string, texts ...string) (status string) {
	s.t.Helper()
	await(s.t, fmt.Sprintf("the status of %s says %q", app, texts), func() bool {
		status = s.berth("status", app)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(status, text) })
	})
	return status
}

// get returns nil if there is no such object.
func (s *site) get(kind, name string) *unstructured.Unstructured {
	s.t.Helper()
	u := s.object(kind, name)
	err := s.Get(s.t.Context(), client.ObjectKeyFromObject(u), u)
	require.NoError(s.t, client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return u
}

func (s *site) object(kind, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(map[string]string{
		"ConfigMap": "v1", "Secret": "v1", "Namespace": "v1", "PersistentVolumeClaim": "v1", "Deployment": "apps/v1", "Job": "batch/v1", "Widget": "example.org/v1",
	}[kind])
	u.SetKind(kind)
	u.SetNamespace(s.namespace)
	u.SetName(name)
	return u
}

// field returns a field as text, or nothing if the object or the field is missing.
func (s *site) field(kind, name string, path ...string) string {
	s.t.Helper()
	if u := s.get(kind, name); u != nil {
		if value, found, _ := unstructured.NestedFieldNoCopy(u.Object, path...); found {
			return fmt.Sprint(value)
		}
	}
	return ""
}

// uid shows that an object is the very one that it was. It fails the test if there is none.
func (s *site) uid(kind, name string) string {
	s.t.Helper()
	u := s.get(kind, name)
	require.NotNil(s.t, u, "%s %s is missing", kind, name)
	require.Nil(s.t, u.GetDeletionTimestamp(), "%s %s is being deleted", kind, name)
	return string(u.GetUID())
}

func (s *site) patch(kind, name, patch string) {
	s.t.Helper()
	require.NoError(s.t, s.Patch(s.t.Context(), s.object(kind, name), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *site) create(manifest string) {
	s.t.Helper()
	u := &unstructured.Unstructured{}
	require.NoError(s.t, yaml.Unmarshal([]byte(manifest), &u.Object))
	if u.GetNamespace() == "" {
		u.SetNamespace(s.namespace)
	}
	require.NoError(s.t, s.Create(s.t.Context(), u))
}

func (s *site) awaitGone(kind, name string) {
	s.t.Helper()
	await(s.t, kind+" "+name+" is gone", func() bool { return s.get(kind, name) == nil })
}

func configMap(name, value string, annotations ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}, data: {value: %q}}", name, strings.Join(annotations, ", "), value)
}

// deployment has no count of its own if replicas is negative.
func deployment(name, image string, replicas int) string {
	count := ""
	if replicas >= 0 {
		count = fmt.Sprintf("replicas: %d, ", replicas)
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {%[3]sselector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %[2]s}]}}}}`, name, image, count)
}

// agent is a running berth-agent.
type agent struct {
	*proctest.Process
	site          *site
	logPath, http string
}

// startAgent runs the agent of test/one. Flags that are given win over the usual ones.
func (s *site) startAgent(flags ...string) *agent {
	return s.runAgent(slices.Concat(s.connection(agentToken), []string{"--cluster=test/one", "--namespace=inventory-" + s.namespace}, flags), s.kubeconfig)
}

func (s *site) runAgent(flags []string, kubeconfig string) *agent {
	a := &agent{site: s, http: freeAddress(s.t)}
	a.Process, a.logPath = start(s.t, agentBinary(s.t), append(flags, "--kubeconfig="+kubeconfig, "--http="+a.http, "--log-format=json", "--log-level=debug")...)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the agent logged:\n%s", a.log())
		}
	})
	return a
}

func (a *agent) log() string { return readFile(a.logPath) }

func (a *agent) awaitLog(text string) {
	a.site.t.Helper()
	await(a.site.t, "the agent logs "+text, func() bool { return strings.Contains(a.log(), text) })
}

// await waits until the agent last said that a target, as it is now served, has a state and a message with each text.
func (a *agent) await(target, state string, texts ...string) {
	t := a.site.t
	t.Helper()
	var served struct {
		Targets []struct{ App, Component, Hash string }
	}
	require.NoError(t, json.Unmarshal([]byte(a.site.berth("get", "targets", "-o", "json")), &served))
	hash := ""
	for _, one := range served.Targets {
		if one.App+"/"+one.Component == target {
			hash = one.Hash[:12]
		}
	}
	await(t, fmt.Sprintf("%s is %s, saying %q", target, state, texts), func() (matches bool) {
		for line := range strings.Lines(a.log()) {
			var entry struct{ Msg, Target, Hash, Message string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Target == target && strings.HasPrefix(entry.Msg, "target ") {
				matches = entry.Msg == "target "+state && strings.HasPrefix(entry.Hash, hash) &&
					!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(entry.Message, text) })
			}
		}
		return matches
	})
}

func (a *agent) get(path string) (status int, body string) {
	response, err := http.Get("http://" + a.http + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// metric adds up the series whose names and labels start with any of the prefixes.
func (a *agent) metric(prefixes ...string) (sum float64) {
	_, text := a.get("/metrics")
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}
