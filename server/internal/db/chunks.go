package db

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"

	"github.com/berth-io/berth/storage"
)

const (
	// chunkBytes fits an etcd request even if it does not compress.
	chunkBytes = 1 << 20
	// Ops up to inlineBytes travel in the watched log entry itself.
	inlineBytes = 64 << 10
)

// errGone means that part of the history was not found: either it was trimmed
// while being read, and reading again will do, or the store is damaged.
var errGone = errors.New("missing")

func chunkName(piece []byte) string {
	sum := sha256.Sum256(piece)
	return hex.EncodeToString(sum[:])
}

// storeOps fills e with ops, writing them as chunks if they are large. The commit that
// publishes e must make the returned compares, which fail if a sweep ran meanwhile.
func (db *DB) storeOps(ctx context.Context, e *entry, ops iter.Seq[op]) ([]storage.Compare, error) {
	var guard []storage.Compare
	for piece := range encodeOps(ops, chunkBytes) {
		e.size += int64(len(piece))
		if e.size <= inlineBytes {
			e.inline = bytes.Clone(piece)
			continue
		}
		if guard == nil {
			gc, err := db.store.Get(ctx, gcKey)
			if err != nil {
				return nil, err
			}
			guard = []storage.Compare{{Key: gcKey, Revision: gc.Revision}}
		}
		name := chunkName(piece)
		_, err := db.store.Commit(ctx, storage.Txn{
			Compares: []storage.Compare{{Key: chunkPrefix + name}},
			Puts:     []storage.Put{{Key: chunkPrefix + name, Value: pack(piece)}},
		})
		if err != nil && !errors.Is(err, storage.ErrConflict) {
			return nil, err
		}
		e.chunks = append(e.chunks, name)
	}
	return guard, nil
}

// loadOps passes the ops of e to apply.
func (db *DB) loadOps(ctx context.Context, e entry, apply func(op)) error {
	if len(e.chunks) == 0 {
		return decodeOps(e.inline, apply)
	}
	data := make([]byte, 0, e.size)
	for _, name := range e.chunks {
		stored, err := db.store.Get(ctx, chunkPrefix+name)
		if err != nil {
			return err
		}
		if stored.Revision == 0 {
			return fmt.Errorf("chunk %s is %w", name, errGone)
		}
		piece, err := unpack(stored.Value)
		if err != nil {
			return err
		}
		if chunkName(piece) != name {
			return Damaged("chunk %s does not match its hash", name)
		}
		data = append(data, piece...)
	}
	return decodeOps(data, apply)
}
