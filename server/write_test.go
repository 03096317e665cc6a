package server_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/prototest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestARetryGetsTheFirstResultFromAnyServer(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := berthtest.Start(t, config)
	req := &berthv1.PutClusterRequest{Provider: "p", Name: "a", Labels: map[string]string{"a": "1", "b": "2"}, RequestId: "once"}
	first, err := s.Inventory.PutCluster(t.Context(), req)
	require.NoError(t, err)
	mustREST(t, s, "DELETE", "/v1/clusters/p/a", "")
	require.NoError(t, s.Close())

	s = berthtest.Start(t, config)
	again, err := s.Inventory.PutCluster(t.Context(), req)
	require.NoError(t, err)
	prototest.Equal(t, first, again)
	_, err = s.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Provider: "p", Name: "a"})
	berthtest.WantError(t, err, codes.NotFound, "NOT_FOUND")

	req.Labels["b"] = "3"
	_, err = s.Inventory.PutCluster(t.Context(), req)
	berthtest.WantError(t, err, codes.InvalidArgument, "REQUEST_ID_REUSED")
	req.RequestId = strings.Repeat("x", 129)
	_, err = s.Inventory.PutCluster(t.Context(), req)
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_REQUEST", "requestId")
}

// heldStore holds each commit, once told to, until it is released or its context ends.
type heldStore struct {
	storage.Store
	hold, entered, release chan struct{}
}

func (s *heldStore) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	select {
	case <-s.hold:
		close(s.entered)
		select {
		case <-s.release:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	default:
	}
	return s.Store.Commit(ctx, txn)
}

func TestShutdownWaitsForCallsUntilItsTimeout(t *testing.T) {
	for _, finishes := range []bool{true, false} {
		store := &heldStore{Store: memory.New(), hold: make(chan struct{}, 1), entered: make(chan struct{}), release: make(chan struct{})}
		config := server.Config{Store: store, ShutdownTimeout: time.Millisecond}
		if finishes {
			config.ShutdownTimeout = time.Hour
		}
		s := berthtest.Start(t, config)
		store.hold <- struct{}{}
		wrote, closed := make(chan error), make(chan error)
		go func() {
			_, err := s.Inventory.PutCluster(t.Context(), &berthv1.PutClusterRequest{Provider: "p", Name: "a"})
			wrote <- err
		}()
		<-store.entered
		go func() { closed <- s.Close() }()
		if finishes {
			berthtest.Eventually(t, "new calls are refused", func() bool {
				_, err := s.Inventory.ListClusters(t.Context(), &berthv1.ListClustersRequest{AllowStale: true})
				return err != nil
			})
			close(store.release)
		}
		if finishes {
			assert.NoError(t, <-wrote)
		} else {
			assert.Error(t, <-wrote)
		}
		assert.NoError(t, <-closed)
	}
}

func TestTheRetryOfAWriteThatChangedNothingChangesNothing(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := berthtest.Start(t, config)
	put := func(tier, id string) *berthv1.PutClusterResponse {
		return answered(s.Inventory.PutCluster(t.Context(), &berthv1.PutClusterRequest{Name: "a", Labels: map[string]string{"tier": tier}, RequestId: id}))(t)
	}
	put("edge", "")
	first := put("edge", "idle")
	assert.Equal(t, int64(1), put("edge", "idle too").GetRevision(), "remembering a request took a revision")
	assert.Equal(t, int64(2), put("core", "").GetRevision())
	require.NoError(t, s.Close())

	s = berthtest.Start(t, config)
	prototest.Equal(t, first, put("edge", "idle"))
	now := answered(s.Inventory.GetCluster(t.Context(), &berthv1.GetClusterRequest{Name: "a"}))(t)
	assert.Equal(t, "core", now.GetCluster().GetLabels()["tier"])
}
