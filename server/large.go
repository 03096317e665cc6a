package server

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A request above this size takes its turn: compiling it costs some ten times its bytes.
const largeRequestBytes = 1 << 20

// share is what one call holds of the room for large requests, which is that of the largest allowed.
type share struct {
	of    *semaphore.Weighted
	bytes atomic.Int64 // a watch sends from another goroutine
}

// take waits for room for a request. The call must hold none.
func (s *share) take(ctx context.Context, bytes int) error {
	if bytes <= largeRequestBytes {
		return nil
	}
	if err := s.of.Acquire(ctx, int64(bytes)); err != nil {
		return err
	}
	s.bytes.Store(int64(bytes))
	return nil
}

func (s *share) release() {
	if bytes := s.bytes.Swap(0); bytes > 0 {
		s.of.Release(bytes)
	}
}
