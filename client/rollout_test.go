package client_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func commitReplicas(t *testing.T, c *client.Client, app string, replicas int32) {
	t.Helper()
	_, err := c.PutIntent(t.Context(), &berthv1.PutIntentRequest{Name: "all", File: &berthv1.File{Content: &berthv1.File_Text{Text: "allOf: [{selector: '*'}]"}}})
	require.NoError(t, err)
	_, err = c.PutApp(t.Context(), &berthv1.PutAppRequest{Name: app, Components: []*berthv1.Component{{Name: "web", Intent: "all", Replicas: &replicas}}})
	require.NoError(t, err)
	plan, err := c.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: app})
	require.NoError(t, err)
	_, err = c.CommitApp(t.Context(), &berthv1.CommitAppRequest{Name: app, PlanId: plan.GetPlanId()})
	require.NoError(t, err)
}

func reportState(t *testing.T, c *client.Client, app, state string) {
	t.Helper()
	s, err := c.GetAppStatus(t.Context(), &berthv1.GetAppStatusRequest{Name: app})
	require.NoError(t, err)
	report := &berthv1.TargetReport{App: app, Component: "web", Hash: s.GetTargets()[0].GetHash(), State: state}
	_, err = c.ReportTargets(t.Context(), &berthv1.ReportTargetsRequest{Cluster: "p/one", Targets: []*berthv1.TargetReport{report}})
	require.NoError(t, err)
}

func TestWaitForRollouts(t *testing.T) {
	c := start(t)
	putCluster(t, c, "one")
	commitReplicas(t, c, "a", 1)
	commitReplicas(t, c, "b", 1)
	healed := map[string]bool{}
	require.NoError(t, c.WaitForRollouts(t.Context(), map[string]int32{"a": 1, "b": 0}, func(s *berthv1.AppStatus) {
		healed[s.GetApp()] = s.GetSummary().GetHealthy() == 1
		reportState(t, c, s.GetApp(), "healthy")
	}))
	assert.Equal(t, map[string]bool{"a": true, "b": true}, healed)

	commitReplicas(t, c, "a", 2)
	reportState(t, c, "a", "failed")
	require.ErrorIs(t, c.WaitForRollout(t.Context(), "a", 2, nil), client.ErrRolloutFailed)

	_, err := c.RollbackApp(t.Context(), &berthv1.RollbackAppRequest{Name: "a"})
	require.NoError(t, err)
	reportState(t, c, "a", "healthy")
	require.ErrorContains(t, c.WaitForRollout(t.Context(), "a", 2, nil), "release 2 was rolled back to release 1")
	assert.NoError(t, c.WaitForRollout(t.Context(), "a", 3, nil))
}

func TestHeartbeatMakesAClusterKnown(t *testing.T) {
	c := start(t)
	assert.Equal(t, codes.NotFound, status.Code(c.Heartbeat(t.Context(), "p/one")))
	putCluster(t, c, "one")
	commitReplicas(t, c, "a", 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- c.Heartbeat(ctx, "p/one") }()
	err := c.WaitForRollout(ctx, "a", 0, func(s *berthv1.AppStatus) {
		if s.GetSummary().GetApplying() == 1 {
			cancel()
		}
	})
	assert.Equal(t, codes.Canceled, status.Code(err))
	assert.Equal(t, codes.Canceled, status.Code(<-ended))
}
