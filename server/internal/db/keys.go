package db

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/berth-io/berth/server/internal/encryption"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/storage"
)

// SetKeys replaces Options.Keys, and so starts a rotation if the first is another. It
// refuses keys that lack the one in use, with which this replica could not start again.
func (db *DB) SetKeys(keys encryption.Keys) error {
	needed := db.latest().key.ID()
	if missing := db.missingKey.Load(); missing != nil {
		needed = *missing
	}
	if needed != "" && keys.Find(needed) == nil {
		return errKeyMissing("the stored data is encrypted with the key "+needed, keys)
	}
	db.keys.Store(&keys)
	return nil
}

func (db *DB) heldKeys() encryption.Keys { return *db.keys.Load() }

// findKey returns the key that stored data names: nil, if it is not encrypted.
func (db *DB) findKey(id string) (*encryption.Key, error) {
	keys := db.heldKeys()
	key := keys.Find(id)
	if key == nil && id != "" {
		return nil, errKeyMissing("the stored data is encrypted with the key "+id, keys)
	}
	return key, nil
}

// errKeyMissing is Unavailable, since another replica may have the key.
func errKeyMissing(what string, held encryption.Keys) *problem.Error {
	if len(held) == 0 {
		return problem.New(problem.Unavailable, ReasonKeyMissing, "%s, and this server was started without --encryption-keys", what)
	}
	return problem.New(problem.Unavailable, ReasonKeyMissing,
		"%s, which the file of --encryption-keys lacks; it has %s", what, strings.Join(held.IDs(), ", "))
}

// errKeyRetired keeps replicas whose files differ from undoing each other's rotations.
var errKeyRetired = errors.New("the key was retired")

// rotate encrypts everything with key, unless it is already.
func (db *DB) rotate(ctx context.Context, key *encryption.Key) error {
	return db.untilUncontended(func() error {
		checkpoint, err := db.store.Get(ctx, checkpointKey)
		if err != nil {
			return err
		}
		if err := db.catchUp(ctx); err != nil {
			return err
		}
		old := db.latest()
		if old.key.ID() == key.ID() {
			return nil
		}
		// This is read after head, so whatever retires the key later also fails the commit.
		if retired, err := db.store.Get(ctx, retiredPrefix+key.ID()); err != nil {
			return err
		} else if retired.Revision != 0 {
			return errKeyRetired
		}
		next := *old
		next.key = key
		// Even without an answer the commit may have landed, and this replica must follow it.
		err = db.replaceHistory(ctx, old, &next, checkpoint.Revision)
		return errors.Join(err, db.catchUp(ctx))
	})
}

// retire returns what a commit that replaces the key old must put besides.
func retire(old *encryption.Key) []storage.Put {
	// Rewriting gc stops the writers that are still storing chunks under the old key.
	puts := []storage.Put{{Key: gcKey, Value: []byte(rand.Text())}}
	if old != nil {
		puts = append(puts, storage.Put{Key: retiredPrefix + old.ID(), Value: []byte("retired")})
	}
	return puts
}

// keyUpkeep is what the upkeep has done about keys.
type keyUpkeep struct {
	declined string // a first key that was found to be retired
	swept    string // the key under which the chunks of all others were deleted
}

// followKeys rotates to the first key, and deletes the chunks that the rotation left behind.
// Every replica does the second after a start too, since the one that rotated may have died.
func (db *DB) followKeys(ctx context.Context, done *keyUpkeep) error {
	if db.missingKey.Load() != nil {
		return nil
	}
	if first := db.heldKeys().First(); first != nil && first.ID() != db.latest().key.ID() && first.ID() != done.declined {
		if err := db.rotate(ctx, first); errors.Is(err, errKeyRetired) {
			done.declined = first.ID()
			db.log.Warn("the first encryption key was retired, and is not used again", "retired", first.ID(), "key", db.latest().key.ID())
		} else if err != nil {
			return err
		}
	}
	current := db.latest().key.ID()
	if current == done.swept {
		return nil
	}
	if err := db.sweep(ctx); err != nil {
		return err
	}
	done.swept = current
	db.log.Info("all stored data is encrypted", "key", current)
	return nil
}
