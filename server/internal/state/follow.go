package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-io/berth/storage"
)

const (
	rewatchAfter = 100 * time.Millisecond
	// A load starts again when a checkpoint overtakes it, which cannot keep happening.
	loadAttempts = 4
)

// catchUp brings the latest snapshot up to the store's head, or beyond.
func (db *DB) catchUp(ctx context.Context) error {
	before := db.latest()
	stored, err := db.store.Get(ctx, headKey)
	if err != nil {
		return err
	}
	if stored.Revision == before.storedAt && string(stored.Value) == string(putHead(before).Value) {
		return nil
	}
	h, err := decodeHead(stored)
	if err != nil {
		return err
	}
	wentBack := h.storedAt <= before.storedAt
	if !wentBack && db.latest().storedAt >= h.storedAt {
		return nil
	}

	db.advancing.Lock()
	defer db.advancing.Unlock()
	if wentBack {
		db.log.Warn("storage went back in time; loading it again", "from", before.revision, "to", h.Revision)
		return db.reload(ctx)
	}
	base := db.latest()
	if base.storedAt >= h.storedAt {
		return nil
	}
	next, err := db.readLog(ctx, base, h)
	if errors.Is(err, errGone) {
		return db.reload(ctx)
	}
	if err == nil {
		db.publish(next, nil)
	}
	return err
}

// readLog returns base with the log applied at least as far as h.
func (db *DB) readLog(ctx context.Context, base *Snapshot, h head) (*Snapshot, error) {
	stored, _, err := db.store.List(ctx, storage.Range{Prefix: logPrefix, From: logKey(base.revision + 1)})
	if err != nil {
		return nil, err
	}
	next, err := db.replay(ctx, base, stored)
	switch {
	case err != nil:
		return nil, err
	case next.revision == h.Revision && next.epoch == h.Epoch:
		// In a store that was copied key by key, head is not as old as its log entry.
		next.storedAt = h.storedAt
	case next.revision <= h.Revision || next.storedAt <= h.storedAt:
		return nil, fmt.Errorf("the log from revision %d to %d is %w", next.revision+1, h.Revision, errGone)
	}
	return next, nil
}

// replay returns base with log entries applied. It fails with errGone at a gap.
func (db *DB) replay(ctx context.Context, base *Snapshot, stored []storage.Entry) (*Snapshot, error) {
	b := base.edit()
	for _, raw := range stored {
		e, err := decodeEntry(raw)
		if err != nil {
			return nil, err
		}
		if e.last <= b.revision {
			continue
		}
		if e.first != b.revision+1 || e.epoch != b.epoch {
			return nil, fmt.Errorf("the log entry for revision %d is %w", b.revision+1, errGone)
		}
		if sent := db.sent.Load(); sent != nil && sent.id == e.id {
			// This replica's own commit, whose result is at hand, already compiled.
			b = sent.result.edit()
		} else if err := db.loadOps(ctx, e, b.apply); err != nil {
			return nil, err
		}
		b.storedAt = raw.Revision
		db.upkeep.logged(e)
	}
	return b.Snapshot, nil
}

// reload builds the latest snapshot afresh, from the checkpoint and the log after it.
func (db *DB) reload(ctx context.Context) error {
	db.counters.reloads.Add(1)
	var err error
	for range loadAttempts {
		before := db.latest()
		var next *Snapshot
		if next, err = db.load(ctx, before); !errors.Is(err, errGone) {
			if err == nil {
				db.publish(next, before)
			}
			return err
		}
	}
	return damaged("%v; restore a backup", err)
}

func (db *DB) load(ctx context.Context, before *Snapshot) (*Snapshot, error) {
	// The checkpoint is read first, so that it cannot be later than the head.
	stored, err := db.store.Get(ctx, checkpointKey)
	if err != nil {
		return nil, err
	}
	h, err := db.readHead(ctx)
	if err != nil {
		return nil, err
	}
	b := emptySnapshot(h.Epoch).edit()
	if stored.Revision != 0 {
		err = db.loadCheckpoint(ctx, stored, &b, before)
	} else if h.Revision > 0 {
		b.epoch, err = db.firstEpoch(ctx)
	}
	if err != nil {
		return nil, err
	}
	return db.readLog(ctx, b.Snapshot, h)
}

func (db *DB) loadCheckpoint(ctx context.Context, stored storage.Entry, b *builder, before *Snapshot) error {
	e, err := decodeEntry(stored)
	if err != nil {
		return err
	}
	db.upkeep.checkpointed(e, db.upkeep.growth())
	return db.loadOps(ctx, e, func(o op) {
		// Keep the records that were here before, and so their compiled forms.
		if o.code == opPut {
			old, ok := before.table(o.table).Get(item{name: o.name})
			if ok && old.record.revision == o.record.revision && old.record.sameData(o.record) {
				o.record = old.record
			}
		}
		b.apply(o)
	})
}

// firstEpoch returns the epoch that the log starts in; a restore may have changed it since.
func (db *DB) firstEpoch(ctx context.Context) (string, error) {
	stored, err := db.store.Get(ctx, logKey(1))
	if err != nil {
		return "", err
	}
	if stored.Revision == 0 {
		return "", fmt.Errorf("the start of the log is %w", errGone)
	}
	e, err := decodeEntry(stored)
	return e.epoch, err
}

// runWatch applies other replicas' commits as they happen. Reads do not depend on it
// for being right, only for being quick: after any failure it catches up and starts over.
func (db *DB) runWatch() {
	for {
		err := db.watch()
		if !db.pause(rewatchAfter) {
			return
		}
		db.log.Debug("watching storage again", "error", err)
	}
}

func (db *DB) watch() error {
	if err := db.awaitHead(db.ctx); err != nil {
		return err
	}
	// Start from the store's present, which may be far past the last write to head.
	base := db.latest()
	missed, from, err := db.store.List(db.ctx, storage.Range{Prefix: logPrefix, From: logKey(base.revision + 1)})
	if err != nil {
		return err
	}
	if err := db.advance(missed); err != nil {
		return err
	}
	for change, err := range db.store.Watch(db.ctx, logPrefix, from) {
		if err == nil {
			err = db.advance(change.Puts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) advance(stored []storage.Entry) error {
	if len(stored) == 0 {
		return nil
	}
	db.advancing.Lock()
	defer db.advancing.Unlock()
	next, err := db.replay(db.ctx, db.latest(), stored)
	if err == nil {
		db.publish(next, nil)
	}
	return err
}
