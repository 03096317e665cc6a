package plan

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/topology"
)

func weighted(weights ...uint32) []*placement.Cluster {
	clusters := make([]*placement.Cluster, len(weights))
	for i, weight := range weights {
		clusters[i] = &placement.Cluster{ID: placement.NewClusterID("", "c"+strconv.Itoa(i)), Weight: weight}
	}
	return clusters
}

func TestSharesAreWebstersOneInstanceAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		weights := make([]uint32, 1+random.IntN(12))
		most := []uint32{1, 5, placement.MaxWeight}[random.IntN(3)]
		for i := range weights {
			weights[i] = 1 + random.Uint32N(most)
		}
		clusters := weighted(weights...)
		lot := func(i int) uint64 {
			return xxhash.Sum64(appendText(appendText(appendText(nil, "app"), "default"), clusters[i].ID.Name))
		}
		want := make([]int, len(clusters))
		for total := range 60 {
			require.Equal(t, want, weightedShares("app", clusters, total), "%d by %v", total, weights)
			best := 0
			for i := range clusters {
				mine, theirs := uint64(weights[i])*uint64(2*want[best]+1), uint64(weights[best])*uint64(2*want[i]+1)
				if mine > theirs || mine == theirs && lot(i) < lot(best) {
					best = i
				}
			}
			want[best]++
		}
	}
}

func TestSharesAvoidTheAlabamaParadox(t *testing.T) {
	// By largest remainder these would be 5, 3, 2 of 10, but 6, 4, 1 of 11.
	clusters := weighted(53, 33, 14)
	assert.Equal(t, []int{6, 3, 1}, weightedShares("app", clusters, 10), "of 10")
	assert.Equal(t, []int{6, 4, 1}, weightedShares("app", clusters, 11), "of 11")
}

func TestTiesFallOnDifferentClustersForDifferentApps(t *testing.T) {
	wins := make([]int, 4)
	for app := range 2000 {
		wins[slices.Index(weightedShares(strconv.Itoa(app), weighted(1, 1, 1, 1), 1), 1)]++
	}
	assert.GreaterOrEqual(t, slices.Min(wins), 430, "the wins are %v", wins)
}

func TestDivideMovesOnlyWhatItMust(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var committed *Part
	for range 2000 {
		clusters := slices.DeleteFunc(weighted(1, 2, 1+random.Uint32N(3), 1, 4), func(*placement.Cluster) bool { return random.IntN(6) == 0 })
		var instances topology.IDs
		for id := range topology.ID(40) {
			if random.IntN(8) > 0 {
				instances = instances.Union(topology.IDsOf(id))
			}
		}
		if len(clusters) == 0 {
			continue
		}
		share, next := weightedShares("app", clusters, instances.Len()), &Part{Sharing: Divide}
		var all topology.IDs
		for i, ids := range divide(clusters, share, instances, committed, committed) {
			var could topology.IDs
			if before := committed.Target(clusters[i].ID); before != nil {
				could = before.Instances.Intersect(instances)
			}
			require.Equal(t, share[i], ids.Len())
			require.Equal(t, min(could.Len(), share[i]), ids.Intersect(could).Len(), "could keep %v, and got %v", could, ids)
			all, next.Targets = all.Union(ids), append(next.Targets, &Target{Cluster: clusters[i].ID, Instances: ids})
		}
		require.Equal(t, instances, all)
		committed = next
	}
}
