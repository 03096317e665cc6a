package client_test

import (
	"context"
	"fmt"
	"iter"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/memory"
)

func TestFollowEventsThroughARestart(t *testing.T) {
	config := server.Config{Store: memory.New()}
	var current atomic.Pointer[berthtest.Server]
	current.Store(berthtest.Start(t, config))
	c := connect(t, client.Config{Address: "passthrough:///berth", DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return current.Load().DialContext(ctx, address)
		}),
	}})
	next, stop := iter.Pull2(c.FollowEvents(t.Context(), &berthv1.WatchEventsRequest{AfterRevision: new(putCluster(t, c, "before"))}))
	defer stop()
	expect := func(name string) {
		t.Helper()
		event, err, _ := next()
		require.NoError(t, err)
		require.Equal(t, "p/"+name, event.GetName())
	}

	putCluster(t, c, "a")
	expect("a")
	require.NoError(t, current.Load().Close())
	current.Store(berthtest.Start(t, config))
	putCluster(t, c, "b")
	putCluster(t, c, "c")
	expect("b")
	expect("c")
}

func TestFollowEventsReportsWhatItCanNoLongerRead(t *testing.T) {
	c := connect(t, client.Config{Address: berthtest.Start(t, server.Config{EventRetention: 2}).Addr.GRPC})
	for i := range 10 {
		putCluster(t, c, fmt.Sprint("c", i))
	}
	next, stop := iter.Pull2(c.FollowEvents(t.Context(), &berthv1.WatchEventsRequest{AfterRevision: new(int64(1))}))
	defer stop()
	_, err, _ := next()
	assert.Equal(t, codes.OutOfRange, status.Code(err), "got %v", err)
}

// A real server cannot be made to fail between two given messages, so the tests
// below play back streams: for each, the revision to be asked for, its messages and its end.
type playback[R any] struct {
	grpc.ClientStream
	after    int64
	messages []*R
	end      codes.Code
}

func (p *playback[R]) Recv() (*R, error) {
	if len(p.messages) == 0 {
		return nil, status.Error(p.end, "the end of the playback")
	}
	message := p.messages[0]
	p.messages = p.messages[1:]
	return message, nil
}

func nextPlayback[R any](streams *[]*playback[R], after int64) (grpc.ServerStreamingClient[R], error) {
	if len(*streams) == 0 || (*streams)[0].after != after {
		return nil, fmt.Errorf("unexpected watch after revision %d", after)
	}
	stream := (*streams)[0]
	*streams = (*streams)[1:]
	return stream, nil
}

type eventsPlayer struct {
	berthv1.EventsClient
	streams []*playback[berthv1.WatchEventsResponse]
}

func (p *eventsPlayer) WatchEvents(_ context.Context, request *berthv1.WatchEventsRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[berthv1.WatchEventsResponse], error) {
	return nextPlayback(&p.streams, request.GetAfterRevision())
}

func TestFollowEventsSkipsWhatItHasYielded(t *testing.T) {
	type messages = []*berthv1.WatchEventsResponse
	first, second := &berthv1.Event{Revision: 6}, &berthv1.Event{Revision: 6, Index: 1}
	c := start(t)
	c.EventsClient = &eventsPlayer{streams: []*playback[berthv1.WatchEventsResponse]{
		{after: 0, messages: messages{{Revision: 5}, {Revision: 5, Events: []*berthv1.Event{first}}}, end: codes.ResourceExhausted},
		{after: 5, messages: messages{{Revision: 5}, {Revision: 6, Events: []*berthv1.Event{first, second}}}, end: codes.Unavailable},
		{after: 6, end: codes.PermissionDenied},
	}}
	var got []string
	for event, err := range c.FollowEvents(t.Context(), nil) {
		got = append(got, fmt.Sprintf("%d.%d %v", event.GetRevision(), event.GetIndex(), status.Code(err)))
	}
	assert.Equal(t, []string{"6.0 OK", "6.1 OK", "0.0 PermissionDenied"}, got)
}

