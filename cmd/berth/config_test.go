package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server"
)

// inFolderWith runs the rest of the test in a new folder that has these files.
func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestConfigStatusAgainstLiveFiles(t *testing.T) {
	sh, _ := newShell(t, server.Config{})
	inFolderWith(t, map[string]string{
		"set.yaml": "kind: ConfigSet\nname: web\nfiles: [{base: a.yaml}, {base: b.json}]", "a.yaml": "port: 80", "b.json": "{}",
		"mount/a.yaml": "port: 81", "mount/b.json": "{ }", "mount/..data/a.yaml": "port: 81",
	})
	sh.succeed(t, "apply", "set.yaml")
	assert.Equal(t, outcome{stdout: "web needs a reload.\n  a.yaml\n    ~ /port: 81 -> 80\n", status: 2},
		sh.run(t.Context(), "config", "status", "web", "--against", "mount", "--exit-code"))
	assert.Equal(t, "web is up to date.\n", sh.succeed(t, "config", "status", "web", "--against", "a.yaml", "--against", "mount/b.json"))

	sh.succeed(t, "config", "sync", "web")
	sh.stdin = sh.succeed(t, "config", "published", "web", "--configmap")
	assert.Equal(t, "web is up to date.\n", sh.succeed(t, "config", "status", "web", "--against", "-", "--exit-code"))
	sh.refuse(t, "go with --against", "config", "status", "web", "--count", "0")
}

func TestConfigSyncTakesAHashAndForce(t *testing.T) {
	sh, _ := newShell(t, server.Config{})
	inFolderWith(t, map[string]string{"set.yaml": "kind: ConfigSet\nname: web\nfiles: [{base: a.yaml}]", "a.yaml": "port: 80"})
	sh.succeed(t, "apply", "set.yaml")
	var status struct{ Hash string }
	require.NoError(t, json.Unmarshal([]byte(sh.succeed(t, "config", "status", "web", "-o", "json")), &status))
	assert.Contains(t, sh.succeed(t, "config", "sync", "web", "--if-hash", status.Hash), "Published version 1")

	require.NoError(t, os.WriteFile("a.yaml", []byte("port: 80 # http"), 0o600))
	sh.succeed(t, "apply", "set.yaml")
	sh.refuse(t, "now renders to", "config", "sync", "web", "--force", "--if-hash", status.Hash)
	sh.refuse(t, "--if-hash is empty", "config", "sync", "web", "--if-hash", "")
	assert.Equal(t, "Published version 2 of web.\n", sh.succeed(t, "config", "sync", "web", "--force"))
}

func TestRenderFillsReferencesWithNoServer(t *testing.T) {
	sh := &shell{}
	inFolderWith(t, map[string]string{
		"clusters.yaml": "- {provider: aws, name: paris, vars: {db: {host: pg}}}",
		"a.yaml":        "['${app.name}', '${cluster.provider}', '${instance.count}', '${cluster.vars.db.host}', '${cluster.vars.zone:-a}']",
	})
	args := []string{"render", "a.yaml", "--to", "json", "--interpolate", "-c", "clusters.yaml", "--cluster", "aws/paris", "--app", "shop"}
	assert.Equal(t, `["shop","aws",0,"pg","a"]`, sh.succeed(t, append(args, "--count", "0")...))
	assert.Contains(t, sh.succeed(t, append(args, "--count", "3", "--explain")...), `["shop", "aws", 3, "pg", "a"]`)
	sh.refuse(t, "no instance count is given", args...)
	sh.refuse(t, "zero or more", append(args, "--count", "-1")...)
	sh.refuse(t, "need --interpolate", "render", "a.yaml", "--app", "shop")
}
