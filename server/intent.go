package server

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/state"
)

// intentService serves berth.v1.IntentResolver.
type intentService struct {
	berthv1.UnimplementedIntentResolverServer
	*deps
}

func newIntentService(d *deps) *intentService { return &intentService{deps: d} }

func (s *intentService) PutIntent(ctx context.Context, req *berthv1.PutIntentRequest) (*berthv1.PutIntentResponse, error) {
	file, source, err := intentSource(req)
	if err != nil {
		return nil, err
	}
	intent, warnings, err := state.PrepareIntent(req.GetName(), file, source, s.limits)
	if err != nil {
		return nil, err
	}
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.PutIntentResponse, error) {
		if err := tx.CheckIntentRevision(intent.Name, req.IfRevision); err != nil {
			return nil, err
		}
		tx.PutIntent(intent)
		_, revision, err := tx.Intent(intent.Name)
		if err != nil {
			return nil, err
		}
		return &berthv1.PutIntentResponse{
			Intent:   intentToProto(intent, revision),
			Warnings: firstWarnings(slices.Concat(warnings, tx.IntentWarnings(intent.Name))),
			Revision: int64(tx.Revision()),
		}, nil
	})
}

func (s *intentService) GetIntent(ctx context.Context, req *berthv1.GetIntentRequest) (*berthv1.GetIntentResponse, error) {
	snap, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	intent, revision, err := snap.Intent(req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetIntentResponse{Intent: intentToProto(intent, revision), Revision: int64(snap.Revision())}, nil
}

func (s *intentService) DeleteIntent(ctx context.Context, req *berthv1.DeleteIntentRequest) (*berthv1.DeleteIntentResponse, error) {
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.DeleteIntentResponse, error) {
		if err := tx.CheckIntentRevision(req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		if err := tx.DeleteIntent(req.GetName()); err != nil {
			return nil, err
		}
		return &berthv1.DeleteIntentResponse{Revision: int64(tx.Revision())}, nil
	})
}

func (s *intentService) ListIntents(ctx context.Context, req *berthv1.ListIntentsRequest) (*berthv1.ListIntentsResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	snap, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	resp := &berthv1.ListIntentsResponse{Total: count32(snap.IntentCount()), Revision: int64(snap.Revision())}
	for found := range snap.Intents(page.after) {
		// One that cannot be read is listed by name alone; GetIntent says what is wrong with it.
		m := &berthv1.Intent{Name: found.Name, Revision: int64(found.Revision)}
		if intent, err := found.Value(); err == nil {
			m = intentToProto(intent, found.Revision)
		}
		if !page.take(found.Name, proto.Size(m)) {
			break
		}
		resp.Intents = append(resp.Intents, m)
	}
	resp.NextPageToken = page.nextToken()
	return resp, nil
}

func (s *intentService) CommitIntent(ctx context.Context, req *berthv1.CommitIntentRequest) (*berthv1.CommitIntentResponse, error) {
	return write(ctx, s.deps, req, func(tx *state.Tx) (*berthv1.CommitIntentResponse, error) {
		if err := tx.CheckIntentRevision(req.GetName(), req.IfRevision); err != nil {
			return nil, err
		}
		resolution, err := tx.ResolveIntent(req.GetName(), req.GetRebalance())
		if err != nil {
			return nil, err
		}
		added, removed, err := tx.SavePlacement(req.GetName(), &resolution.Placement, resolution.Warnings)
		if err != nil {
			return nil, err
		}
		return &berthv1.CommitIntentResponse{
			Added: clusterRefsToProto(added[:min(len(added), state.MostChangesListed)]), AddedCount: count32(len(added)),
			Removed: clusterRefsToProto(removed[:min(len(removed), state.MostChangesListed)]), RemovedCount: count32(len(removed)),
			SelectedCount: count32(len(resolution.Selected)), Warnings: firstWarnings(resolution.Warnings), Revision: int64(tx.Revision()),
		}, nil
	})
}

func (s *intentService) GetPlacement(ctx context.Context, req *berthv1.GetPlacementRequest) (*berthv1.GetPlacementResponse, error) {
	snap, err := s.snapshot(ctx, req)
	if err != nil {
		return nil, err
	}
	p, revision, err := snap.Placement(req.GetName())
	if err != nil {
		return nil, err
	}
	return &berthv1.GetPlacementResponse{
		MandatoryClusters: clusterRefsToProto(p.Mandatory), ClusterGroups: clusterGroupsToProto(p.Groups),
		Selected: clusterRefsToProto(p.Selected), Warnings: problemsToProto(p.Warnings),
		CommittedRevision: int64(revision), Revision: int64(snap.Revision()),
	}, nil
}

func (s *intentService) StreamPlacement(req *berthv1.StreamPlacementRequest, stream grpc.ServerStreamingServer[berthv1.StreamPlacementResponse]) error {
	whole, err := s.GetPlacement(stream.Context(), &berthv1.GetPlacementRequest{Name: req.GetName(), AllowStale: req.GetAllowStale()})
	if err != nil {
		return err
	}
	for part := range parts(whole) {
		if err := stream.Send(&berthv1.StreamPlacementResponse{Part: part}); err != nil {
			return err
		}
	}
	return nil
}
