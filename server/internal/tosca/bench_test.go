package tosca

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	yamlv4 "go.yaml.in/yaml/v4"
)

// stacks returns a template of 2n nodes: n machines, each with an application on it.
func stacks(n int) string {
	return v13 + `node_types:
  App:
    derived_from: SoftwareComponent
    properties:
      owner: {type: string}
topology_template:
  inputs:
    owner: {type: string, default: platform}
  node_templates:
` + lines(n, `    vm%[1]d:
      type: Compute
      capabilities:
        scalable:
          properties:
            min_instances: 1
            max_instances: 100
    app%[1]d:
      type: App
      properties:
        owner: {get_input: owner}
      requirements:
        - host:
            node: vm%[1]d
            capability: tosca.capabilities.Compute
            relationship: tosca.relationships.HostedOn`)
}

func BenchmarkLoad(b *testing.B) {
	const nodes = 100_000
	text := stacks(nodes / 2)
	b.Run("bare YAML parse", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, yamlv4.Load([]byte(text), new(yamlv4.Node)))
		}
	})
	b.Run("template", func(b *testing.B) {
		before := liveHeap()
		var template *Template
		for b.Loop() {
			template = mustLoad(b, text)
		}
		b.ReportMetric((liveHeap()-before)/nodes, "kept-B/node")
		runtime.KeepAlive(template)
	})
	b.Run("one node", func(b *testing.B) {
		for b.Loop() {
			mustLoad(b, oneNode)
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
