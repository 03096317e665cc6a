package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// delivery is a server with the cluster shops/leeds, and a folder for what it serves.
type delivery struct {
	*shell
	t      *testing.T
	server *berthtest.Server
	dir    string
}

func newDelivery(t *testing.T) *delivery {
	d := &delivery{t: t, dir: t.TempDir()}
	d.shell, d.server = newShell(t, server.Config{})
	return d
}

// release commits an app with the component web, whose files are each "NAME OPTIONS" and a content.
func (d *delivery) release(app string, files ...string) {
	d.t.Helper()
	source := d.t.TempDir()
	resources := fmt.Sprintf(`{kind: Cluster, provider: shops, name: leeds, labels: {region: north}}
---
{kind: Intent, name: all, allOf: [{selector: region}]}
---
{kind: App, name: %[1]q, components: [{name: web, intent: all, replicas: 2, configSets: [%[1]q]}]}
---
kind: ConfigSet
name: %[1]q
files:
`, app)
	for i := 0; i < len(files); i += 2 {
		name, options, _ := strings.Cut(files[i], " ")
		require.NoError(d.t, os.WriteFile(filepath.Join(source, name), []byte(files[i+1]), 0o600))
		field := "base"
		if strings.HasPrefix(files[i+1], "apiVersion") {
			field = "manifests"
		}
		resources += fmt.Sprintf("  - {name: %s, %s: %[1]s, %[3]s}\n", name, field, options)
	}
	require.NoError(d.t, os.WriteFile(filepath.Join(source, "resources.yaml"), []byte(resources), 0o600))
	d.succeed(d.t, "apply", filepath.Join(source, "resources.yaml"))
	d.succeed(d.t, "commit", "app", app)
}

func (d *delivery) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(d.dir, name))
	return string(content)
}

func (d *delivery) write(name, content string) {
	d.t.Helper()
	require.NoError(d.t, os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o755))
	require.NoError(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600))
}

// background runs a command until it is stopped, or the test ends.
type background struct {
	berthtest.Log
	t    *testing.T
	stop func()
}

func (d *delivery) start(args ...string) *background {
	b := &background{t: d.t}
	ctx, cancel := context.WithCancel(context.Background())
	status := make(chan int)
	go func() {
		status <- run(ctx, args, process{stdout: io.Discard, stderr: &b.Log, getenv: func(name string) string { return d.env[name] }})
	}()
	b.stop = sync.OnceFunc(func() {
		cancel()
		assert.Zero(d.t, <-status, "berth %s", args[0])
		d.t.Log(b.String())
	})
	d.t.Cleanup(b.stop)
	return b
}

func (b *background) await(text string) {
	b.t.Helper()
	berthtest.Eventually(b.t, "it says "+text, func() bool { return strings.Contains(b.String(), text) })
}

func (d *delivery) startAgent(flags ...string) *background {
	return d.start(append([]string{"agent", "--dir", d.dir, "--cluster", "shops/leeds"}, flags...)...)
}

func (d *delivery) await(name, content string) {
	d.t.Helper()
	berthtest.Eventually(d.t, fmt.Sprintf("%s holds %q", name, content), func() bool { return d.read(name) == content })
}

func (d *delivery) awaitStatus(app, text string) (status string) {
	d.t.Helper()
	berthtest.Eventually(d.t, "the status says "+text, func() bool {
		_, status = d.server.REST(d.t, http.MethodGet, "/v1/apps/"+app+"/status", "")
		return strings.Contains(status, text)
	})
	return status
}

