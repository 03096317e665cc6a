//go:build kubernetes

package kubernetes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-io/berth/internal/etcdtest"
)

// BenchmarkIdleAgent gives an agent 100 targets of 20 objects, and then watches it for a minute.
// The goals are under 150 MiB and no writes, of which a dry run counts as one.
func BenchmarkIdleAgent(b *testing.B) {
	const targets, idle = 100, time.Minute
	buildAgent(b)
	c := launchCluster(b, etcdtest.Start(b), "idle")
	c.awaitReady(b)
	s := newSite(b, c, "idle")
	components := map[string][]string{}
	for i := range targets {
		name := fmt.Sprintf("part-%d", i)
		objects := []string{
			deployment(name, "v1", 1),
			fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}", name),
			fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}", name),
			fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}", name),
		}
		for j := range 8 {
			text := strings.Repeat(fmt.Sprintf("%04d%04d", i, j), 128)
			objects = append(objects, configMap(fmt.Sprintf("%s-%d", name, j), text),
				fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s-%d}, stringData: {key: k%s}}", name, j, text))
		}
		components[name] = objects
	}
	s.release("fleet", components)

	began, a := time.Now(), s.startAgent()
	for healthy := 0.0; healthy < targets; {
		await(b, "another target is healthy", func() bool { return a.metric(`berth_agent_targets{state="healthy"}`) > healthy })
		healthy = a.metric(`berth_agent_targets{state="healthy"}`)
	}
	applying := time.Since(began)

	const requests = "berth_agent_kubernetes_requests_total"
	time.Sleep(5 * time.Second) // The last events of the rollout are not idleness.
	all, reads := a.metric(requests), a.metric(requests+`{method="get"}`)
	for b.Loop() {
		time.Sleep(idle)
	}
	all, reads = a.metric(requests)-all, a.metric(requests+`{method="get"}`)-reads
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(a.metric("process_resident_memory_bytes")/(1<<20), "MiB")
	b.ReportMetric(reads/float64(b.N), "reads/min")
	b.ReportMetric((all-reads)/float64(b.N), "writes/min")
	b.ReportMetric(applying.Seconds(), "s-to-apply")
}
