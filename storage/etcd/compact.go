package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/berth-io/berth/storage"
)

const (
	// compactionSteps is how many times in each retention period the revision is sampled.
	compactionSteps = 12
	// samplesKey is the prefix itself, which no Txn can name, since its keys are not empty.
	samplesKey = ""
)

// sample says that etcd had reached a revision by some time.
type sample struct {
	Time     time.Time `json:"time"`
	Revision int64     `json:"revision"`
}

// compactRegularly compacts up to the revision that was seen a retention period ago. That
// needs no agreement between replicas, and no write, so it also works on an etcd that is
// full. A replica that comes second finds the work done.
func (s *store) compactRegularly() {
	step := s.config.Retention / compactionSteps
	samples := s.loadSamples() // oldest first, at least a step apart
	var compacted int64
	for {
		if len(samples) == 0 || time.Since(samples[len(samples)-1].Time) >= step {
			revision := s.seen.Load() // before the time, so that it is no later
			samples = append(samples, sample{Time: time.Now(), Revision: revision})
			for len(samples) > 1 && time.Since(samples[1].Time) >= s.config.Retention {
				samples = samples[1:]
			}
			s.saveSamples(samples)
		}
		if oldest := samples[0]; time.Since(oldest.Time) >= s.config.Retention && oldest.Revision != compacted && s.compact(oldest.Revision) {
			compacted = oldest.Revision
		}
		select {
		case <-time.After(step - time.Since(samples[len(samples)-1].Time)):
		case <-s.lifetime.Done():
			return
		}
	}
}

// saveSamples leaves them for the next store to open, or else replicas that never run for a
// whole retention period would never compact. Any replica's will do, so the last one wins.
func (s *store) saveSamples(samples []sample) {
	value, err := json.Marshal(samples)
	if err == nil {
		err = s.call(s.lifetime, func(ctx context.Context, m *member) (bool, error) {
			_, err := m.kv.Put(ctx, &pb.PutRequest{Key: s.key(samplesKey), Value: value})
			return true, err
		})
	}
	if err != nil {
		s.config.Logger.Debug("the times of etcd's revisions were not saved", "error", err)
	}
}

func (s *store) loadSamples() (samples []sample) {
	response, err := s.read(s.lifetime, &pb.RangeRequest{Key: s.key(samplesKey)})
	if err != nil || len(response.Kvs) == 0 || json.Unmarshal(response.Kvs[0].Value, &samples) != nil {
		return nil
	}
	// They may come from a clock that is ahead, or have been copied from another etcd.
	return slices.DeleteFunc(samples, func(old sample) bool {
		return old.Time.After(time.Now()) || old.Revision > response.Header.Revision
	})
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
