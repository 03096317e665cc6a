package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// The other scenarios of releases are in testdata/sessions. These wait for the server, or print paths.

var versionLine = regexp.MustCompile(`version: \d+`)

// servedVersions returns the version that each target's first file gives, by cluster.
func servedVersions(t *testing.T, s *berthtest.Server) map[string]string {
	t.Helper()
	served, err := s.Planner.ListTargets(t.Context(), &berthv1.ListTargetsRequest{})
	require.NoError(t, err)
	versions := map[string]string{}
	for _, target := range served.GetTargets() {
		versions[target.GetCluster().GetName()] = versionLine.FindString(target.GetFiles()[0].GetFile().GetText())
	}
	return versions
}

func TestAnAppFollowsTheClustersButNotAPendingEdit(t *testing.T) {
	t.Chdir("testdata/files/fleet")
	sh, s := newShell(t, server.Config{})
	servedOn := func(clusters ...string) {
		t.Helper()
		want := map[string]string{}
		for _, name := range clusters {
			want[name] = "version: 1"
		}
		berthtest.Eventually(t, fmt.Sprint("version 1 is served on ", clusters), func() bool {
			return assert.ObjectsAreEqual(want, servedVersions(t, s))
		})
	}
	sh.succeed(t, "apply", "base", "edits/following-blog.yaml")
	sh.succeed(t, "commit", "app", "blog")
	sh.succeed(t, "apply", "edits/version-2.yaml", "edits/tokyo.yaml")
	servedOn("paris", "dublin", "ohio", "tokyo")
	sh.succeed(t, "cluster", "drain", "aws/ohio")
	servedOn("paris", "dublin", "tokyo")

	sh.succeed(t, "cluster", "drain", "-l", "region=eu")
	berthtest.Eventually(t, "leaving two clusters of three waits for a person", func() bool {
		return strings.Contains(sh.succeed(t, "events", "--type", "app.waiting"), "blog")
	})
	servedOn("paris", "dublin", "tokyo")
	history := sh.run(t.Context(), "history", "blog")
	assert.Contains(t, history.stdout+history.stderr, "--clusters-only")
	sh.succeed(t, "commit", "app", "blog", "--clusters-only")
	servedOn("tokyo")

	releases, err := s.Planner.ListReleases(t.Context(), &berthv1.ListReleasesRequest{Name: "blog"})
	require.NoError(t, err)
	assert.Len(t, releases.GetReleases(), 1, "placing a release again made a new one")
}

func TestAPruneSparesAnotherFolderOfTheSameName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"one", "two"} {
		resources := fmt.Sprintf(`
- {kind: Cluster, name: %[1]s, labels: {team: %[1]s}}
- {kind: Intent, name: %[1]s, allOf: [{selector: team=%[1]s}]}
- {kind: App, name: app-%[1]s, components: [{name: web, intent: %[1]s}]}
`, name)
		require.NoError(t, os.MkdirAll(filepath.Join(name, "deploy"), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(name, "deploy", "resources.yaml"), []byte(resources), 0o600))
	}
	sh, _ := newShell(t, server.Config{})
	sh.succeed(t, "apply", "one/deploy", "--prune")
	sh.succeed(t, "commit", "app", "app-one")

	sh.refuse(t, "app-one", "apply", "two/deploy", "--prune")
	sh.refuse(t, "--force", "apply", "two/deploy", "--prune", "--dry-run")
	assert.NotContains(t, sh.succeed(t, "get", "apps"), "app-two", "a refused apply stored something")
	// Applying without a prune first does not make the other's apps this folder's own.
	sh.succeed(t, "apply", "two/deploy")
	sh.refuse(t, "app-one", "apply", "two/deploy", "--prune")
	assert.Contains(t, sh.succeed(t, "get", "targets"), "app-one")

	forced := sh.run(t.Context(), "apply", "two/deploy", "--prune", "--force")
	require.Zero(t, forced.status, forced.stderr)
	assert.Contains(t, forced.stdout+forced.stderr, "default/one")
	assert.NotContains(t, sh.succeed(t, "get", "apps"), "app-one")
	assert.NotContains(t, sh.succeed(t, "get", "targets"), "app-one")
}
