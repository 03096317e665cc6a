//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/test/internal/berthproc"
)

const fleetSize = 1000

// BenchmarkFleet times `berth plan` of one file on a fleet, from start to exit, against the
// real program run for each cluster. That is run for a sample of them, and multiplied.
func BenchmarkFleet(b *testing.B) {
	const chart = "chart: charts/storefront, base: ci.yaml"
	helm := []string{"helm", "template", "r", "charts/storefront", "--values", "ci.yaml"}
	for _, c := range []struct {
		name, file, override string
		program              []string
	}{
		{"a chart with 10 sets of values", chart, "env: {SHARD: '${cluster.labels.shard}'}", helm},
		{"a chart with 1000 sets of values", chart, "env: {CLUSTER: '${cluster.name}'}", helm},
		{
			"a kustomization with a patch for each cluster", "manifests: k8s/production",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: mailer, labels: {cluster: '${cluster.name}'}}}",
			[]string{"kustomize", "build", "k8s/production"},
		},
	} {
		b.Run(c.name, func(b *testing.B) {
			berthproc.Binary(b)
			enterFleet(b, c.file, c.override)
			const sample = 20
			start := time.Now()
			for range sample {
				reference(b, c.program[0], c.program[1:]...)
			}
			baseline := time.Since(start) * fleetSize / sample
			for b.Loop() {
				require.Contains(b, berthproc.Run(b, "", "plan", "fleet.yaml"), fmt.Sprint(fleetSize, " to create"))
			}
			b.ReportMetric(baseline.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "times-faster")
		})
	}
}

func enterFleet(b *testing.B, file, override string) {
	folder := b.TempDir()
	require.NoError(b, os.CopyFS(folder, os.DirFS(example)))
	var clusters strings.Builder
	clusters.WriteString("name,shard\n")
	for i := range fleetSize {
		fmt.Fprintf(&clusters, "edge-%d,s%d\n", i, i%10)
	}
	for name, text := range map[string]string{
		"clusters.csv": clusters.String(), "ci.yaml": "{sessionKey: fixed, cache: {enabled: true}}", "override.yaml": override,
		"fleet.yaml": `
{kind: Cluster, inventory: clusters.csv}
---
{kind: Intent, name: all, allOf: [{selector: shard}]}
---
{kind: App, name: shop, components: [{name: web, intent: all, configSets: [shop]}]}
---
{kind: Overrides, name: each, documents: {objects.yaml: override.yaml}}
---
{kind: ConfigSet, name: shop, overrides: [each], files: [{name: objects.yaml, interpolate: true, ` + file + `}]}`,
	} {
		write(b, filepath.Join(folder, name), text)
	}
	b.Chdir(folder)
}
