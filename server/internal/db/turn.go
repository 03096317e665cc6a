package db

import (
	"context"
	"errors"
	"time"

	"github.com/berth-io/berth/storage"
)

// A slow write would lose for ever to another replica's stream of quick ones. So after
// a few losses a replica claims the turn, and the others hold back until it has
// committed or its time is up. The claim is only for fairness: head alone keeps order.
const (
	lossesBeforeClaim = 2
	shortestTurn      = 500 * time.Millisecond
	longestTurn       = time.Minute
	turnPollEvery     = 10 * time.Millisecond
)

// turn is whether this writer holds the claim.
type turn struct {
	held bool
	at   storage.Revision
}

// guard makes txn wait for another's claim, or end this writer's own.
func (t *turn) guard(txn storage.Txn) storage.Txn {
	if t.held {
		txn.Deletes = append(txn.Deletes, storage.Delete{Key: turnKey})
	} else {
		txn.Compares = append(txn.Compares, storage.Compare{Key: turnKey})
	}
	return txn
}

// contend prepares the next attempt of a write that took cost to compute on base, and lost.
func (db *DB) contend(t *turn, base *Snapshot, losses int, cost time.Duration) error {
	if losses >= lossesBeforeClaim && !t.held {
		if err := db.claimTurn(t, cost); err != nil {
			return err
		}
	}
	if err := db.catchUp(db.ctx); err != nil {
		return err
	}
	if t.held || db.latest().storedAt != base.storedAt {
		return nil
	}
	// Head has not moved, so a sweep or a claim was in the way.
	if err := db.awaitTurn(); err != nil {
		return err
	}
	return db.catchUp(db.ctx)
}

// claimTurn waits for any other claim, and then makes one long enough for work of that cost.
func (db *DB) claimTurn(t *turn, cost time.Duration) error {
	length := min(shortestTurn+3*cost, longestTurn)
	for {
		at, err := db.store.Commit(db.ctx, storage.Txn{
			Compares: []storage.Compare{{Key: turnKey}},
			Puts:     []storage.Put{{Key: turnKey, Value: []byte(length.String())}},
		})
		if !errors.Is(err, storage.ErrConflict) {
			t.held, t.at = err == nil, at
			return err
		}
		if err := db.awaitTurn(); err != nil {
			return err
		}
	}
}

// awaitTurn returns when the present claim, if any, has ended. It ends one that runs
// over, timed on this replica's clock, since the holder may be dead.
func (db *DB) awaitTurn() error {
	claim, err := db.store.Get(db.ctx, turnKey)
	if err != nil || claim.Revision == 0 {
		return err
	}
	length, _ := time.ParseDuration(string(claim.Value)) // one that cannot be read is over
	for deadline := time.Now().Add(min(length, longestTurn)); time.Now().Before(deadline); {
		select {
		case <-db.current.Load().superseded:
		case <-time.After(turnPollEvery):
		}
		if now, err := db.store.Get(db.ctx, turnKey); err != nil || now.Revision != claim.Revision {
			return err
		}
	}
	return db.endClaim(db.ctx, claim.Revision)
}

func (db *DB) releaseTurn(t *turn) {
	if !t.held {
		return
	}
	t.held = false
	if err := db.endClaim(db.ctx, t.at); err != nil {
		db.log.Debug("a claim on the turn is left to run out", "error", err)
	}
}

func (db *DB) endClaim(ctx context.Context, at storage.Revision) error {
	_, err := db.store.Commit(ctx, storage.Txn{
		Compares: []storage.Compare{{Key: turnKey, Revision: at}},
		Deletes:  []storage.Delete{{Key: turnKey}},
	})
	if errors.Is(err, storage.ErrConflict) {
		return nil
	}
	return err
}
