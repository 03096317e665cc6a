package api

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/fvbommel/sortorder"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource/app"
	"github.com/berth-io/berth/server/internal/resource/planning"
	"github.com/berth-io/berth/server/internal/resource/release"
	"github.com/berth-io/berth/server/internal/resource/rollouts"
	"github.com/berth-io/berth/server/internal/rollout"
)

func (d *deps) statusOf(s *db.Snapshot, name string) (*rollouts.Status, error) {
	return rollouts.StatusOf(s, name, time.Now(), d.agents.WatchedSince())
}

func (s *rolloutsService) GetAppStatus(ctx context.Context, req *berthv1.GetAppStatusRequest) (*berthv1.GetAppStatusResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err == nil {
		err = app.Kind.CheckExists(snapshot, req.GetName())
	}
	if err != nil {
		return nil, err
	}
	status, err := s.statusOf(snapshot, req.GetName())
	if err != nil {
		return nil, err
	}
	resp := &berthv1.GetAppStatusResponse{
		Release: status.Release, Rollout: rolloutToProto(status), Summary: statusSummaryToProto(status),
		Total: count32(len(status.Targets)), Revision: int64(snapshot.Revision()),
	}
	byKey := map[string]rollouts.TargetStatus{}
	for _, t := range status.Targets {
		key := db.Key(strconv.Itoa(int(t.State)), t.Component, t.Cluster.String())
		if page.after == "" || sortorder.NaturalLess(page.after, key) {
			byKey[key] = t
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(byKey), sortorder.NaturalCompare) {
		t := byKey[key]
		if note := planning.FailoverNote(snapshot, t.App, t.Component, t.Cluster); note != "" {
			t.Message += "; " + note
		}
		m := targetStatusToProto(t)
		if !page.take(key, proto.Size(m)) {
			break
		}
		resp.Targets = append(resp.Targets, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *rolloutsService) ListAppStatuses(ctx context.Context, req *berthv1.ListAppStatusesRequest) (*berthv1.ListAppStatusesResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListAppStatusesResponse{Total: count32(release.Heads.Len(snapshot)), Revision: int64(snapshot.Revision())}
	for head := range release.Heads.Scan(snapshot, "", page.after) {
		status, err := s.statusOf(snapshot, head.Name)
		if err != nil {
			// One app that cannot be read must not hide the others.
			status = &rollouts.Status{State: string(rollout.Failed), Reason: err.Error()}
		}
		m := &berthv1.AppStatus{App: head.Name, Release: status.Release, Rollout: rolloutToProto(status), Summary: statusSummaryToProto(status)}
		if !page.take(head.Name, proto.Size(m)) {
			break
		}
		resp.Apps = append(resp.Apps, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func rolloutToProto(s *rollouts.Status) *berthv1.RolloutStatus {
	if s.State == "" {
		return nil
	}
	return &berthv1.RolloutStatus{State: s.State, Stage: s.Stage, Reason: s.Reason}
}

func statusSummaryToProto(s *rollouts.Status) *berthv1.StatusSummary {
	count := func(state rollouts.State) int32 { return count32(s.Summary[state]) }
	return &berthv1.StatusSummary{
		Waiting: count(rollouts.Waiting), Applying: count(rollouts.Applying), Healthy: count(rollouts.Healthy),
		Failed: count(rollouts.Failed), Silent: count(rollouts.Silent), Unknown: count(rollouts.Unknown),
	}
}

func targetStatusToProto(t rollouts.TargetStatus) *berthv1.TargetStatus {
	m := &berthv1.TargetStatus{
		Component: t.Component, Cluster: clusterRefToProto(t.Cluster), State: t.State.String(), Message: t.Message,
		Hash: t.Hash, Release: t.Release, Stage: t.Stage,
	}
	if !t.Since.IsZero() {
		m.Since = timestamppb.New(t.Since)
	}
	return m
}
