package db

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/berth-io/berth/storage"
)

// sweep deletes the chunks that neither the checkpoint nor the log refers to.
//
// It compares head and the checkpoint, so no chunk gains a reference unseen; and it
// rewrites gc, so a writer whose chunks were not yet referred to writes them again.
func (db *DB) sweep(ctx context.Context) error {
	began := time.Now()
	unused, _, err := db.unusedChunks(ctx)
	if err != nil || len(unused) == 0 {
		return err
	}
	// There is work, so look again with the writers held back; else head would never rest.
	var turn turn
	if err := db.claimTurn(&turn, time.Since(began)); err != nil {
		return err
	}
	defer db.releaseTurn(&turn)
	unused, guard, err := db.unusedChunks(ctx)
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(unused, storage.MaxTxnOps-1) {
		txn := storage.Txn{Compares: guard, Puts: []storage.Put{{Key: gcKey, Value: []byte(rand.Text())}}}
		for _, key := range keys {
			txn.Deletes = append(txn.Deletes, storage.Delete{Key: key})
		}
		if _, err := db.store.Commit(ctx, txn); err != nil {
			return err
		}
		db.counters.chunksSwept.Add(int64(len(keys)))
	}
	return nil
}

// unusedChunks returns their keys, and the compares that hold for as long as that is true.
func (db *DB) unusedChunks(ctx context.Context) ([]string, []storage.Compare, error) {
	h, headErr := db.readHead(ctx)
	checkpoint, checkpointErr := db.store.Get(ctx, checkpointKey)
	chunks, _, chunksErr := db.store.List(ctx, storage.Range{Prefix: chunkPrefix, KeysOnly: true})
	if err := errors.Join(headErr, checkpointErr, chunksErr); err != nil || len(chunks) == 0 {
		return nil, nil, err
	}
	referrers, _, err := db.store.List(ctx, storage.Range{Prefix: logPrefix})
	if err != nil {
		return nil, nil, err
	}
	if checkpoint.Revision != 0 {
		referrers = append(referrers, checkpoint)
	}
	unused := make(map[string]bool, len(chunks))
	for _, chunk := range chunks {
		unused[chunk.Key] = true
	}
	for _, stored := range referrers {
		e, err := decodeEntry(stored)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range e.chunks {
			delete(unused, chunkPrefix+name)
		}
	}
	guard := []storage.Compare{{Key: headKey, Revision: h.storedAt}, {Key: checkpointKey, Revision: checkpoint.Revision}}
	return slices.Sorted(maps.Keys(unused)), guard, nil
}
