package bolt

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/berth-io/berth/storage"
)

// maxBatch bounds the commits that share a transaction, and so its memory.
const maxBatch = 64

// commit is a queued Txn, and its outcome once done is closed.
type commit struct {
	txn      storage.Txn
	revision storage.Revision
	err      error
	done     chan struct{}
}

// Commit queues txn. Whichever caller finds the file idle writes all that are waiting.
func (s *store) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	if err := txn.Validate(); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	c := &commit{txn: txn, done: make(chan struct{})}
	s.queueMu.Lock()
	s.queue = append(s.queue, c)
	s.queueMu.Unlock()
	for {
		select {
		case <-c.done:
			return c.revision, c.err
		case s.writer <- struct{}{}:
			s.writeBatch(s.takeBatch(c))
			<-s.writer
		}
	}
}

// takeBatch returns the next commits to write, or none if own has been written meanwhile.
func (s *store) takeBatch(own *commit) []*commit {
	select {
	case <-own.done:
		return nil
	default:
	}
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	n := min(len(s.queue), maxBatch)
	batch := s.queue[:n]
	s.queue = append([]*commit(nil), s.queue[n:]...)
	return batch
}

func (s *store) writeBatch(batch []*commit) {
	if len(batch) == 0 {
		return
	}
	err := s.failed()
	if err == nil {
		err = s.inTx(true, func(tx *bbolt.Tx) error { return s.transact(tx, batch) })
	}
	if errors.Is(err, storage.ErrDamaged) {
		s.failure.Store(&err) // writing on could only spread the damage
	}
	for _, c := range batch {
		if err != nil {
			c.revision, c.err = 0, s.explain(err)
		}
		close(c.done)
	}
}

func (s *store) transact(tx *bbolt.Tx, batch []*commit) (err error) {
	w := writeTx{records: recordsOf(tx)}
	if w.state, err = readState(tx); err != nil {
		return err
	}
	for _, c := range batch {
		if !w.holds(c.txn.Compares) {
			c.err = storage.ErrConflict
			continue
		}
		if err := w.apply(c.txn); err != nil {
			return err
		}
		c.revision = w.state.revision
	}
	if len(w.changes) == 0 {
		return nil
	}
	if err := w.state.write(tx); err != nil {
		return err
	}
	if err := s.sync(tx); err != nil {
		return err
	}
	for _, change := range w.changes {
		s.history.Append(change)
	}
	return nil
}

// sync commits tx. If that fails before the file's header is written, nothing was applied and
// the store carries on. Afterwards, only opening the file again can tell.
func (s *store) sync(tx *bbolt.Tx) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	id := tx.ID()
	err := tx.Commit()
	if err == nil {
		s.syncedTx.Store(int64(id))
		return nil
	}
	unchanged := false
	_ = s.inTx(false, func(tx *bbolt.Tx) error {
		unchanged = tx.ID() < id
		return nil
	})
	if unchanged {
		return nameNoSpace(err)
	}
	err = fmt.Errorf("a commit may not have reached the disk; check the disk and restart: %w", err)
	s.failure.Store(&err)
	return err
}

// writeTx applies transactions to one bbolt transaction.
type writeTx struct {
	records records
	state   state
	changes []storage.Change
}

func (w *writeTx) holds(compares []storage.Compare) bool {
	for _, compare := range compares {
		var revision storage.Revision
		if r := w.records.get([]byte(compare.Key)); r != nil {
			revision = r.revision()
		}
		if revision != compare.Revision {
			return false
		}
	}
	return true
}

func (w *writeTx) apply(txn storage.Txn) error {
	change := storage.Change{Revision: w.state.revision + 1}
	for _, d := range txn.Deletes {
		for _, key := range w.keysOf(d) {
			existed, err := w.remove([]byte(key))
			if err != nil {
				return err
			}
			if existed {
				change.Deletes = append(change.Deletes, key)
			}
		}
	}
	for _, put := range txn.Puts {
		if err := w.put([]byte(put.Key), put.Value, change.Revision); err != nil {
			return err
		}
		change.Puts = append(change.Puts, storage.Entry{Key: put.Key, Value: put.Value, Revision: change.Revision})
	}
	if len(change.Puts)+len(change.Deletes) > 0 {
		w.state.revision = change.Revision
		w.changes = append(w.changes, change)
	}
	return nil
}

// keysOf collects the keys first, because deleting under a cursor skips some.
func (w *writeTx) keysOf(d storage.Delete) (keys []string) {
	if !d.Prefix {
		return []string{d.Key}
	}
	_ = w.records.scan(d.Key, "", func(key []byte, _ record) error {
		keys = append(keys, string(key))
		return nil
	})
	return keys
}

func (w *writeTx) put(key, value []byte, revision storage.Revision) error {
	if _, err := w.remove(key); err != nil {
		return err
	}
	r := newRecord(key, revision, value)
	w.state.digest ^= r.checksum()
	return w.records.insert(key, r)
}

func (w *writeTx) remove(key []byte) (existed bool, err error) {
	r := w.records.get(key)
	if r == nil {
		return false, nil
	}
	w.state.digest ^= r.checksum()
	return true, w.records.remove(key, r)
}
