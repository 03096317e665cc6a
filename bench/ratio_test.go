package main

import (
	"slices"
	"testing"
)

// ratioRows sets up both sides of each row that a goal names.
var ratioRows = map[string]func(testing.TB, size) (berth, baseline work){
	"lookup": lookupRow, "etcd": etcdRow, "query": queryRow, "hosted": hostedRow, "load": loadRow, "anchor": anchorRow,
	"resolve": resolveRow, "spread": spreadRow, "change": changeRow, "scale": scaleRow,
	"render": renderRow, "replan": replanRow, "bolt": boltRow,
}

func rowNames() (names []string) {
	for _, g := range goals {
		names = append(names, g.row)
	}
	return slices.Compact(names)
}

func BenchmarkRatio(b *testing.B) {
	for _, name := range rowNames() {
		b.Run("row="+name, func(b *testing.B) {
			berth, baseline := ratioRows[name](b, full)
			alternate(b, ratioRounds, &side{name: "baseline", work: baseline}, &side{name: "berth", work: berth})
		})
	}
}

func TestBaselinesAgreeWithBerth(t *testing.T) {
	for _, name := range rowNames() {
		t.Run(name, func(t *testing.T) {
			berth, baseline := ratioRows[name](t, quick)
			berth.try(t)
			baseline.try(t)
		})
	}
}