type targetsPlayer struct {
	berthv1.PlannerClient
	lists   []*berthv1.ListTargetsResponse
	streams []*playback[berthv1.WatchTargetsResponse]
}

func (p *targetsPlayer) ListTargets(context.Context, *berthv1.ListTargetsRequest, ...grpc.CallOption) (*berthv1.ListTargetsResponse, error) {
	list := p.lists[0]
	p.lists = p.lists[1:]
	return list, nil
}

func (p *targetsPlayer) WatchTargets(_ context.Context, request *berthv1.WatchTargetsRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[berthv1.WatchTargetsResponse], error) {
	return nextPlayback(&p.streams, request.GetAfterRevision())
}

func TestFollowTargetsYieldsWholeCommitsAndListsAgain(t *testing.T) {
	type messages = []*berthv1.WatchTargetsResponse
	one := []*berthv1.Target{{App: "shop"}}
	c := start(t)
	c.PlannerClient = &targetsPlayer{
		lists: []*berthv1.ListTargetsResponse{{Revision: 3, Targets: one}, {Revision: 90}},
		streams: []*playback[berthv1.WatchTargetsResponse]{
			{after: 3, messages: messages{{Revision: 3}, {Revision: 4, Targets: one, More: true}}, end: codes.Unavailable},
			{after: 3, end: codes.Unavailable, messages: messages{
				{Revision: 3}, {Revision: 4, Targets: one, More: true},
				{Revision: 4, Targets: one, Removed: []*berthv1.TargetRef{{App: "old"}}}, {Revision: 8},
			}},
			{after: 8, end: codes.OutOfRange},
			{after: 90, end: codes.PermissionDenied},
		},
	}
	var got []string
	for u, err := range c.FollowTargets(t.Context(), nil) {
		got = append(got, fmt.Sprintf("at %d: complete %t, +%d -%d, %v", u.Revision, u.Complete, len(u.Targets), len(u.Removed), status.Code(err)))
	}
	want := []string{
		"at 3: complete true, +1 -0, OK",
		"at 4: complete false, +2 -1, OK",
		"at 90: complete true, +0 -0, OK",
		"at 0: complete false, +0 -0, PermissionDenied",
	}
	assert.Equal(t, want, got)
}

func TestFollowTargetsListsAgainFromAnotherStore(t *testing.T) {
	type messages = []*berthv1.WatchTargetsResponse
	one := []*berthv1.Target{{App: "shop"}}
	first, second, confirmed := &berthv1.StoreState{Epoch: "A"}, &berthv1.StoreState{Epoch: "B"}, &berthv1.StoreState{Epoch: "B", ConfirmedRevision: 9}
	c := start(t)
	c.PlannerClient = &targetsPlayer{
		lists: []*berthv1.ListTargetsResponse{
			{Revision: 3, Targets: one, Store: first},
			// The store is replaced between two pages, and then a write comes between two.
			{Revision: 3, Targets: one, Store: first, NextPageToken: "more"}, {Revision: 7, Store: second},
			{Revision: 7, Store: second, NextPageToken: "more"}, {Revision: 8, Store: second},
			{Revision: 8, Targets: one, Store: second, NextPageToken: "more"}, {Revision: 8, Targets: one, Store: second},
		},
		streams: []*playback[berthv1.WatchTargetsResponse]{
			{after: 3, messages: messages{{Revision: 3, Store: second}}},
			{after: 8, messages: messages{{Revision: 8, Store: second}, {Revision: 9, Store: confirmed}}, end: codes.PermissionDenied},
		},
	}
	var got []string
	for u := range c.FollowTargets(t.Context(), &berthv1.WatchTargetsRequest{Cluster: "aws/dublin"}) {
		got = append(got, fmt.Sprintf("%s at %d: complete %t, +%d", u.Store.GetEpoch(), u.Revision, u.Complete, len(u.Targets)))
	}
	assert.Equal(t, []string{"A at 3: complete true, +1", "B at 8: complete true, +2", "B at 9: complete false, +0", " at 0: complete false, +0"}, got)
}
