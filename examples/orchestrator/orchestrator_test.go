package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// machines returns the files that the scripts have left, by machine and name.
func machines(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("machines"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join("machines", name))
		files[name] = strings.Join(strings.Fields(string(data)), " ")
		return err
	}))
	return files
}

func edit(t *testing.T, file, before, after string) {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(data), before)
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(data), before, after, 1)), 0o600))
}

func TestDeployScaleAndUpgrade(t *testing.T) {
	s, folder := berthtest.Start(t, server.Config{}), t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "shop"), os.DirFS("shop")))
	t.Chdir(folder)
	try := func(command string) ([]string, error) {
		var out strings.Builder
		err := run(t.Context(), append([]string{"-server", s.Addr.GRPC}, strings.Fields(command)...), &out)
		return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' }), err
	}
	do := func(command string) []string {
		lines, err := try(command)
		require.NoError(t, err, "%s printed %q", command, lines)
		return lines
	}

	assert.Equal(t, []string{
		"preview: added balancer", "preview: added db", "preview: added db_host", "preview: added edge_host", "preview: added web", "preview: added web_host",
		"db_host 0: create", "edge_host 0: create", "web_host 0: create", "web_host 1: create",
		"db 0: start", "web 0: start", "web 1: start", "balancer 0: start", "balancer 0: add_target 0", "balancer 0: add_target 1",
	}, do("deploy shop shop"))
	assert.Equal(t, map[string]string{
		"db_host-0/db":         "port=5432 database=",
		"web_host-0/web":       "port=8080 database=db_host-0:5432",
		"web_host-1/web":       "port=8080 database=db_host-0:5432",
		"edge_host-0/balancer": "port=443 database=",
		"edge_host-0/backends": "web_host-0:8080 web_host-1:8080",
	}, machines(t))
	stored, err := s.Topology.GetDeployment(t.Context(), &berthv1.GetDeploymentRequest{Id: "shop", IncludeOutputs: true})
	require.NoError(t, err)
	assert.Equal(t, "edge_host-0:443", stored.GetOutputs()[0].GetLookup().GetText())
	assert.Empty(t, do("deploy shop shop"))

	assert.Equal(t, []string{"balancer 0: remove_target 1", "web 1: stop", "web_host 1: delete"}, do("scale shop web_host 1"))
	assert.Equal(t, []string{"web_host 2: create", "web 2: start", "balancer 0: add_target 2"}, do("scale shop web_host 2"))

	assert.Equal(t, []string{
		"preview: changed balancer", "preview: changed web", "balancer 0: remove_target 0", "balancer 0: remove_target 2", "balancer 0: stop",
		"web 2: stop", "web 0: stop", "web 0: start", "web 2: start", "balancer 0: start", "balancer 0: add_target 0", "balancer 0: add_target 2",
	}, do("deploy shop shop port=9090"))
	assert.Equal(t, "web_host-0:9090 web_host-2:9090", machines(t)["edge_host-0/backends"])

	// A move is refused after its preview, and nothing is touched.
	before := machines(t)
	edit(t, "shop/service.yaml", "host: db_host", "host: edge_host")
	lines, err := try("deploy shop shop port=9090")
	require.ErrorContains(t, err, "-force")
	assert.Contains(t, lines[0], `warning: node "db" moves from "db_host" to "edge_host"`)
	assert.Equal(t, before, machines(t))

	// A script fails halfway, and the next run carries on.
	edit(t, "shop/scripts/start.sh", "echo", "test -e ready; echo")
	_, err = try("-force deploy shop shop port=9090")
	require.ErrorContains(t, err, "db 0: start: exit status 1")
	require.NoError(t, os.WriteFile("ready", nil, 0o600))
	do("deploy shop shop port=9090")
	assert.Equal(t, map[string]string{
		"edge_host-0/db":       "port=5432 database=",
		"web_host-0/web":       "port=9090 database=edge_host-0:5432",
		"web_host-2/web":       "port=9090 database=edge_host-0:5432",
		"edge_host-0/balancer": "port=443 database=",
		"edge_host-0/backends": "web_host-0:9090 web_host-2:9090",
	}, machines(t))
}
