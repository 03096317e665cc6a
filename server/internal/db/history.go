package db

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/berth-io/berth/storage"
)

// untilUncontended repeats an attempt that needs head to stand still, until it does not
// conflict. After a loss the writers are asked to wait, those of the older release too.
func (db *DB) untilUncontended(attempt func() error) error {
	var turn turn
	defer db.releaseTurn(&turn)
	for {
		began := time.Now()
		if err := attempt(); !errors.Is(err, storage.ErrConflict) {
			return err
		}
		db.releaseTurn(&turn)
		if err := db.claimTurn(&turn, time.Since(began)); err != nil {
			return err
		}
	}
}

// replaceHistory puts one checkpoint of next in the place of the whole history, which must
// still end at old and have the checkpoint of that revision.
//
// One transaction does that, and puts the format and the key of next in head. Until then
// only unreferenced chunks are written, so a replica that is killed leaves the store as it
// was. From then on an older release, or a replica without the key, refuses head, so it
// neither reads nor writes.
func (db *DB) replaceHistory(ctx context.Context, old, next *Snapshot, checkpoint storage.Revision) error {
	e := entry{id: rand.Text(), epoch: next.epoch, last: next.position}
	guard, err := db.storeOps(ctx, &e, next.contents, old.key, next.key)
	if err != nil {
		return err
	}
	txn := storage.Txn{
		Compares: append(guard,
			storage.Compare{Key: headKey, Revision: old.storedAt}, storage.Compare{Key: checkpointKey, Revision: checkpoint}),
		Puts:    []storage.Put{putHead(next), {Key: checkpointKey, Value: e.encode()}},
		Deletes: []storage.Delete{{Key: logPrefix, Prefix: true}},
	}
	if next.key != nil {
		txn.Puts = append(txn.Puts, retire(old.key)...)
	}
	if _, err := db.store.Commit(ctx, txn); err != nil {
		return err
	}
	db.upkeep.checkpointed(e, db.upkeep.growth())
	return nil
}
