package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
)

// A fleet is an inventory, as its number of clusters.
type fleet int

var labelKeys = []string{"region", "zone", "tier", "arch", "site"}

// cluster returns one version of a cluster. Its labels are of every selectivity, down to a
// site that no other cluster or version has.
func cluster(i, version int) *berthv1.Cluster {
	random := rand.New(rand.NewPCG(uint64(i), uint64(version)))
	return &berthv1.Cluster{Provider: fmt.Sprint("provider", i%5), Name: fmt.Sprint("edge-", i), Labels: map[string]string{
		"region": fmt.Sprint("r", random.IntN(50)), "zone": fmt.Sprint("z", random.IntN(10)),
		"tier": fmt.Sprint("t", random.IntN(4)), "arch": []string{"amd64", "arm64"}[random.IntN(2)],
		"site": fmt.Sprintf("s%016x", random.Uint64()),
	}}
}

func (f fleet) csv() string {
	var out strings.Builder
	out.WriteString("provider,name," + strings.Join(labelKeys, ","))
	for i := range int(f) {
		c := cluster(i, 0)
		out.WriteString("\n" + c.GetProvider() + "," + c.GetName())
		for _, key := range labelKeys {
			out.WriteString("," + c.GetLabels()[key])
		}
	}
	return out.String()
}

func (f fleet) yaml() string {
	var out strings.Builder
	for i := range int(f) {
		c := cluster(i, 0)
		fmt.Fprintf(&out, "- provider: %s\n  name: %s\n  labels:\n", c.GetProvider(), c.GetName())
		for _, key := range labelKeys {
			fmt.Fprintf(&out, "    %s: %s\n", key, c.GetLabels()[key])
		}
	}
	return out.String()
}

func (f fleet) inventory(tb testing.TB) *placement.Inventory {
	tb.Helper()
	clusters, _, err := placement.ReadClusters("fleet.csv", []byte(f.csv()), "", limits.Default())
	require.NoError(tb, err)
	return placement.NewInventory(clusters...)
}

// findCluster asks by label. A write leaves indexing to the first reader, so this belongs
// to the cost of the write.
func (s *berth) findCluster(c *berthv1.Cluster) error {
	resp, err := s.ListClusters(ctx, &berthv1.ListClustersRequest{Selector: "site=" + c.GetLabels()["site"]})
	if err := expect(len(resp.GetClusters()), 1, err); err != nil {
		return err
	}
	return expect(resp.GetClusters()[0].GetName(), c.GetName(), nil)
}

func (s *berth) importFleet(f fleet, document string) error {
	resp, err := s.ImportClusters(ctx, &berthv1.ImportClustersRequest{Document: document})
	if err := expect(fleet(resp.GetCreated()), f, err); err != nil {
		return err
	}
	return s.findCluster(cluster(0, 0))
}

func startWithFleet(tb testing.TB, f fleet) *berth {
	tb.Helper()
	s := start(tb, server.Config{})
	require.NoError(tb, s.importFleet(f, f.csv()))
	return s
}

func (s *berth) putCluster(c *berthv1.Cluster, requestID string) error {
	return failure(s.PutCluster(ctx, &berthv1.PutClusterRequest{
		Provider: c.GetProvider(), Name: c.GetName(), Labels: c.GetLabels(), RequestId: requestID,
	}))
}

func (s *berth) changeCluster(f fleet, n int) error {
	c := cluster(scatter(n, int(f)), n)
	if err := s.putCluster(c, ""); err != nil {
		return err
	}
	return s.findCluster(c)
}

func changeRow(tb testing.TB, z size) (berth, baseline work) {
	among := func(clusters int) work {
		f := fleet(z.of(clusters))
		s := startWithFleet(tb, f)
		return work{do: func(n int) error { return s.changeCluster(f, n) }}
	}
	return among(100_000), among(1000)
}

// selectors each match a thousandth of a fleet.
func selectors(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf("region=r%d,zone in (z%d,z%d),tier=t%d,arch!=s390x", i%50, i%10, (i+1+i/100)%10, i%4)
	}
	return all
}

// intent lists selectors under a key such as allOf.
func intent(key string, selectors []string) string {
	return key + ":\n  - selector: " + strings.Join(selectors, "\n  - selector: ") + "\n"
}

const spreadPicks = "pick: 3\nspreadBy: zone\n"

func resolveRow(tb testing.TB, z size) (berth, baseline work) {
	return resolveAgainstScan(tb, z, intent("allOf", selectors(10)))
}

func spreadRow(tb testing.TB, z size) (berth, baseline work) {
	return resolveAgainstScan(tb, z, intent("anyOf", selectors(10))+spreadPicks)
}

func resolveAgainstScan(tb testing.TB, z size, text string) (berth, baseline work) {
	inventory := fleet(z.of(100_000)).inventory(tb)
	parsed, _, err := placement.ReadIntent("intent.yaml", []byte(text), "bench", limits.Default())
	require.NoError(tb, err)
	scan := newScanner(tb, inventory, selectors(10))

	resolved, err := placement.Resolve(inventory, parsed, placement.Options{})
	require.NoError(tb, err)
	matched := slices.Clone(resolved.Mandatory)
	for _, group := range resolved.Groups {
		matched = append(matched, group.Clusters...)
	}
	slices.SortFunc(matched, placement.ClusterID.Compare)
	require.NotEmpty(tb, matched)
	require.Equal(tb, scan.matching(), matched, "Berth and the scan match different clusters")
	return work{do: func(int) error { return failure(placement.Resolve(inventory, parsed, placement.Options{})) }},
		work{do: func(int) error { return expect(len(scan.matching()), len(matched), nil) }}
}

// scanner is the baseline for resolving. Its selectors are parsed, and its clusters sorted
// and in memory, before the clock starts.
type scanner struct {
	ids       []placement.ClusterID
	labels    []labels.Set
	selectors []labels.Selector
}

func newScanner(tb testing.TB, inventory *placement.Inventory, selectors []string) *scanner {
	s := &scanner{}
	for c := range inventory.All() {
		s.ids, s.labels = append(s.ids, c.ID), append(s.labels, c.Labels.Map())
	}
	for _, text := range selectors {
		selector, err := labels.Parse(text)
		require.NoError(tb, err)
		s.selectors = append(s.selectors, selector)
	}
	return s
}

func (s *scanner) matching() (ids []placement.ClusterID) {
	for i, set := range s.labels {
		for _, selector := range s.selectors {
			if selector.Matches(set) {
				ids = append(ids, s.ids[i])
				break
			}
		}
	}
	return ids
}
