package placement

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These numbers decide where applications run. If they change, every selection that is not saved moves.
func TestRendezvousVectors(t *testing.T) {
	for _, v := range []struct {
		intent     string
		id         ClusterID
		weight     uint32
		hash, cost uint64
	}{
		{"", ClusterID{"default", "a"}, 1, 0xab01ccfbca39e5da, 0x9503ba7b000000},
		{"web", ClusterID{"aws", "edge1"}, 1, 0xe0449f897c06406a, 0x30e01c26000000},
		{"web", ClusterID{"aws", "edge2"}, 2, 0xfad6659439ad2b7a, 0x3c31434800000},
		{"shop", ClusterID{"azure", "zürich"}, 2147483647, 0x212ab7fada9830e8, 0x5e58b62},
	} {
		assert.Equal(t, score{v.hash, v.cost}, scoreOf(v.intent, &Cluster{ID: v.id, Weight: v.weight}), "%q on %s", v.intent, v.id)
	}
}

func TestRendezvousCostIsTheLogarithmAndNeverRises(t *testing.T) {
	w := newWorld(1, 1)
	for range 10_000 {
		hash := min(w.Uint64()>>w.IntN(64)|1, math.MaxUint64-1<<32)
		cost := rendezvousCost(hash, 1)
		require.InDelta(t, 64-math.Log2(float64(hash)), float64(cost)/(1<<56), 1e-8, "the cost of %#x", hash)
		higher := hash + w.Uint64N(1<<32)
		require.LessOrEqual(t, rendezvousCost(higher, 1), cost, "%#x costs more than %#x", higher, hash)
	}
}

func TestSharesFollowWeights(t *testing.T) {
	const intents = 10_000
	for _, weights := range [][]uint32{{1, 1, 2}, {1, 1, 1, 1}, {MaxWeight, MaxWeight / 3}} {
		var clusters []*Cluster
		var total float64
		for i, weight := range weights {
			clusters = append(clusters, &Cluster{ID: ClusterID{"p", fmt.Sprint("c", i)}, Weight: weight})
			total += float64(weight)
		}
		inv, picks := NewInventory(clusters...), map[ClusterID]float64{}
		for i := range intents {
			intent := &Intent{Name: fmt.Sprint("app-", i), Choices: []Choice{{AnyOf: []Term{{}}, Pick: 1}}}
			picks[resolved(inv, intent, Options{}).Selected[0]]++
		}
		for _, c := range clusters {
			got, want := 100*picks[c.ID]/intents, 100*float64(c.Weight)/total
			t.Logf("weights %v: %s has %.1f%%", weights, c.ID, got)
			assert.InDelta(t, want, got, 2, "weights %v: the share of %s", weights, c.ID)
		}
	}
}
