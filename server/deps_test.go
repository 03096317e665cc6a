package server_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestARetryGetsTheFirstResultFromAnyServer(t *testing.T) {
	config := server.Config{Store: memory.New()}
	s := berthtest.Start(t, config)
	req := &berthv1.PutClusterRequest{Provider: "p", Name: "a", Labels: map[string]string{"a": "1", "b": "2"}, RequestId: "once"}
	first, err := s.Inventory.PutCluster(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	mustREST(t, s, "DELETE", "/v1/clusters/p/a", "")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}

	s = berthtest.Start(t, config)
	if again, err := s.Inventory.PutCluster(t.Context(), req); !proto.Equal(again, first) {
		t.Errorf("the retry got %v, %v; want %v", again, err, first)
	}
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
		if err := <-wrote; (err == nil) != finishes {
			t.Errorf("finishes is %v, and the write got %v", finishes, err)
		}
		if err := <-closed; err != nil {
			t.Error(err)
		}
	}
}
