//go:build kubernetes

package kubernetes

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func pruningSurvivesARestart(s *site) {
	s.release("shop", map[string][]string{"web": {configMap("stays", ""), configMap("goes", "")}, "api": {deployment("api", "v1", 2)}})
	a := s.startAgent()
	a.await("shop/web", "healthy")
	a.await("shop/api", "healthy")
	stays := s.uid("ConfigMap", "stays")

	a.Kill()
	s.serve(configMap("stays", ""))
	a = s.startAgent()
	a.await("shop/api", "removed")
	var pods corev1.PodList
	require.NoError(s.t, s.List(s.t.Context(), &pods, client.InNamespace(s.namespace)))
	assert.Empty(s.t, pods.Items, "a removed target runs nothing")
	assert.Nil(s.t, s.get("Deployment", "api"))
	s.awaitGone("ConfigMap", "goes")
	assert.Equal(s.t, stays, s.uid("ConfigMap", "stays"))
	await(s.t, "only the store's and one target's record are left", func() bool {
		var records corev1.ConfigMapList
		require.NoError(s.t, s.List(s.t.Context(), &records, client.InNamespace("inventory-prune"), client.HasLabels{"berth.io/inventory"}))
		return len(records.Items) == 2
	})

	a.Kill()
	mistyped := s.startAgent("--cluster=test/two", "--token="+otherToken)
	assert.Equal(s.t, 1, mistyped.Wait())
	assert.Contains(s.t, mistyped.log(), "was applied for the cluster test/one")
	assert.Equal(s.t, stays, s.uid("ConfigMap", "stays"))
}

