package db

import (
	"context"
	"iter"
	"time"
)

// Row is a record as bytes, for a Migration, which reads layouts that no table knows.
type Row struct {
	Table, Name string
	Revision    Revision
	Data        []byte
}

// Migration is given the rows of the format before today's, and puts today's records on tx.
type Migration func(old iter.Seq2[Row, error], tx *MigrationTx) error

// MigrationTx is a Tx whose records keep the revisions that they had.
type MigrationTx struct{ *Tx }

// At makes what follows a write of that revision.
func (tx *MigrationTx) At(revision Revision, actor string, now time.Time) *Tx {
	tx.next, tx.actor, tx.now = revision, actor, now
	return tx.Tx
}

// PutRow stores a record that is encoded already.
func (tx *MigrationTx) PutRow(row Row) {
	tx.change(op{code: opPut, table: tableID(row.Table), name: row.Name, record: newRecord(row.Revision, row.Data)})
}

// migrated returns old in today's format. The revision, the epoch and the revision of each
// record stay, so that ifRevision, watches and retries go on as if nothing had happened.
func (db *DB) migrated(old *Snapshot) (*Snapshot, error) {
	if db.options.Migrate == nil {
		return nil, Damaged("it has format %d, and there is no migration from that", old.format)
	}
	tx := db.schema.emptySnapshot(old.epoch).Draft()
	err := db.options.Migrate(old.rows, &MigrationTx{tx})
	tx.revision, tx.position = old.revision, old.position
	return tx.Snapshot, err
}

func (s *Snapshot) rows(yield func(Row, error) bool) {
	for o := range s.contents {
		if o.code != opPut {
			continue
		}
		data, err := o.record.bytes()
		if !yield(Row{Table: string(o.table), Name: o.name, Revision: o.record.revision, Data: data}, err) {
			return
		}
	}
}

// upgradeStore brings a store of an earlier format up to today's, if it is one.
func (db *DB) upgradeStore(ctx context.Context) error {
	return db.untilUncontended(func() error {
		if h, err := db.readHead(ctx); err != nil || h.Format == storageFormat {
			return err
		}
		checkpoint, err := db.store.Get(ctx, checkpointKey)
		if err != nil {
			return err
		}
		old, err := db.loadWhole(ctx, db.schema.emptySnapshot(""))
		if err != nil || old.format == storageFormat {
			return err
		}
		upgraded, err := db.migrated(old)
		if err != nil {
			return err
		}
		upgraded.key = db.heldKeys().First()
		if err := db.replaceHistory(ctx, old, upgraded, checkpoint.Revision); err != nil {
			return err
		}
		db.log.Info("upgraded the stored data", "from", old.format, "to", storageFormat, "revision", old.revision)
		return nil
	})
}
