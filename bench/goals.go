package main

import "fmt"

// A goal is one line of the table: a row of BenchmarkRatio, and the ratio that it should reach.
type goal struct {
	row            string
	work, baseline string
	unit           string
	bound          bound
}

const (
	meanTime = "sec/op"
	tailTime = "p99-sec"
	bytesPer = "B/op"
)

var goals = []goal{
	{"lookup", "property lookup through four hosts, over gRPC, 100,000 nodes, 32 callers", "the health check on the same server", meanTime, atLeast(0.8)},
	{"lookup", "its 99th percentile", "the health check's", tailTime, within(1.5)},
	{"etcd", "the same lookup on etcd, linearizable", "a bare linearizable etcd Get", meanTime, atLeast(1)},
	{"query", "1,000 lookups in one `:query`", "1,000 single calls", meanTime, atLeast(10)},
	{"hosted", "hosted nodes of one host, 100,000 nodes", "the same at 1,000 nodes", meanTime, within(1.5)},
	{"load", "loading a 100,000-node topology", "only parsing its YAML into a node tree", meanTime, within(1.5)},
	{"anchor", "the same with a YAML alias or escape in every node", "the same parsing", meanTime, within(1.5)},
	{"resolve", "the engine resolving a 10-term intent that matches 1% of 100,000 clusters", "a scan with Kubernetes' `labels.Selector`", meanTime, atLeast(100)},
	{"spread", "the same, also picking 3 of them in different zones", "the same scan, which picks nothing", meanTime, atLeast(100)},
	{"change", "changing one cluster among 100,000", "the same among 1,000", meanTime, within(2)},
	{"scale", "scaling a 5-node stack by 10,000", "the same by 10", meanTime, within(5)},
	{"render", "rendering a 100 KB JSON base with three overrides, uncached", "`encoding/json` into maps, merged and marshalled", meanTime, atLeast(3)},
	{"replan", "the engine planning 10,000 clusters again after one changed", "planning them from nothing", meanTime, atLeast(20)},
	{"bolt", "attribute writes on bolt, synced, from 32 callers", "the same from one caller", meanTime, atLeast(5)},
}

const (
	mostHeapMiB = 400
	// levelHeap is how far the heap may rise over the heap as loaded, and still count as level.
	levelHeap = 1.05
	// For ten times the input.
	mostTimeGrowth, mostMemoryGrowth = 15, 12
)

// A bound is a least speed or a greatest time, as a multiple of the baseline's.
type bound struct {
	factor  float64
	onSpeed bool
}

func atLeast(speed float64) bound { return bound{speed, true} }
func within(time float64) bound   { return bound{time, false} }

// judge returns the ratio of two times in the bound's own terms, and whether it is reached.
func (b bound) judge(berth, baseline float64) (ratio float64, reached bool) {
	if b.onSpeed {
		return baseline / berth, baseline/berth >= b.factor
	}
	return berth / baseline, berth/baseline <= b.factor
}

func (b bound) String() string {
	if b.onSpeed {
		return fmt.Sprintf("at least %g×", b.factor)
	}
	return fmt.Sprintf("at most %g×", b.factor)
}

func (b bound) describe(ratio float64) string {
	if b.onSpeed {
		return figure(ratio) + "× the speed"
	}
	return figure(ratio) + "× the time"
}
