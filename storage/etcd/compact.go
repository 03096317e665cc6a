package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/berth-io/berth/storage"
)

// compactionSteps is how many times in each retention period the revision is sampled.
const compactionSteps = 12

// compactRegularly compacts up to the revision that this store saw a retention period ago.
// That needs no agreement between replicas or their clocks, and no write, so it also works on
// an etcd that is full. A replica that comes second finds the work done.
func (s *store) compactRegularly() {
	var samples []int64 // oldest first, at least a step apart
	var compacted int64
	for {
		samples = append(samples, s.seen.Load())
		if len(samples) > compactionSteps {
			if samples[0] != compacted && s.compact(samples[0]) {
				compacted = samples[0]
			}
			samples = samples[1:]
		}
		select {
		case <-time.After(s.config.Retention / compactionSteps):
		case <-s.lifetime.Done():
			return
		}
	}
}

func (s *store) compact(revision int64) (done bool) {
	err := s.call(s.lifetime, func(ctx context.Context, m *member) (bool, error) {
		_, err := m.kv.Compact(ctx, &pb.CompactionRequest{Revision: revision})
		return true, err
	})
	switch {
	case err == nil:
		s.config.Logger.Debug("compacted etcd", "revision", revision)
	case errors.Is(err, storage.ErrCompacted), errors.Is(err, storage.ErrClosed):
	default:
		s.config.Logger.Warn("cannot compact etcd, which will fill up unless something else compacts it; with authentication, compacting needs the root role", "error", err)
		return false
	}
	return true
}
