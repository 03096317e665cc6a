package topology

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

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
		if err := read(); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("read/nodes=", nodes), func(b *testing.B) {
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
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
