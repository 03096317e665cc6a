package db

import "time"

// precompileEvery lets a burst of writes share one pass.
const precompileEvery = 10 * time.Millisecond

// runPrecompiler builds views and compiles the records that arrive from storage, so
// that no read has to. A read that comes sooner waits for its own resource alone.
func (db *DB) runPrecompiler() {
	done := db.schema.emptySnapshot("")
	for s := db.latest(); ; {
		if err := db.survive(func() error { db.precompile(done, s); return nil }); err != nil {
			db.log.Error("an index could not be built", "error", err)
		}
		done = s
		var err error
		if !db.pause(precompileEvery) {
			return
		}
		if s, err = db.Next(db.ctx, s); err != nil {
			return
		}
	}
}

func (db *DB) precompile(done, s *Snapshot) {
	for slot, cell := range s.views {
		cell.value(db.schema.Views[slot])
	}
	for _, table := range db.schema.Tables {
		if !table.Same(s, done) {
			table.precompile(s, func() bool { return db.ctx.Err() == nil })
		}
	}
}

func (t *Table[S, T]) precompile(s *Snapshot, goOn func() bool) {
	if t.caching != Precompiled {
		return
	}
	for found := range t.All(s) {
		// A failure is kept with the record, for whoever reads it.
		if _, _ = found.Value(); !goOn() {
			return
		}
	}
}
