// Package history keeps the recent commits of an embedded backend and serves its watches.
//
// It imports only storage.
package history

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/berth-io/berth/storage"
)

// The oldest commits are dropped beyond either bound.
const (
	MaxCommits = 4096
	MaxBytes   = 16 << 20
)

// keyOverhead is roughly what a key costs beyond its bytes.
const keyOverhead = 48

// History is a ring of commits whose revisions rise by one. Each watcher reads it at its own
// pace, so Append never waits, and one that falls off the end gets storage.ErrCompacted.
type History struct {
	mu      sync.Mutex
	ring    [MaxCommits]storage.Change // holds the revisions in (dropped, latest]
	dropped storage.Revision
	latest  storage.Revision
	bytes   int
	moved   chan struct{} // closed by the next Append or Close; nil while nobody waits
	closed  bool
}

// New returns the empty history of a store that is at revision.
func New(revision storage.Revision) *History {
	return &History{dropped: revision, latest: revision}
}

// Append takes ownership of the next commit, and puts its keys in order.
func (h *History) Append(change storage.Change) {
	slices.SortFunc(change.Puts, func(a, b storage.Entry) int { return strings.Compare(a.Key, b.Key) })
	slices.Sort(change.Deletes)
	added := sizeOf(change)

	h.mu.Lock()
	defer h.mu.Unlock()
	for h.dropped < h.latest && (h.latest-h.dropped == MaxCommits || h.bytes+added > MaxBytes) {
		h.dropped++
		oldest := &h.ring[h.dropped%MaxCommits]
		h.bytes -= sizeOf(*oldest)
		*oldest = storage.Change{}
	}
	h.latest = change.Revision
	h.ring[h.latest%MaxCommits] = change
	h.bytes += added
	h.wake()
}

// Close ends every watch with storage.ErrClosed.
func (h *History) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	clear(h.ring[:])
	h.wake()
}

func (h *History) wake() {
	if h.moved != nil {
		close(h.moved)
		h.moved = nil
	}
}

// Watch implements storage.Store's Watch.
func (h *History) Watch(ctx context.Context, prefix string, after storage.Revision) iter.Seq2[storage.Change, error] {
	return func(yield func(storage.Change, error) bool) {
		for revision := max(after, 0) + 1; ; revision++ {
			change, err := h.await(ctx, revision)
			if err != nil {
				yield(storage.Change{}, err)
				return
			}
			if change, touched := under(prefix, change); touched && !yield(change, nil) {
				return
			}
		}
	}
}

func (h *History) await(ctx context.Context, revision storage.Revision) (storage.Change, error) {
	for ctx.Err() == nil {
		change, moved, err := h.at(revision)
		if moved == nil {
			return change, err
		}
		select {
		case <-moved:
		case <-ctx.Done():
		}
	}
	return storage.Change{}, ctx.Err()
}

// at returns the commit that made revision or, if that is yet to come, a channel to wait on.
func (h *History) at(revision storage.Revision) (storage.Change, <-chan struct{}, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return storage.Change{}, nil, storage.ErrClosed
	case revision <= h.dropped:
		return storage.Change{}, nil, fmt.Errorf("watch from revision %d: %w", revision, storage.ErrCompacted)
	case revision <= h.latest:
		return h.ring[revision%MaxCommits], nil, nil
	}
	if h.moved == nil {
		h.moved = make(chan struct{})
	}
	return storage.Change{}, h.moved, nil
}

// under copies the part of change that has prefix, so that watchers share no slice of keys.
func under(prefix string, change storage.Change) (part storage.Change, touched bool) {
	part.Revision = change.Revision
	for _, entry := range change.Puts {
		if strings.HasPrefix(entry.Key, prefix) {
			part.Puts = append(part.Puts, entry)
		}
	}
	for _, key := range change.Deletes {
		if strings.HasPrefix(key, prefix) {
			part.Deletes = append(part.Deletes, key)
		}
	}
	return part, len(part.Puts)+len(part.Deletes) > 0
}

func sizeOf(change storage.Change) int {
	size := 0
	for _, entry := range change.Puts {
		size += keyOverhead + len(entry.Key) + len(entry.Value)
	}
	for _, key := range change.Deletes {
		size += keyOverhead + len(key)
	}
	return size
}
