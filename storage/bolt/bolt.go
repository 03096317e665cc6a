// Package bolt is a storage.Store in one bbolt file, for one process at a time.
//
// A commit is on disk before it is acknowledged or seen, and commits that wait together share
// their syncs. Every record has a checksum.
//
// Of Berth's packages it imports only storage and its internals.
package bolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/internal/history"
)

type store struct {
	path    string
	db      *bbolt.DB
	history *history.History

	// A fault in reading the file's headers leaves bbolt's locks held. wedged is that fault,
	// after which any call to db would hang.
	beginMu sync.Mutex
	wedged  error

	queueMu sync.Mutex
	queue   []*commit
	writer  chan struct{} // holds a token while a batch is written

	// bbolt shows a transaction to readers before its last sync. One who sees a transaction
	// above syncedTx waits for syncing.
	syncing  sync.RWMutex
	syncedTx atomic.Int64
	failure  atomic.Pointer[error] // set for good when the file's contents are in doubt
}

func (s *store) Get(ctx context.Context, key string) (storage.Entry, error) {
	entry := storage.Entry{Key: key}
	err := s.view(ctx, func(tx *bbolt.Tx) (err error) {
		if r := recordsOf(tx).get([]byte(key)); r != nil {
			entry, err = r.entry([]byte(key))
		}
		return err
	})
	if err != nil {
		return storage.Entry{}, err
	}
	return entry, nil
}

func (s *store) List(ctx context.Context, r storage.Range) ([]storage.Entry, storage.Revision, error) {
	var entries []storage.Entry
	var current state
	err := s.view(ctx, func(tx *bbolt.Tx) (err error) {
		if current, err = readState(tx); err != nil {
			return err
		}
		return recordsOf(tx).scan(r.Prefix, r.From, func(key []byte, stored record) error {
			if r.KeysOnly { // the checksum would read the whole value
				entries = append(entries, storage.Entry{Key: string(key), Revision: stored.revision()})
				return nil
			}
			entry, err := stored.entry(key)
			entries = append(entries, entry)
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	return entries, current.revision, nil
}

// view runs read in a transaction, and returns once what it saw is on disk.
func (s *store) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var seen int64
	err := s.inTx(false, func(tx *bbolt.Tx) error {
		seen = int64(tx.ID())
		return read(tx)
	})
	if err != nil || seen <= s.syncedTx.Load() {
		return s.explain(err)
	}
	s.syncing.RLock()
	defer s.syncing.RUnlock()
	return s.explain(s.failed())
}

// inTx runs use in a transaction, and rolls that back unless use has committed it.
func (s *store) inTx(writable bool, use func(*bbolt.Tx) error) error {
	tx, err := s.begin(writable)
	if err != nil {
		return err
	}
	return guard(func() error {
		defer func() { _ = tx.Rollback() }()
		return use(tx)
	})
}

func (s *store) begin(writable bool) (tx *bbolt.Tx, err error) {
	s.beginMu.Lock()
	defer s.beginMu.Unlock()
	if s.wedged == nil {
		s.wedged = guard(func() error {
			tx, err = s.db.Begin(writable)
			return nil
		})
	}
	return tx, cmp.Or(s.wedged, err)
}

func (s *store) Watch(ctx context.Context, prefix string, after storage.Revision) iter.Seq2[storage.Change, error] {
	return s.history.Watch(ctx, prefix, after)
}

func (s *store) Close() error {
	s.writer <- struct{}{}
	defer func() { <-s.writer }()
	s.history.Close()
	s.beginMu.Lock()
	defer s.beginMu.Unlock()
	if s.wedged != nil {
		return s.explain(s.wedged)
	}
	return s.explain(s.db.Close())
}

func (s *store) failed() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (s *store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bolterrors.ErrDatabaseNotOpen):
		return storage.ErrClosed
	}
	return fmt.Errorf("database %s: %w", s.path, err)
}

// Embedded says that only this process can write to the store.
func (s *store) Embedded() {}
