package kustomize

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

func TestNothingRemoteIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	builtIn := func(field, kind, config string) string {
		return fmt.Sprintf("%s: ['{apiVersion: builtin, kind: %s, metadata: {name: a}, %s}']", field, kind, config)
	}
	for _, written := range []string{
		`resources: ["URL"]`, `bases: ["URL"]`, `components: ["URL"]`, `RESOURCES: ["URL"]`, `resources: ["git::URL"]`,
		`crds: ["URL"]`, `configurations: ["URL"]`, `openapi: {path: "URL"}`, `replacements: [{path: "URL"}]`,
		`patches: [{path: "URL"}]`, `patchesJson6902: [{path: "URL"}]`, `patchesStrategicMerge: ["URL"]`,
		`configMapGenerator: [{name: a, files: ["a=URL"]}]`, `configMapGenerator: [{name: a, env: "URL"}]`, `secretGenerator: [{name: a, envs: ["URL"]}]`,
		`generators: ["URL"]`, `transformers: ["URL"]`, `validators: ["URL"]`,
		builtIn("generators", "ConfigMapGenerator", `files: ["URL"]`),
		builtIn("generators", "SecretGenerator", `envs: ["URL"]`),
		builtIn("transformers", "PatchTransformer", `PATH: "URL"`),
		builtIn("transformers", "PatchJson6902Transformer", `path: "URL"`),
		builtIn("transformers", "PatchStrategicMergeTransformer", `paths: ["URL"]`),
		builtIn("transformers", "ReplacementTransformer", `replacements: [{path: "URL"}]`),
		builtIn("transformers", "ValueAddTransformer", `targetFilePath: "URL"`),
	} {
		_, _, err := Build(&kube.Folder{Files: map[string]string{
			"kustomization.yaml":      "resources: [base]",
			"base/kustomization.yaml": strings.ReplaceAll(written, "URL", server.URL+"/a/b"),
		}}, limits.Default())
		assert.ErrorContains(t, err, "base/kustomization.yaml", written)
		assert.ErrorContains(t, err, "this is remote, and Berth fetches nothing", written)
	}
}

func TestRepositoriesAreToldFromFolders(t *testing.T) {
	for _, text := range []string{"github.com/org/repo//base?ref=v1", "git@example.com:org/repo", "ssh://example.com/org/repo", "file:///repo"} {
		assert.True(t, url.MatchString(text) || repository.MatchString(text), text)
	}
	for _, text := range []string{"../base", "github.community/a", "http.yaml", "./a@b"} {
		assert.False(t, url.MatchString(text) || repository.MatchString(text), text)
	}
}

// A new field may hold a path, which visitKustomization must then follow.
func TestEveryFieldOfAKustomizationWasConsidered(t *testing.T) {
	var fields []string
	for field := range reflect.TypeFor[types.Kustomization]().Fields() {
		fields = append(fields, field.Name)
	}
	assert.ElementsMatch(t, fields, strings.Fields(`TypeMeta MetaData OpenAPI NamePrefix NameSuffix Namespace CommonLabels Labels
		CommonAnnotations PatchesStrategicMerge PatchesJson6902 Patches Images ImageTags Replacements Replicas Vars SortOptions
		Resources Components Crds Bases ConfigMapGenerator SecretGenerator HelmGlobals HelmCharts HelmChartInflationGenerator
		GeneratorOptions Configurations Generators Transformers Validators BuildMetadata`))
}

func TestBasesThatMultiplyAreRefused(t *testing.T) {
	files := map[string]string{"40/kustomization.yaml": "resources: []"}
	for i := range 40 {
		files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%[1]d]", i+1)
	}
	_, _, err := Build(&kube.Folder{Entry: "0", Files: files}, limits.Default())
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err))
}

func TestAPatchThatDoublesAnObjectIsRefused(t *testing.T) {
	var operations []string
	for i := range 40 {
		operations = append(operations, fmt.Sprintf(`{"op": "copy", "from": "/data", "path": "/data/%d"}`, i))
	}
	_, _, err := Build(&kube.Folder{Files: map[string]string{
		"kustomization.yaml": "{resources: [a.yaml], patches: [{target: {kind: A}, patch: '[" + strings.Join(operations, ", ") + "]'}]}",
		"a.yaml":             "{apiVersion: v1, kind: A, metadata: {name: a}, data: {text: " + strings.Repeat("x", 1<<20) + "}}",
	}}, limits.Default())
	assert.ErrorContains(t, err, "exceeding the limit")
}
