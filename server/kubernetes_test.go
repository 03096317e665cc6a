package server_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/prototest"
	"github.com/berth-io/berth/server"
)

func folderOf(files ...*berthv1.File) *berthv1.Folder {
	return &berthv1.Folder{Name: "web", Files: files}
}

func chartOf(template string) *berthv1.Folder {
	return folderOf(configFile("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"), configFile("templates/a.yaml", template))
}

func escapingArchive(t *testing.T) *berthv1.File {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipped)
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "web/../../outside"}))
	require.NoError(t, entries.Close())
	require.NoError(t, zipped.Close())
	return &berthv1.File{Name: "web.tgz", Content: &berthv1.File_Data{Data: packed.Bytes()}}
}

func TestBadChartsAndKustomizationsAreRefusedAndTheServerGoesOn(t *testing.T) {
	s := berthtest.Start(t, server.Config{})
	render := func(file *berthv1.ConfigFile) (*berthv1.RenderConfigResponse, error) {
		file.Name = "web.yaml"
		return s.Configs.RenderConfig(t.Context(), &berthv1.RenderConfigRequest{Files: []*berthv1.ConfigFile{file}})
	}
	const plugin = `transformers: ["{apiVersion: example.com/v1, kind: Exec, metadata: {name: a}}"]`
	for _, c := range []struct {
		file         *berthv1.ConfigFile
		code         codes.Code
		reason, text string
	}{
		{
			&berthv1.ConfigFile{Chart: chartOf("{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {ca: {{ (genCA `ca` 1).Key | b64enc }}}}")},
			codes.InvalidArgument, "RANDOM_OUTPUT", "keep:\n  - Secret db data.ca",
		},
		{
			&berthv1.ConfigFile{Chart: chartOf("{apiVersion: v1, kind: Secret, metadata: {name: db}, data: { {{ range 99 }}k{{ . }}: {{ uuidv4 }}, {{ end }}}}")},
			codes.InvalidArgument, "RANDOM_OUTPUT", "  - Secret db data.k43\n  # and 60 more",
		},
		{&berthv1.ConfigFile{Chart: chartOf("{{ range 1000000000000 }}{{ end }}")}, codes.ResourceExhausted, "LIMIT_EXCEEDED", "web/templates/a.yaml:1: the template was stopped"},
		{&berthv1.ConfigFile{Chart: folderOf(escapingArchive(t))}, codes.InvalidArgument, "INVALID_CHART", "leads out of the chart"},
		{
			&berthv1.ConfigFile{Manifests: folderOf(configFile("kustomization.yaml", "resources: [http://"+s.Addr.HTTP+"/base]"))},
			codes.InvalidArgument, "INVALID_MANIFEST", "web/kustomization.yaml:1:13: this is remote",
		},
		{&berthv1.ConfigFile{Manifests: folderOf(configFile("kustomization.yaml", plugin))}, codes.InvalidArgument, "INVALID_MANIFEST", "Exec is a plugin"},
	} {
		_, err := render(c.file)
		berthtest.WantError(t, err, c.code, c.reason, c.text)
		good, err := render(&berthv1.ConfigFile{Chart: chartOf("{apiVersion: v1, kind: A, metadata: {name: a{{ lookup `v1` `A` `` `` | len }}}}")})
		require.NoError(t, err)
		assert.Contains(t, good.GetFiles()[0].GetText(), "name: a0")
		assert.Contains(t, good.GetWarnings()[0].GetMessage(), "lookup finds nothing")
	}
}

func TestAChartIsRenderedForAClustersVersion(t *testing.T) {
	s, ctx := berthtest.Start(t, server.Config{}), t.Context()
	files := []*berthv1.ConfigFile{{
		Name: "web.yaml", Release: "r", Namespace: "shop", Keep: []string{"A a token"},
		Chart: chartOf("{apiVersion: v1, kind: A, metadata: {name: a}, version: {{ .Capabilities.KubeVersion }}, token: {{ uuidv4 }}}"),
	}}
	_, err := s.Configs.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "adds", Files: files})
	require.NoError(t, err)
	added, err := s.Configs.GetOverrides(ctx, &berthv1.GetOverridesRequest{Name: "adds"})
	require.NoError(t, err)
	prototest.Equal(t, files[0], added.GetOverrides().GetFiles()[0])
	_, err = s.Configs.PutConfigSet(ctx, &berthv1.PutConfigSetRequest{
		Name: "web", Overrides: []string{"adds"}, Files: []*berthv1.ConfigFile{{Name: "z.txt", Base: configText("z")}},
	})
	require.NoError(t, err)

	for _, step := range []struct{ method, path, body, version string }{
		{http.MethodPut, "/v1/clusters/aws/a", `{}`, "v1.36.0"},
		{http.MethodPut, "/v1/clusters/aws/a", `{"kubeVersion": "v1.33.4"}`, "v1.33.4"},
		{http.MethodPut, "/v1/clusters/aws/a", `{"weight": 2}`, "v1.33.4"},
		{http.MethodPost, "/v1/clusters:import", `{"file": {"name": "a.csv", "text": "provider,name\naws,a\n"}}`, "v1.33.4"},
		{http.MethodPost, "/v1/clusters:import", `{"file": {"name": "a.csv", "text": "provider,name,kubeVersion\naws,a,1.34.1\n"}}`, "v1.34.1"},
		{http.MethodPost, "/v1/clusters:import", `{"file": {"name": "a.yaml", "text": "[{provider: aws, name: a, kubeVersion: 1.30}]"}}`, "v1.30"},
		{http.MethodPatch, "/v1/clusters/aws/a", `{"kubeVersion": "v1.35.0+k3s1"}`, "v1.35.0"},
	} {
		code, body := s.REST(t, step.method, step.path, step.body)
		require.Equal(t, http.StatusOK, code, body)
		rendered, err := s.Configs.RenderConfig(ctx, &berthv1.RenderConfigRequest{Name: "web", Cluster: "aws/a"})
		require.NoError(t, err)
		assert.Contains(t, rendered.GetFiles()[0].GetText(), "version: "+step.version+"\n", step.body)
	}
	code, body := s.REST(t, http.MethodPut, "/v1/clusters/aws/a", `{"kubeVersion": "latest"}`)
	assert.Equal(t, http.StatusBadRequest, code)
	assert.Contains(t, body, "kubeVersion must be a version such as v1.34.2")
}
