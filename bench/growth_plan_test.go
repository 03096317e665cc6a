package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func planOperations(tb testing.TB, count int) []operation {
	s := startWithFleet(tb, fleet(count))
	// Every target has the file that this changes, so no earlier work can be used again.
	change := s.overrideChanger(appFiles[0].Name)
	require.NoError(tb, change(0))
	s.putApp(tb)

	var planID string
	plan := func(int) error {
		resp, err := s.PlanApp(ctx, &berthv1.PlanAppRequest{Name: "shop"})
		planID = resp.GetPlanId()
		return expect(int(resp.GetSummary().GetCreate()+resp.GetSummary().GetReload()), count, err)
	}
	prepare := func(n int) error {
		if err := change(n); err != nil {
			return err
		}
		return plan(n)
	}
	commit := func(int) error {
		return failure(s.CommitApp(ctx, &berthv1.CommitAppRequest{Name: "shop", PlanId: planID}))
	}
	for n := range 2 {
		require.NoError(tb, prepare(n))
		require.NoError(tb, commit(n))
	}
	return []operation{
		{"plan a change to all", work{before: change, do: plan}},
		{"commit", work{before: prepare, do: commit}},
		{"roll back", each(func(int) error {
			resp, err := s.RollbackApp(ctx, &berthv1.RollbackAppRequest{Name: "shop"})
			return expect(int(resp.GetSummary().GetReload()), count, err)
		})},
		{"list all", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListTargets, &berthv1.ListTargetsRequest{})
			return expect(len(resp.GetTargets()), count, err)
		})},
		{"list one cluster's", each(func(n int) error {
			c := cluster(scatter(n, count), 0)
			resp, err := s.ListTargets(ctx, &berthv1.ListTargetsRequest{Cluster: c.GetProvider() + "/" + c.GetName()})
			return expect(len(resp.GetTargets()), 1, err)
		})},
	}
}

// putApp stores the app that planInput describes.
func (s *berth) putApp(tb testing.TB) {
	var files []*berthv1.ConfigFile
	for _, source := range appFiles {
		files = append(files, &berthv1.ConfigFile{Name: source.Name, Base: textFile(source.Name, source.Data), Interpolate: true})
	}
	require.NoError(tb, s.putTopology(stacks(1).template(), len(layers)))
	require.NoError(tb, failure(s.PutIntent(ctx, &berthv1.PutIntentRequest{Name: "everywhere", File: textFile("intent.yaml", everywhere)})))
	require.NoError(tb, failure(s.PutConfigSet(ctx, &berthv1.PutConfigSetRequest{Name: "app", Files: files, Overrides: []string{"tuning"}})))
	require.NoError(tb, failure(s.PutApp(ctx, &berthv1.PutAppRequest{Name: "shop", Deployment: deployment, Components: []*berthv1.Component{
		{Node: "compute_0", Intent: "everywhere", ConfigSets: []string{"app"}},
	}})))
}
