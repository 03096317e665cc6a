package client

import (
	"context"
	"errors"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// errStopped unwinds a watch whose caller has left the loop.
var errStopped = errors.New("stopped")

// FollowEvents yields each event once, in order, and resumes for as long as it
// takes when the watch breaks. It ends with an error when ctx does or the server
// refuses; OUT_OF_RANGE means that events were dropped before they could be read.
func (c *Client) FollowEvents(ctx context.Context, request *berthv1.WatchEventsRequest) iter.Seq2[*berthv1.Event, error] {
	return func(yield func(*berthv1.Event, error) bool) {
		next := &berthv1.WatchEventsRequest{}
		proto.Merge(next, request)
		var last *berthv1.Event
		err := c.keepWatching(ctx, func(ctx context.Context) (bool, error) {
			return watch(ctx, c.WatchEvents, proto.CloneOf(next), func(message *berthv1.WatchEventsResponse) error {
				for _, event := range message.GetEvents() {
					// A watch that broke within a revision sends that revision again.
					if last != nil && !isAfter(event, last) {
						continue
					}
					last = &berthv1.Event{Revision: event.GetRevision(), Index: event.GetIndex()}
					if !yield(event, nil) {
						return errStopped
					}
				}
				next.AfterRevision = new(message.GetRevision())
				return nil
			})
		})
		if !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func isAfter(a, b *berthv1.Event) bool {
	if a.GetRevision() != b.GetRevision() {
		return a.GetRevision() > b.GetRevision()
	}
	return a.GetIndex() > b.GetIndex()
}

// TargetUpdate is a change to the committed targets, or all of them.
type TargetUpdate struct {
	// Complete says that Targets is all there is: forget any other target.
	Complete bool
	// Targets are new or changed.
	Targets []*berthv1.Target
	// Removed are gone.
	Removed []*berthv1.TargetRef
	// Revision is the revision to resume after.
	Revision int64
	// Store says which store this is. Look at it before you delete what the update lacks.
	Store *berthv1.StoreState
}

// FollowTargets yields all the targets, unless the request has a revision to
// resume after, and then each commit's changes, whole. It resumes for as long as
// it takes when the watch breaks, and yields all the targets again if it has
// fallen too far behind or finds another store. It ends with an error when ctx does
// or the server refuses.
func (c *Client) FollowTargets(ctx context.Context, request *berthv1.WatchTargetsRequest) iter.Seq2[TargetUpdate, error] {
	return func(yield func(TargetUpdate, error) bool) {
		follower := targetFollower{client: c, next: &berthv1.WatchTargetsRequest{}, yield: yield}
		proto.Merge(follower.next, request)
		if err := c.keepWatching(ctx, follower.follow); !errors.Is(err, errStopped) {
			yield(TargetUpdate{}, err)
		}
	}
}

type targetFollower struct {
	client *Client
	next   *berthv1.WatchTargetsRequest // without a revision until the targets are listed
	store  *berthv1.StoreState          // as it was last delivered
	yield  func(TargetUpdate, error) bool
}

func (f *targetFollower) follow(ctx context.Context) (opened bool, err error) {
	if f.next.AfterRevision == nil {
		if err := f.list(ctx); err != nil {
			return false, err
		}
	}
	var pending TargetUpdate
	first := true
	opened, err = watch(ctx, f.client.WatchTargets, proto.CloneOf(f.next), func(message *berthv1.WatchTargetsResponse) error {
		if first && f.store != nil && !proto.Equal(f.store, message.GetStore()) {
			return status.Error(codes.OutOfRange, "the store is not as it was")
		}
		first = false
		pending.Targets = append(pending.Targets, message.GetTargets()...)
		pending.Removed = append(pending.Removed, message.GetRemoved()...)
		pending.Revision, pending.Store = message.GetRevision(), message.GetStore()
		if message.GetMore() {
			return nil
		}
		update := pending
		pending = TargetUpdate{}
		return f.deliver(update)
	})
	if status.Code(err) == codes.OutOfRange {
		f.next.AfterRevision = nil
		return opened, status.Errorf(codes.Unavailable, "listing the targets again: %s", status.Convert(err).Message())
	}
	return opened, err
}

func (f *targetFollower) list(ctx context.Context) error {
	all, err := f.client.AllTargets(ctx, &berthv1.ListTargetsRequest{Cluster: f.next.GetCluster(), App: f.next.GetApp()})
	if err != nil {
		return err
	}
	return f.deliver(all)
}

// AllTargets lists the targets as one complete update. Unlike [AllPages], it never joins the
// pages of two stores, and it tries again when a write came between two pages of one cluster.
func (c *Client) AllTargets(ctx context.Context, request *berthv1.ListTargetsRequest) (all TargetUpdate, err error) {
	const attempts = 3
	for range attempts {
		all = TargetUpdate{}
		oneRevision := true
		for page, err := range Pages(ctx, c.ListTargets, request) {
			if err != nil {
				return TargetUpdate{}, err
			}
			if !all.Complete {
				all = TargetUpdate{Complete: true, Revision: page.GetRevision(), Store: page.GetStore()}
			}
			if page.GetStore().GetEpoch() != all.Store.GetEpoch() {
				return TargetUpdate{}, status.Error(codes.Unavailable, "the store was replaced while its targets were listed")
			}
			all.Targets = append(all.Targets, page.GetTargets()...)
			oneRevision = oneRevision && page.GetRevision() == all.Revision
		}
		if oneRevision || request.GetCluster() == "" {
			break
		}
	}
	return all, nil
}

func (f *targetFollower) deliver(update TargetUpdate) error {
	confirmed := f.store != nil && f.store.GetConfirmedRevision() != update.Store.GetConfirmedRevision()
	f.next.AfterRevision, f.store = new(update.Revision), update.Store
	if (update.Complete || confirmed || len(update.Targets)+len(update.Removed) > 0) && !f.yield(update, nil) {
		return errStopped
	}
	return nil
}

// watch reads one stream until it breaks, and reports whether it ever opened.
func watch[Q, R any](ctx context.Context,
	open func(context.Context, Q, ...grpc.CallOption) (grpc.ServerStreamingClient[R], error),
	request Q, use func(*R) error,
) (opened bool, err error) {
	stream, err := open(ctx, request)
	if err != nil {
		return false, err
	}
	err = receive(stream, func(message *R) error {
		opened = true
		return use(message)
	})
	if err == nil {
		err = status.Error(codes.Unavailable, "the server ended the watch")
	}
	return opened, err
}

// keepWatching runs once again and again, until it fails in a way that would only repeat.
func (c *Client) keepWatching(ctx context.Context, once func(context.Context) (opened bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for attempt := 0; ; attempt++ {
		opened, err := once(ctx)
		code := status.Code(err)
		// After a token has expired the source may have another; if not, the next watch does not open.
		cutOff := opened && (code == codes.ResourceExhausted || code == codes.Aborted || Reason(err) == "TOKEN_EXPIRED")
		if code != codes.Unavailable && !cutOff {
			return err
		}
		if opened {
			attempt = 0
		}
		if !c.retry.pause(ctx, attempt, err) {
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}
