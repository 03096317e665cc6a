package topology

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/tosca"
)

// BenchmarkLoad sets compiling beside reading the template, on stacks of five nodes.
func BenchmarkLoad(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		var text strings.Builder
		text.WriteString(chain(1, "type: Link", ""))
		for i := 1; i < nodes; i++ {
			if i%5 == 1 {
				fmt.Fprintf(&text, "    n%d:\n      type: Compute\n", i)
			} else {
				fmt.Fprintf(&text, "    n%d:\n      type: Link\n      properties:\n        v: text\n      requirements:\n        - host: n%d\n", i, i-1)
			}
		}
		bundle := tosca.Bundle{Entry: "t.yaml", Files: []tosca.File{{Name: "t.yaml", Data: text.String()}}}
		var template *tosca.Template
		read := func() (err error) { template, _, err = tosca.Load(bundle, limits.Default()); return err }
		require.NoError(b, read())
		b.Run(fmt.Sprint("read/nodes=", nodes), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, read())
			}
		})
		b.Run(fmt.Sprint("compile/nodes=", nodes), func(b *testing.B) {
			before := liveHeap()
			var d *Deployment
			for b.Loop() {
				d, _, _ = compile(template, nil, limits.Default())
			}
			b.ReportMetric((liveHeap()-before)/float64(len(d.Nodes())), "kept-B/node")
			runtime.KeepAlive(d)
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkProperty asks the top node of a random stack of five for a property of the bottom one.
func BenchmarkProperty(b *testing.B) {
	for _, nodes := range []int{1000, 100_000} {
		var text strings.Builder
		text.WriteString(chain(1, "type: Link", ""))
		for i := 1; i <= nodes; i++ {
			if i%5 == 1 {
				fmt.Fprintf(&text, "    n%d: {type: Compute, properties: {zone: z%[1]d}}\n", i)
			} else {
				fmt.Fprintf(&text, "    n%d: {type: Link, properties: {v: text}, requirements: [host: n%d]}\n", i, i-1)
			}
		}
		view, _ := mustLoad(b, text.String())
		var tops []string
		for _, stack := range rand.New(rand.NewPCG(1, 2)).Perm(nodes / 5) {
			tops = append(tops, fmt.Sprint("n", 5*stack+5))
		}
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			var found Lookup
			for i := 0; b.Loop(); i++ {
				found = view.Property(view.Find(tops[i%len(tops)]), Query{Name: "zone"})
			}
			require.True(b, found.Found())
		})
	}
}
