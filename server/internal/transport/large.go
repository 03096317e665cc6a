package transport

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Large requests wait for memory, because compiling one takes ten times its size.
const largeRequestBytes = 1 << 20

// reservation is what one call holds of the memory for large requests, which is the size of
// the largest that is allowed.
type reservation struct {
	of    *semaphore.Weighted
	bytes atomic.Int64 // a watch sends from another goroutine
}

// take waits for room for a request. The call must hold none.
func (s *reservation) take(ctx context.Context, bytes int) error {
	if bytes <= largeRequestBytes {
		return nil
	}
	if err := s.of.Acquire(ctx, int64(bytes)); err != nil {
		return err
	}
	s.bytes.Store(int64(bytes))
	return nil
}

func (s *reservation) release() {
	if bytes := s.bytes.Swap(0); bytes > 0 {
		s.of.Release(bytes)
	}
}