func protectedObjectsStay(s *site) {
	const prune = `berth.io/prune: "true"`
	claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {%s}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: %s, annotations: {%s}}}"
	s.serve(configMap("unmarked", ""), configMap("recreated", ""), configMap("marked-later", ""),
		configMap("marked", "", `berth.io/prune: "false"`), configMap("helm", "", "helm.sh/resource-policy: keep"),
		fmt.Sprintf(claim, "data", ""), fmt.Sprintf(claim, "scratch", prune),
		fmt.Sprintf(namespace, "protected", prune), fmt.Sprintf(namespace, "protected-unmarked", ""), fmt.Sprintf(namespace, "protected-empty", prune))
	a := s.startAgent()
	a.await("shop/web", "applying", "PersistentVolumeClaim")
	a.Kill()
	s.patch("ConfigMap", "marked-later", `{"metadata": {"annotations": {"berth.io/prune": "false"}}}`)
	require.NoError(s.t, s.Delete(s.t.Context(), s.object("ConfigMap", "recreated")))
	for _, name := range []string{"recreated", "copied-labels"} {
		s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, labels: {berth.io/managed: "true"}, annotations: {berth.io/target: shop/web}}}`)
	}

	s.berth("delete", "app", "shop")
	s.startAgent().await("shop/web", "removed")
	assert.Nil(s.t, s.get("ConfigMap", "unmarked"))
	assert.Nil(s.t, s.get("PersistentVolumeClaim", "scratch"))
	assert.Nil(s.t, s.get("Namespace", "protected-empty"))
	for _, name := range []string{"recreated", "copied-labels", "marked", "marked-later", "helm"} {
		s.uid("ConfigMap", name)
	}
	s.uid("PersistentVolumeClaim", "data")
	s.uid("Namespace", "protected-unmarked")
	s.uid("Namespace", "protected")
}

func anObjectMovesBetweenTargets(s *site) {
	shared, filler := configMap("shared", "first"), configMap("filler", "")
	s.release("shop", map[string][]string{"api": {shared, filler}})
	a := s.startAgent()
	a.await("shop/api", "healthy")
	uid := s.uid("ConfigMap", "shared")

	// The target that it moves to is broken at first, so for a while nobody applies it.
	s.release("shop", map[string][]string{"web": {shared, deployment("web", `""`, 1)}})
	a.await("shop/web", "failed")
	s.awaitGone("ConfigMap", "filler")
	a.Kill()
	a = s.startAgent()
	s.serve(shared)
	a.await("shop/web", "healthy")
	assert.Equal(s.t, uid, s.uid("ConfigMap", "shared"))
	assert.Equal(s.t, "shop/web", s.field("ConfigMap", "shared", "metadata", "annotations", "berth.io/target"))

	s.release("blog", map[string][]string{"web": {configMap("shared", "second")}})
	a.await("blog/web", "failed", "ConfigMap move/shared belongs to the target shop/web")
	assert.Equal(s.t, "first", s.field("ConfigMap", "shared", "data", "value"))

	s.berth("delete", "app", "shop")
	a.await("blog/web", "healthy")
	a.await("shop/web", "removed")
	assert.Equal(s.t, uid, s.uid("ConfigMap", "shared"))
	assert.Equal(s.t, "second", s.field("ConfigMap", "shared", "data", "value"))

	s.berth("delete", "app", "blog")
	s.awaitGone("ConfigMap", "shared")
}

func nothingIsDeletedWithoutBerth(s *site) {
	s.serve(configMap("settings", "right"), deployment("web", "v1", 1))
	a := s.startAgent()
	a.await("shop/web", "healthy")
	uids := func() []string { return []string{s.uid("ConfigMap", "settings"), s.uid("Deployment", "web")} }
	before := uids()

	s.server.Kill()
	s.patch("ConfigMap", "settings", `{"data": {"value": "wrong"}}`)
	await(s.t, "drift is undone while Berth is down", func() bool { return s.field("ConfigMap", "settings", "data", "value") == "right" })
	a.Kill()
	a = s.startAgent()
	a.awaitLog("out of touch with Berth")
	status, _ := a.get("/readyz")
	assert.Equal(s.t, http.StatusServiceUnavailable, status)
	assert.Equal(s.t, before, uids(), "Berth is down")

	s.setAgentToken("renewed-" + agentToken)
	s.server.Start()
	a.awaitLog("token")
	assert.Equal(s.t, before, uids(), "the token is revoked")

	s.server.Kill()
	s.setAgentToken(agentToken)
	require.NoError(s.t, os.Remove(filepath.Join(s.server.Dir, "berth.db")))
	s.server.Start()
	a.await("shop/web", "applying", "holding back the deletion of ConfigMap lost-berth/settings, Deployment lost-berth/web", "never had a release")
	assert.Equal(s.t, before, uids(), "Berth is empty")

	s.release("blog", map[string][]string{"web": {configMap("blog", "")}})
	a.await("blog/web", "healthy")
	a.await("shop/web", "applying", "holding back", "berth store confirm")
	assert.Equal(s.t, before, uids(), "Berth has another store")
	assert.Equal(s.t, 1, int(a.metric("berth_agent_held_targets")))

	s.berth("store", "confirm")
	a.await("shop/web", "removed")
	assert.Nil(s.t, s.get("Deployment", "web"))
}

func nothingIsDeletedAfterARestore(s *site) {
	s.serve(configMap("old", ""))
	s.berth("backup", "backup")
	s.release("shop", map[string][]string{"web": {configMap("old", ""), configMap("newer", "")}, "api": {configMap("api", "")}})
	a := s.startAgent()
	a.await("shop/web", "healthy")
	a.await("shop/api", "healthy")
	newer, api := s.uid("ConfigMap", "newer"), s.uid("ConfigMap", "api")

	s.berth("restore", "backup", "--force")
	for range 2 {
		a.await("shop/web", "healthy", "holding back the deletion of ConfigMap restore/newer", "restored from a backup", "berth store confirm")
		a.await("shop/api", "applying", "holding back the deletion of ConfigMap restore/api")
		assert.Equal(s.t, []string{newer, api}, []string{s.uid("ConfigMap", "newer"), s.uid("ConfigMap", "api")})
		a.Kill()
		a = s.startAgent()
	}

	s.berth("store", "confirm")
	s.awaitGone("ConfigMap", "newer")
	s.awaitGone("ConfigMap", "api")
	s.uid("ConfigMap", "old")
}
