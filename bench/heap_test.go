package main

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server"
)

// BenchmarkHeap reports the live heap of the whole process, memory storage included, with
// 100,000 nodes and 100,000 clusters loaded, and then as writes go on.
func BenchmarkHeap(b *testing.B) {
	const writes, step = 100_000, 25_000
	for _, row := range []struct {
		name      string
		requestID func() string
		retention time.Duration
	}{
		{"none", func() string { return "" }, 0},
		{"expiring as they come", rand.Text, 100 * time.Millisecond},
		{"all still kept", rand.Text, time.Hour},
	} {
		b.Run("row="+row.name, func(b *testing.B) {
			l := startLoaded(b, server.Config{RequestIDRetention: row.retention}, full)
			for done := 0; done <= writes; done += step {
				if done > 0 {
					require.NoError(b, l.write(done-step, step, row.requestID))
				}
				heap := liveMiB()
				b.Run(fmt.Sprint("side=", done), func(b *testing.B) {
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(heap, "live-MiB")
				})
			}
		})
	}
}

func TestHeapWritesSucceed(t *testing.T) {
	require.NoError(t, startLoaded(t, server.Config{}, quick).write(0, 100, rand.Text))
}

// loaded is a server with a topology and an inventory.
type loaded struct {
	*berth
	site  stacks
	fleet fleet
}

func startLoaded(tb testing.TB, config server.Config, z size) loaded {
	l := loaded{site: stacksOf(z.of(100_000)), fleet: fleet(z.of(100_000))}
	l.berth = startWithStacks(tb, config, l.site)
	require.NoError(tb, l.importFleet(l.fleet, l.fleet.csv()))
	return l
}

// write changes clusters all over the inventory, and as often an attribute of one of a
// twentieth of the stacks: what is stored changes, and hardly grows.
func (l loaded) write(first, count int, requestID func() string) error {
	err := together(callers, count, func(i int) error {
		n := first + i + 1
		if n%2 == 0 {
			return l.putCluster(cluster(scatter(n/2, int(l.fleet)), n), requestID())
		}
		node, _ := (l.site / 20).pick("app", n/2)
		return l.report(node, "0", n, requestID())
	})
	if err != nil {
		return err
	}
	return l.changeCluster(l.fleet, first+count+1)
}

func liveMiB() float64 {
	// The second collection empties the pools that the first one only demoted.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}
