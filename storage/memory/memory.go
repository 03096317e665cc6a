// Package memory is a storage.Store that lasts as long as its process.
//
// Of Berth's packages it imports only storage and its internals.
package memory

import (
	"context"
	"iter"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/internal/history"
)

type store struct {
	history *history.History

	mu       sync.RWMutex
	entries  btree.Map[string, storage.Entry]
	revision storage.Revision
	closed   bool
}

// New returns an empty store. A watch can start up to 4,096 commits or 16 MiB in the past.
func New() storage.Store {
	return &store{history: history.New(0)}
}

func (s *store) Get(ctx context.Context, key string) (storage.Entry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return storage.Entry{}, err
	}
	entry, _ := s.entries.Get(key)
	entry.Key = key
	return entry, nil
}

func (s *store) List(ctx context.Context, r storage.Range) ([]storage.Entry, storage.Revision, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return nil, 0, err
	}
	return s.list(r), s.revision, nil
}

func (s *store) list(r storage.Range) []storage.Entry {
	var entries []storage.Entry
	s.entries.Ascend(max(r.Prefix, r.From), func(key string, entry storage.Entry) bool {
		if !strings.HasPrefix(key, r.Prefix) {
			return false
		}
		if r.KeysOnly {
			entry.Value = nil
		}
		entries = append(entries, entry)
		return true
	})
	return entries
}

func (s *store) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	if err := txn.Validate(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return 0, err
	}
	for _, compare := range txn.Compares {
		if entry, _ := s.entries.Get(compare.Key); entry.Revision != compare.Revision {
			return 0, storage.ErrConflict
		}
	}
	if change := s.apply(txn); len(change.Puts)+len(change.Deletes) > 0 {
		s.revision = change.Revision
		s.history.Append(change)
	}
	return s.revision, nil
}

func (s *store) apply(txn storage.Txn) storage.Change {
	change := storage.Change{Revision: s.revision + 1, Puts: make([]storage.Entry, len(txn.Puts))}
	remove := func(key string) {
		if _, existed := s.entries.Delete(key); existed {
			change.Deletes = append(change.Deletes, key)
		}
	}
	for _, d := range txn.Deletes {
		if !d.Prefix {
			remove(d.Key)
			continue
		}
		for _, entry := range s.list(storage.Range{Prefix: d.Key}) {
			remove(entry.Key)
		}
	}
	for i, put := range txn.Puts {
		change.Puts[i] = storage.Entry{Key: put.Key, Value: put.Value, Revision: change.Revision}
		s.entries.Set(put.Key, change.Puts[i])
	}
	return change
}

func (s *store) Watch(ctx context.Context, prefix string, after storage.Revision) iter.Seq2[storage.Change, error] {
	return s.history.Watch(ctx, prefix, after)
}

func (s *store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.entries.Clear()
	s.history.Close()
	return nil
}

func (s *store) usable(ctx context.Context) error {
	if s.closed {
		return storage.ErrClosed
	}
	return ctx.Err()
}

// Embedded says that only this process can write to the store.
func (s *store) Embedded() {}