func TestAgentSwapsFilesAndRunsItsCommandOnceForEachChange(t *testing.T) {
	t.Parallel()
	d := newDelivery(t)
	d.write("notes", "a person's")
	d.release("shop", "a.toml", "v = 1\n", "b.toml sensitive: [/v]", "v = 1\n")
	command := `echo $BERTH_TARGET_ACTION $BERTH_TARGET_APP/$BERTH_TARGET_COMPONENT $BERTH_TARGET_INSTANCES $(cat *.toml) >> '` + d.dir + `/ran'`
	agent := d.startAgent("--exec", command)
	agent.await("target healthy")
	info, err := os.Stat(filepath.Join(d.dir, "shop/web/b.toml"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	d.refuse(t, "another agent or export is writing", "agent", "--dir", d.dir, "--cluster", "shops/leeds")

	// A reader that has followed the link keeps one whole version.
	version, err := filepath.EvalSymlinks(filepath.Join(d.dir, "shop/web"))
	require.NoError(t, err)
	d.release("shop", "a.toml", "v = 2\n")
	ran := "apply shop/web 0-1 v = 1 v = 1\napply shop/web 0-1 v = 2\n"
	d.await("ran", ran)
	assert.NoFileExists(t, filepath.Join(d.dir, "shop/web/b.toml"))
	assert.FileExists(t, filepath.Join(version, "b.toml"))
	berthtest.Eventually(t, "the change is healthy", func() bool { return strings.Count(agent.String(), "target healthy") == 2 })

	agent.stop()
	agent = d.startAgent("--exec", command)
	agent.await("target healthy")
	assert.Equal(t, ran, d.read("ran"), "after a restart")

	agent.stop()
	d.write("shop/web/a.toml", "edited")
	d.refuse(t, "was applied for the cluster shops/leeds", "agent", "--dir", d.dir, "--cluster", "shops/york")
	agent = d.startAgent("--exec", command)
	agent.await("undid a change to a.toml")

	d.succeed(t, "delete", "app", "shop")
	agent.await("target removed")
	assert.Equal(t, ran+"apply shop/web 0-1 v = 2\nremove shop/web v = 2\n", d.read("ran"))
	assert.NoDirExists(t, filepath.Join(d.dir, "shop"))
	assert.Equal(t, "a person's", d.read("notes"))
	berthtest.Eventually(t, "the files are gone", func() bool {
		left, err := os.ReadDir(filepath.Join(d.dir, ".berth/targets"))
		return err == nil && len(left) == 0
	})
}

func TestAgentReportsEachFailureAndGoesOnWithTheRest(t *testing.T) {
	t.Parallel()
	d := newDelivery(t)
	d.write("blocked/web/mine", "a person's")
	for _, app := range []string{"blocked", "broken", "slow", "../fine"} {
		d.release(app, "a.toml", "v = 1\n")
	}
	d.release("secret", "a.toml sensitive: [/v]", "v = 'hunter2'\n")
	agent := d.startAgent("--exec-timeout=2s", "--exec", `case $BERTH_TARGET_APP in broken|secret) cat a.toml; exit 3;; slow) sleep 60;; esac`)
	for _, text := range []string{
		"blocked/web is in the way, and the agent did not write it", "the command failed: exit status 3: v = 1",
		"its output may quote a sensitive value", "it did not end within 2s", `"target healthy" target=../fine/web`,
	} {
		agent.await(text)
	}
	d.awaitStatus("broken", "the command failed: exit status 3: v = 1")
	assert.NotContains(t, agent.String()+d.awaitStatus("secret", "exit status 3"), "hunter2")
	assert.Equal(t, "v = 1\n", d.read("%2E.%2Ffine/web/a.toml"))

	d.succeed(t, "delete", "app", "blocked")
	agent.await(`"target removed" target=blocked/web`)
	assert.Equal(t, "a person's", d.read("blocked/web/mine"))
}

func TestAgentKeepsFilesUntilARestoreIsConfirmed(t *testing.T) {
	t.Parallel()
	d, backup := newDelivery(t), filepath.Join(t.TempDir(), "backup")
	d.refuse(t, "has never had a release", "store", "confirm")
	d.release("shop", "a.toml", "v = 1\n")
	d.succeed(t, "store", "confirm") // One that comes back with the backup does not count.
	d.succeed(t, "backup", backup)
	d.release("shop", "a.toml", "v = 2\n", "b.toml", "v = 2\n")
	d.release("blog", "a.toml", "v = 2\n")
	agent := d.startAgent()
	agent.await(`"target healthy" target=shop/web`)
	agent.await(`"target healthy" target=blog/web`)

	d.succeed(t, "restore", backup, "--force")
	agent.await("no longer served, but kept: Berth was restored from a backup")
	agent.await("b.toml kept, though no longer served")
	assert.Equal(t, []string{"v = 1\n", "v = 2\n", "v = 2\n"}, []string{d.read("shop/web/a.toml"), d.read("shop/web/b.toml"), d.read("blog/web/a.toml")})

	assert.Contains(t, d.succeed(t, "store", "confirm"), "The store serves 1 target,")
	d.await("shop/web/b.toml", "")
	d.await("blog/web/a.toml", "")
}
