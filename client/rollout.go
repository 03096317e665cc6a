package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// ErrRolloutFailed is in the error of a wait whose release failed or was rolled back.
var ErrRolloutFailed = errors.New("the rollout failed")

// WaitForRollout returns once an app's rollout is complete and all its targets are healthy.
// It is [Client.WaitForRollouts] for one app.
func (c *Client) WaitForRollout(ctx context.Context, app string, release int32, progress func(*berthv1.AppStatus)) error {
	return c.WaitForRollouts(ctx, map[string]int32{app: release}, progress)
}

// WaitForRollouts returns once the rollout of each app is complete and all its targets are
// healthy. It takes the number of each app's release, as a commit returns it, or 0 for the current
// one. If a later commit replaces a release, it waits for that one.
//
// It ends with [ErrRolloutFailed] as soon as a rollout fails or is rolled back, or is complete
// with a failed target. It goes on through pauses, approvals, silent clusters and restarts of the
// server, so give ctx a deadline. If progress is not nil, it hears of each change of a status.
func (c *Client) WaitForRollouts(ctx context.Context, releases map[string]int32, progress func(*berthv1.AppStatus)) error {
	w := rolloutWait{client: c, releases: maps.Clone(releases), seen: map[string]*berthv1.AppStatus{}, progress: progress}
	// Healthy reports raise no event, so there is nothing to watch.
	for pause := firstPause; ; pause = min(2*pause, time.Second) {
		err := w.poll(ctx)
		if err != nil && (status.Code(err) != codes.Unavailable || len(w.seen) == 0) {
			return err
		}
		if len(w.releases) == 0 {
			return nil
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

type rolloutWait struct {
	client   *Client
	releases map[string]int32 // of the apps that are still waited for
	seen     map[string]*berthv1.AppStatus
	progress func(*berthv1.AppStatus)
}

func (w *rolloutWait) poll(ctx context.Context) error {
	listed := map[string]*berthv1.AppStatus{}
	if len(w.releases) > 1 {
		all, err := AllPages(ctx, w.client.ListAppStatuses, &berthv1.ListAppStatusesRequest{})
		if err != nil {
			return err
		}
		for _, s := range all.GetApps() {
			listed[s.GetApp()] = s
		}
	}
	for _, app := range slices.Sorted(maps.Keys(w.releases)) {
		s := listed[app]
		if s == nil {
			one, err := w.client.GetAppStatus(ctx, &berthv1.GetAppStatusRequest{Name: app, PageSize: 1})
			if err != nil {
				return err
			}
			s = &berthv1.AppStatus{App: app, Release: one.GetRelease(), Rollout: one.GetRollout(), Summary: one.GetSummary()}
		}
		if w.progress != nil && s.GetRelease() != 0 && !proto.Equal(s, w.seen[app]) {
			w.progress(s)
		}
		w.seen[app] = s
		if err := w.judge(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// judge returns an error for an app that has failed, and stops waiting for one that is done.
func (w *rolloutWait) judge(ctx context.Context, s *berthv1.AppStatus) error {
	app, state, sum := s.GetApp(), s.GetRollout().GetState(), s.GetSummary()
	switch {
	case s.GetRelease() == 0:
		return fmt.Errorf("app %q has no release to wait for; commit it first", app)
	case state == "failed" || state == "rolled_back":
		return fmt.Errorf("app %q: %w: %s", app, ErrRolloutFailed, s.GetRollout().GetReason())
	}
	if err := w.checkRollback(ctx, app, s.GetRelease()); err != nil {
		return err
	}
	w.releases[app] = s.GetRelease()
	switch {
	case state != "complete":
	case sum.GetFailed() > 0:
		return fmt.Errorf("app %q: %w on %d of its targets", app, ErrRolloutFailed, sum.GetFailed())
	case sum.GetWaiting()+sum.GetApplying()+sum.GetSilent()+sum.GetUnknown() == 0:
		delete(w.releases, app)
	}
	return nil
}

// checkRollback keeps the success of somebody's rollback from passing for that of the awaited release.
func (w *rolloutWait) checkRollback(ctx context.Context, app string, current int32) error {
	awaited := w.releases[app]
	if awaited == 0 || awaited == current {
		return nil
	}
	history, err := w.client.ListReleases(ctx, &berthv1.ListReleasesRequest{Name: app})
	for _, r := range history.GetReleases() {
		if r.GetNumber() > awaited && r.GetRollbackTo() != 0 {
			return fmt.Errorf("app %q: %w: release %d was rolled back to release %d", app, ErrRolloutFailed, awaited, r.GetRollbackTo())
		}
	}
	return err
}

// Heartbeat keeps a cluster, given as PROVIDER/NAME, from passing for silent. An agent runs it
// beside its own calls of ReportTargets. It reports as often as the server asks and goes on
// through outages. It ends with an error when ctx does or the server refuses.
func (c *Client) Heartbeat(ctx context.Context, cluster string) error {
	for interval := longestPause; ; {
		// Without a deadline, one call that hangs would silence the cluster.
		call, cancel := context.WithTimeout(ctx, max(interval, longestPause))
		response, err := c.ReportTargets(call, &berthv1.ReportTargetsRequest{Cluster: cluster})
		cancel()
		pause := firstPause
		if code := status.Code(err); err == nil {
			interval = time.Duration(max(response.GetHeartbeatSeconds(), 1)) * time.Second
			pause = interval
		} else if code == codes.Unavailable {
			pause = min(interval, longestPause)
		} else if code != codes.DeadlineExceeded {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// sleep fails as a call does when ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}
