package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func clusterOperations(tb testing.TB, count int) []operation {
	f := fleet(count)
	s, csv, yaml := startWithFleet(tb, f), f.csv(), f.yaml()
	putIntent := func(version int) error {
		text := intent("allOf", []string{fmt.Sprint("tier!=t", version%2)})
		return failure(s.PutIntent(ctx, &berthv1.PutIntentRequest{Name: "most", File: textFile("most.yaml", text)}))
	}
	commit := func(int) error { return failure(s.CommitIntent(ctx, &berthv1.CommitIntentRequest{Name: "most"})) }
	require.NoError(tb, putIntent(0))
	require.NoError(tb, commit(0))
	return []operation{
		{"import CSV", onNewServer(func(s *berth) error { return s.importFleet(f, csv) })},
		{"import YAML", onNewServer(func(s *berth) error { return s.importFleet(f, yaml) })},
		{"list all", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListClusters, &berthv1.ListClustersRequest{})
			return expect(len(resp.GetClusters()), count, err)
		})},
		{"list by selector", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListClusters, &berthv1.ListClustersRequest{Selector: "tier=t0"})
			return expect(len(resp.GetClusters()), int(resp.GetTotal()), err)
		})},
		{"resolve", each(func(int) error { return s.resolve(intent("anyOf", selectors(10))+spreadPicks, false) })},
		{"resolve and explain", each(func(int) error { return s.resolve(everywhere, true) })},
		{"commit a placement", work{before: putIntent, do: commit}},
		{"get a placement", each(func(int) error {
			return failure(receiveAll(s.StreamPlacement(ctx, &berthv1.StreamPlacementRequest{Name: "most"})))
		})},
		{"delete, put and find one", each(func(n int) error {
			c := cluster(scatter(n, count), 0)
			if _, err := s.DeleteCluster(ctx, &berthv1.DeleteClusterRequest{Provider: c.GetProvider(), Name: c.GetName()}); err != nil {
				return err
			}
			return s.changeCluster(f, n)
		})},
	}
}

func termOperations(tb testing.TB, count int) []operation {
	s, text := startWithFleet(tb, 10_000), intent("anyOf", selectors(count))+spreadPicks
	return []operation{{"read and resolve an intent", each(func(int) error { return s.resolve(text, false) })}}
}

func (s *berth) resolve(intent string, explain bool) error {
	req := &berthv1.ResolveIntentRequest{File: textFile("intent.yaml", intent), Explain: explain}
	return failure(receiveAll(s.StreamResolveIntent(ctx, &berthv1.StreamResolveIntentRequest{Request: req})))
}
