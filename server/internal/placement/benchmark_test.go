package placement

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// fleetCluster has labels of every selectivity, down to a value of its own.
func (w world) fleetCluster(i int) *Cluster {
	return &Cluster{ID: ClusterID{fmt.Sprint("provider", i%5), fmt.Sprint("edge-", i)}, Weight: 1, Labels: LabelsOf(map[string]string{
		"region": fmt.Sprint("r", w.IntN(50)), "zone": fmt.Sprint("z", w.IntN(10)), "tier": fmt.Sprint("t", w.IntN(4)),
		"arch": fmt.Sprint("a", w.IntN(2)), "site": fmt.Sprint("s", w.Uint64()),
	})}
}

func fleet(n int) []*Cluster {
	w, clusters := newWorld(1, 1), make([]*Cluster, n)
	for i := range clusters {
		clusters[i] = w.fleetCluster(i)
	}
	return clusters
}

// BenchmarkResolve has ten terms that together match about 1% of 100,000 clusters.
func BenchmarkResolve(b *testing.B) {
	clusters := fleet(100_000)
	inv := NewInventory(clusters...)
	terms := make([]Term, 10)
	for i := range terms {
		s, err := ParseSelector(fmt.Sprintf("region=r%d,zone in (z%d,z%d),tier=t%d,arch!=none", i, i, (i+1)%10, i%4))
		require.NoError(b, err)
		terms[i].Selector = s
	}
	for name, intent := range map[string]*Intent{
		"allOf":  {AllOf: terms},
		"anyOf":  {Choices: []Choice{{AnyOf: terms, Pick: 3}}},
		"spread": {Choices: []Choice{{AnyOf: terms, Pick: 3, SpreadBy: "zone"}}},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NotNil(b, resolved(inv, intent, Options{}))
			}
		})
	}
}

func BenchmarkChangeOneCluster(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			inv, w := NewInventory(fleet(n)...), newWorld(2, 1)
			b.ReportAllocs()
			for b.Loop() {
				inv = inv.Apply([]*Cluster{w.fleetCluster(w.IntN(n))}, nil)
			}
		})
	}
}

func BenchmarkNewInventory(b *testing.B) {
	liveBytes := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			clusters := inOrder(fleet(n))
			var inv *Inventory
			before := liveBytes()
			for b.Loop() {
				inv = NewInventory(clusters...)
			}
			b.ReportMetric((liveBytes()-before)/float64(inv.Len()), "index-B/cluster")
			runtime.KeepAlive(inv)
			runtime.KeepAlive(clusters)
		})
	}
}
