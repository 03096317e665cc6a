package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// ResolveIntent resolves an intent. It joins the RPC's streaming form, so the answer may be of any size.
func (c *Client) ResolveIntent(ctx context.Context, request *berthv1.ResolveIntentRequest, options ...grpc.CallOption) (*berthv1.ResolveIntentResponse, error) {
	whole, err := joinParts(ctx, c.retry, c.StreamResolveIntent, &berthv1.StreamResolveIntentRequest{Request: request},
		options, (*berthv1.StreamResolveIntentResponse).GetPart)
	if err == nil {
		whole.ClusterGroups = joinGroups(whole.GetClusterGroups(), (*berthv1.ClusterGroup).GetGroupNumber)
	}
	return whole, err
}

// GetPlacement returns a saved placement. It joins the RPC's streaming form, so the answer may be of any size.
func (c *Client) GetPlacement(ctx context.Context, request *berthv1.GetPlacementRequest, options ...grpc.CallOption) (*berthv1.GetPlacementResponse, error) {
	streamed := &berthv1.StreamPlacementRequest{Name: request.GetName(), AllowStale: request.GetAllowStale()}
	whole, err := joinParts(ctx, c.retry, c.StreamPlacement, streamed, options, (*berthv1.StreamPlacementResponse).GetPart)
	if err == nil {
		whole.ClusterGroups = joinGroups(whole.GetClusterGroups(), (*berthv1.ClusterGroup).GetGroupNumber)
	}
	return whole, err
}

// ExplainConfig explains every key. It joins the RPC's streaming form, so the answer may be of any size.
func (c *Client) ExplainConfig(ctx context.Context, request *berthv1.ExplainConfigRequest, options ...grpc.CallOption) (*berthv1.ExplainConfigResponse, error) {
	whole, err := joinParts(ctx, c.retry, c.StreamExplainConfig, &berthv1.StreamExplainConfigRequest{Request: request},
		options, (*berthv1.StreamExplainConfigResponse).GetPart)
	if err == nil {
		whole.Keys = joinGroups(whole.GetKeys(), func(key *berthv1.KeyExplanation) [2]string {
			return [2]string{key.GetFile(), key.GetPath()}
		})
	}
	return whole, err
}

// PlanApp computes a plan. It joins the RPC's streaming form, so the answer may be of any size.
func (c *Client) PlanApp(ctx context.Context, request *berthv1.PlanAppRequest, options ...grpc.CallOption) (*berthv1.PlanAppResponse, error) {
	whole, err := joinParts(ctx, c.retry, c.StreamPlanApp, &berthv1.StreamPlanAppRequest{Request: request},
		options, (*berthv1.StreamPlanAppResponse).GetPart)
	if err == nil {
		whole.Groups = joinGroups(whole.GetGroups(), (*berthv1.ChangeGroup).GetNumber)
	}
	return whole, err
}

// PlanFleet plans every app. It joins the RPC's streaming form, so the answer may be of any size.
func (c *Client) PlanFleet(ctx context.Context, request *berthv1.PlanFleetRequest, options ...grpc.CallOption) (*berthv1.PlanFleetResponse, error) {
	whole, err := joinParts(ctx, c.retry, c.StreamPlanFleet, &berthv1.StreamPlanFleetRequest{Request: request},
		options, (*berthv1.StreamPlanFleetResponse).GetPart)
	if err == nil {
		whole.Apps = joinGroups(whole.GetApps(), (*berthv1.PlanAppResponse).GetApp)
		for _, plan := range whole.GetApps() {
			plan.Groups = joinGroups(plan.GetGroups(), (*berthv1.ChangeGroup).GetNumber)
		}
	}
	return whole, err
}

// joinParts reads a streamed answer. When the stream breaks it starts again, so
// that all the parts are from one revision.
func joinParts[Q, R any, P proto.Message](ctx context.Context, retry retrier,
	open func(context.Context, Q, ...grpc.CallOption) (grpc.ServerStreamingClient[R], error),
	request Q, options []grpc.CallOption, partOf func(*R) P,
) (P, error) {
	var whole, none P
	err := retry.do(ctx, func() error {
		whole = none
		stream, err := open(ctx, request, options...)
		if err != nil {
			return err
		}
		return receive(stream, func(message *R) error {
			whole = joined(whole, partOf(message))
			return nil
		})
	})
	if err != nil {
		return none, err
	}
	if !whole.ProtoReflect().IsValid() {
		return none, errors.New("the server ended its answer before the first part")
	}
	return whole, nil
}

// receive hands each message to use, until the stream ends or use fails.
func receive[R any](stream grpc.ServerStreamingClient[R], use func(*R) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := use(message); err != nil {
			return err
		}
	}
}

// joinGroups puts together the pieces of each group that was cut between parts.
func joinGroups[G proto.Message, N comparable](pieces []G, number func(G) N) []G {
	var groups []G
	for _, piece := range pieces {
		if last := len(groups) - 1; last >= 0 && number(groups[last]) == number(piece) {
			groups[last] = joined(groups[last], piece)
		} else {
			groups = append(groups, piece)
		}
	}
	return groups
}
