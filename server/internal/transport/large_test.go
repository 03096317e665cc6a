package transport

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
)

// slowPlanner tells when it begins on a large request, and then waits to be let go.
type slowPlanner struct {
	berthv1.UnimplementedPlannerServer
	began, proceed chan struct{}
}

func (p slowPlanner) GetApp(_ context.Context, req *berthv1.GetAppRequest) (*berthv1.GetAppResponse, error) {
	if len(req.GetName()) > largeRequestBytes {
		p.began <- struct{}{}
		<-p.proceed
	}
	return &berthv1.GetAppResponse{}, nil
}

func (slowPlanner) WatchTargets(_ *berthv1.WatchTargetsRequest, stream grpc.ServerStreamingServer[berthv1.WatchTargetsResponse]) error {
	err := stream.Send(&berthv1.WatchTargetsResponse{})
	<-stream.Context().Done()
	return err
}

func TestLargeRequestsTakeTurns(t *testing.T) {
	const most = 4 * largeRequestBytes
	lim := limits.Default()
	lim.RequestBytes = most
	var room *semaphore.Weighted
	slow := slowPlanner{began: make(chan struct{}, 4), proceed: make(chan struct{})}
	conn := serveOwnServices(t, Config{Limits: lim}, func(r grpc.ServiceRegistrar) {
		room = r.(*grpcServer).large
		berthv1.RegisterPlannerServer(r, slow)
	})
	planner, large := berthv1.NewPlannerClient(conn), strings.Repeat("a", most/2-100)
	results := make(chan error)
	send := func(ctx context.Context) {
		_, err := planner.GetApp(ctx, &berthv1.GetAppRequest{Name: large})
		results <- err
	}
	awaitWaiter := func() { // While a call waits, not even one byte is handed out.
		for room.TryAcquire(1) {
			room.Release(1)
			runtime.Gosched()
			require.Empty(t, slow.began, "a third large request was begun")
		}
	}

	// A stream that has begun to answer holds no room.
	watch, err := planner.WatchTargets(t.Context(), &berthv1.WatchTargetsRequest{App: large})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)
	for range 2 {
		go send(t.Context())
		<-slow.began
	}
	impatient, giveUp := context.WithCancel(t.Context())
	go send(impatient)
	awaitWaiter()
	_, err = planner.GetApp(t.Context(), &berthv1.GetAppRequest{Name: "small"})
	assert.NoError(t, err, "a small request")
	giveUp()
	assert.Equal(t, codes.Canceled, status.Code(<-results), "the call that gave up")
	go send(t.Context())
	close(slow.proceed)
	for range 3 {
		assert.NoError(t, <-results)
	}
}
