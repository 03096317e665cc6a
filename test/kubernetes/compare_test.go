//go:build kubernetes

package kubernetes

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth-io/berth/test/internal/berthproc"
)

const example = "../../examples/kubernetes"

func reference(t testing.TB, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

var separator = regexp.MustCompile(`(?m)^---$`)

// objects returns each document of a stream as the JSON that kubectl would send, sorted.
func objects(t *testing.T, stream string) (documents []string) {
	t.Helper()
	for _, text := range separator.Split(stream, -1) {
		document, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		if string(document) != "null" {
			documents = append(documents, string(document))
		}
	}
	require.NotEmpty(t, documents)
	return slices.Sorted(slices.Values(documents))
}

func TestChartsGiveWhatHelmGives(t *testing.T) {
	folder, packed := filepath.Join(example, "charts", "storefront"), t.TempDir()
	reference(t, "helm", "package", folder, "--destination", packed)
	valuesFiles, _ := filepath.Glob(filepath.Join(folder, "ci", "*.yaml"))
	require.NotEmpty(t, valuesFiles)
	europe := filepath.Join(example, "europe", "values.yaml")
	for _, chart := range []string{folder, filepath.Join(packed, "storefront-1.0.0.tgz")} {
		for _, values := range valuesFiles {
			for cluster, version := range map[string]string{"aws/dublin": "v1.34.2", "gcp/frankfurt": "v1.33.6"} {
				want := reference(t, "helm", "template", "r", chart, "--namespace", "shop", "--include-crds", "--skip-tests",
					"--kube-version", version, "--values", values, "--values", europe)
				got := berthproc.Run(t, "", "render", chart, values, europe, "--release", "r", "--namespace", "shop",
					"--clusters", filepath.Join(example, "clusters.yaml"), "--cluster", cluster)
				assert.Equal(t, objects(t, want), objects(t, got), "%s with %s on %s", chart, values, cluster)
			}
		}
	}
}

func TestKustomizationsGiveWhatKustomizeGives(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(example, "k8s", "*", "kustomization.yaml"))
	require.NotEmpty(t, files)
	for _, file := range files {
		folder := filepath.Dir(file)
		assert.Equal(t, objects(t, reference(t, "kustomize", "build", folder)), objects(t, berthproc.Run(t, "", "render", folder)), folder)
	}
}

func TestPatchesDoWhatKustomizeDoes(t *testing.T) {
	europe := filepath.Join(example, "europe", "mailer.yaml")
	base := filepath.Join(example, "k8s", "production")
	for name, patch := range map[string]string{
		"the example's": read(t, europe),
		"a new container, and a deleted field": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: mailer, labels: {stage: null}},
			spec: {template: {spec: {containers: [{name: proxy, image: "proxy:1", ports: [{containerPort: 80}]}]}}}}`,
		"a deleted item, and a replaced map": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: mailer}, spec: {template: {spec: {containers:
			[{name: mailer, env: [{name: RELAY, $patch: delete}], livenessProbe: {$patch: replace, tcpSocket: {port: 25}}}]}}}}`,
		"a deleted object":      `{apiVersion: apps/v1, kind: Deployment, metadata: {name: mailer}, $patch: delete}`,
		"a merge with a target": `{target: {labelSelector: stage=production}, patch: "{kind: Any, metadata: {name: any, annotations: {a: '1'}}}"}`,
		"a JSON Patch, as text": `{target: {kind: Deployment}, patch: "- {op: add, path: /spec/replicas, value: 3}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			patch := strings.ReplaceAll(patch, "\t", " ")
			entry := "{path: patch.yaml}"
			if strings.HasPrefix(patch, "{target") {
				entry = patch
			}
			write(t, filepath.Join(folder, "patch.yaml"), patch)
			write(t, filepath.Join(folder, "built.yaml"), reference(t, "kustomize", "build", base))
			write(t, filepath.Join(folder, "kustomization.yaml"), "{resources: [built.yaml], patches: ["+entry+"]}")
			got := berthproc.Run(t, "", "render", base, filepath.Join(folder, "patch.yaml"))
			assert.Equal(t, objects(t, reference(t, "kustomize", "build", folder)), objects(t, got))
		})
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
