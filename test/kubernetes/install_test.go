//go:build kubernetes

package kubernetes

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-io/berth/internal/berthtest"
)

func (s *site) output(name string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Stderr, cmd.Env = &stderr, []string{"HOME=" + s.t.TempDir()}
	out, err := cmd.Output()
	require.NoError(s.t, err, "%s: %s", cmd, &stderr)
	return string(out)
}

// installAgent applies the agent's manifest, and runs the agent with the arguments, the files
// and the service account that its Pod would have.
func (s *site) installAgent() *agent {
	ctx, name := s.t.Context(), client.ObjectKey{Namespace: "berth-system", Name: "berth-agent"}
	manifest := s.output(agentBinary(s.t), "manifest", "--server", s.server.GRPC, "--cluster", "test/one",
		"--ca-file", s.berthAuthority.CertFile, "--token-file", berthtest.WriteFile(s.t, "token", agentToken+"\n"))
	s.create(`{apiVersion: v1, kind: Namespace, metadata: {name: berth-system, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	s.output("kubectl", "--kubeconfig", s.kubeconfig, "apply", "--server-side", "-f", berthtest.WriteFile(s.t, "agent.yaml", manifest))

	var installed appsv1.Deployment
	await(s.t, "the agent's Pod is admitted under the restricted policy", func() bool {
		return s.Get(ctx, name, &installed) == nil && installed.Status.ReadyReplicas == 1
	})
	pod, mount := installed.Spec.Template.Spec, s.t.TempDir()
	var secret corev1.Secret
	require.NoError(s.t, s.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: pod.Volumes[0].Projected.Sources[0].Secret.Name}, &secret))
	for key, content := range secret.Data {
		require.NoError(s.t, os.WriteFile(filepath.Join(mount, key), content, 0o600))
	}
	args := pod.Containers[0].Args
	for i, arg := range args {
		args[i] = strings.Replace(arg, pod.Containers[0].VolumeMounts[0].MountPath, mount, 1)
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: pod.ServiceAccountName}}
	token := &authenticationv1.TokenRequest{}
	require.NoError(s.t, s.SubResource("token").Create(ctx, account, token))
	return s.runAgent(args, s.writeKubeconfig(s.t, token.Status.Token))
}

func theAgentRunsAsItsManifestInstallsIt(s *site) {
	const password = "correct-horse-battery"
	secret := func(fields string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, " + fields + "}"
	}
	good := secret("stringData: {password: " + password + "}")
	s.serve(good, deployment("web", "v1", 1))
	a := s.installAgent()
	a.await("shop/web", "healthy")
	for _, path := range []string{"/healthz", "/readyz"} {
		status, _ := a.get(path)
		assert.Equal(s.t, http.StatusOK, status, path)
	}
	s.patch("Secret", "db", `{"stringData": {"password": "tampered-with"}}`)
	a.await("shop/web", "healthy", "undid a change to Secret installed/db")

	// The API server quotes the value in each of these refusals.
	var reports string
	for want, objects := range map[string][]string{
		"Secret installed/db":   {secret("stringData: {password: 8675309123}")},
		"Secret installed/db: ": {secret("stringData: {password: [" + password + "]}")},
		`value: "<sensitive>!"`: {good, "{apiVersion: v1, kind: ConfigMap, metadata: {name: leak, labels: {copy: " + password + "!}}}"},
	} {
		s.serve(objects...)
		a.await("shop/web", "failed", want)
		reports += s.awaitStatus("shop", strings.Split(want, `"`)[0])
	}
	var records corev1.ConfigMapList
	require.NoError(s.t, s.List(s.t.Context(), &records, client.InNamespace("berth-system")))
	for _, value := range []string{password, base64Of(password), "8675309123", "tampered-with", base64Of("tampered-with"), agentToken} {
		assert.NotContains(s.t, a.log()+reports+records.String(), value)
	}
}

func kustomizeBuildsAnExport(s *site) {
	s.write("web.toml", "port = 80\n")
	s.write("k8s/elsewhere.yaml", configMap("other", "")+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, namespace: kube-public}}\n---\n"+
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: export}}")
	s.write("my blog.yaml", `
{kind: App, name: my blog, components: [{name: web, intent: all, configSets: [blog]}, {name: bare, intent: all}]}
---
kind: ConfigSet
name: blog
files:
  - {name: a.yaml, manifests: k8s/first.yaml, namespace: blog}
  - {name: b.yaml, manifests: k8s/elsewhere.yaml, namespace: elsewhere}
  - {name: c.yaml, chart: tiny, namespace: one}
  - {name: d.yaml, chart: tiny, namespace: two}
  - {name: web.toml, base: web.toml}`)
	s.write("k8s/first.yaml", configMap("first", ""))
	s.write("tiny/Chart.yaml", "{apiVersion: v2, name: tiny, version: 1.0.0}")
	s.write("tiny/templates/all.yaml", configMap("tiny", ""))
	s.commit("my blog")
	s.serveChart("{image: v1}", "")
	build := func(path string) (objects []string) {
		for document := range strings.SplitSeq(s.output("kustomize", "build", filepath.Join(s.dir, "out", path)), "\n---\n") {
			var object metav1.PartialObjectMetadata
			require.NoError(s.t, yaml.Unmarshal([]byte(document), &object))
			if object.Kind != "" {
				objects = append(objects, object.Kind+" "+object.Namespace+"/"+object.Name)
			}
		}
		return objects
	}
	shop := []string{"ConfigMap export/notes-v1", "Deployment export/web", "Job export/announce", "Job export/migrate", "Job export/prepare"}
	blog := []string{
		"ConfigMap one/tiny", "ConfigMap two/tiny", "ConfigMap blog/first", "ConfigMap blog/my-blog-web-files",
		"ConfigMap elsewhere/other", "ConfigMap kube-public/fixed", "ClusterRole /export",
	}

	s.berth("export", "out", "--secrets", "write")
	assert.ElementsMatch(s.t, append(shop, "Secret export/db"), build("test/one/shop/web"))
	s.berth("export", "out", "--secrets", "skip")
	assert.ElementsMatch(s.t, append(shop, blog...), build("test/one"))
	s.berth("delete", "app", "shop")
	s.berth("delete", "app", "my blog")
	s.berth("export", "out")
	assert.Empty(s.t, build("test/one"))
}
