//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveChart commits the target shop/web with testdata/chart. more is further fields of the app.
func (s *site) serveChart(values, more string) {
	s.t.Helper()
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "chart")))
	require.NoError(s.t, os.CopyFS(filepath.Join(s.dir, "chart"), os.DirFS("testdata/chart")))
	s.write("values.yaml", values)
	s.write("shop.yaml", fmt.Sprintf(`
kind: App
name: shop
components: [{name: web, intent: all, configSets: [web]}]
%s
---
kind: ConfigSet
name: web
files: [{name: shop.yaml, chart: chart, base: values.yaml, namespace: %s, keep: [Secret db stringData.password]}]
`, more, s.namespace))
	s.commit("shop")
}

func hooksRunOnceInTheirPhase(s *site) {
	s.serveChart("{image: v1, migration: v1}", "")
	a := s.startAgent()
	a.await("shop/web", "healthy")
	ran := []string{"prepare v1", "migrate v1", "announce v1"}
	assert.Equal(s.t, ran, s.jobsRun(s.namespace))
	s.awaitGone("Job", "announce")
	s.awaitGone("Job", "prepare")
	password := s.field("Secret", "db", "data", "password")
	require.NotEmpty(s.t, password)

	a.Kill()
	a = s.startAgent()
	a.await("shop/web", "healthy")
	assert.Equal(s.t, ran, s.jobsRun(s.namespace), "after a restart")

	s.serveChart("{image: v2, migration: failing}", "")
	a.await("shop/web", "failed", "pre-upgrade hook Job hooks/migrate", "ended with status 3")
	assert.Nil(s.t, s.get("ConfigMap", "notes-v2"), "nothing is applied after a hook has failed")
	s.uid("ConfigMap", "notes-v1")

	s.serveChart("{image: missing, migration: v2}", "")
	a.await("shop/web", "failed", "Deployment hooks/web")
	ran = append(ran, "migrate failing", "migrate v2")
	assert.Equal(s.t, ran, s.jobsRun(s.namespace), "the last hook waits for health")

	s.serveChart("{image: v1, migration: v1}", "")
	a.await("shop/web", "healthy")
	assert.Equal(s.t, append(ran, "migrate v1", "announce v1"), s.jobsRun(s.namespace))
	assert.Equal(s.t, password, s.field("Secret", "db", "data", "password"), "a kept value")
}

func aChartRollsOutInStages(canary *site, second *cluster) {
	t, rest := canary.t, new(*canary)
	rest.cluster = second
	canary.write("clusters.yaml", `
{kind: Cluster, provider: test, name: one, labels: {ring: canary}}
---
{kind: Cluster, provider: test, name: two}
---
{kind: Intent, name: all, allOf: [{selector: '!absent'}]}`)
	const stages = "rollout: {stages: [{name: canary, selector: ring=canary}, {name: rest}]}"
	runs := func(s *site, image string) {
		t.Helper()
		assert.Contains(t, s.field("Deployment", "web", "spec", "template", "spec", "containers"), "image:"+image)
		assert.Equal(t, image, s.field("Widget", "main", "spec", "image"))
		s.uid("ConfigMap", "notes-"+image)
	}

	rest.startAgent("--cluster=test/two", "--token="+otherToken).awaitLog("targets served")
	canary.serveChart("{image: v1, widget: true}", stages)
	canary.awaitStatus("shop", "waiting")
	assert.Nil(t, rest.get("Deployment", "web"), "the canary has no agent yet")
	canary.startAgent()
	canary.berth("status", "shop", "--wait", "--timeout=2m")
	for _, s := range []*site{canary, rest} {
		runs(s, "v1")
		assert.Equal(t, []string{"prepare v1", "migrate v1", "announce v1"}, s.jobsRun(s.namespace))
	}
	untouched := rest.field("Deployment", "web", "metadata", "generation")

	canary.serveChart("{image: missing, widget: true}", stages)
	status := canary.awaitStatus("shop", "failed", "Deployment rollout/web", "ProgressDeadlineExceeded", "ImagePullBackOff")
	t.Logf("berth status shop:\n%s", status)
	runs(canary, "missing")
	runs(rest, "v1")

	canary.berth("rollback", "app", "shop")
	canary.berth("status", "shop", "--wait", "--timeout=2m")
	runs(canary, "v1")
	assert.Nil(t, canary.get("ConfigMap", "notes-missing"))
	assert.Equal(t, untouched, rest.field("Deployment", "web", "metadata", "generation"))
	assert.Len(t, rest.jobsRun(rest.namespace), 3, "the second cluster has seen no change")
}
