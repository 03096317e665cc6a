package server

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel returns the results of work for the numbers below count, on as many cores as help.
//
// A piece that fails or panics elsewhere is done again on the caller's goroutine, so that
// the error is the first in order, and a panic is recovered where any handler's would be.
func inParallel[T any](count int, work func(int) (T, error)) ([]T, error) {
	results, done := make([]T, count), make([]bool, count)
	if workers := min(count, runtime.GOMAXPROCS(0)); workers > 1 {
		var taken atomic.Int64
		share := func() {
			defer func() {
				_ = recover()
				taken.Store(int64(count))
			}()
			for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
				result, err := work(i)
				if err != nil {
					return
				}
				results[i], done[i] = result, true
			}
		}
		var others sync.WaitGroup
		for range workers - 1 {
			others.Go(share)
		}
		share()
		others.Wait()
	}
	for i := range results {
		if done[i] {
			continue
		}
		var err error
		if results[i], err = work(i); err != nil {
			return nil, err
		}
	}
	return results, nil
}
