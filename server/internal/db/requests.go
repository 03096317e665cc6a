package db

import (
	"bytes"
	"strconv"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/stored"
)

// Each write forgets at most this many expired requests, which outpaces their arrival.
const forgetPerWrite = 8

var (
	// By actor and request id.
	pastRequests = NewTable("requests", "request", Uncached, AsStored[*stored.Request])
	// An empty record by time in milliseconds, actor and request id, so that the oldest come first.
	requestAges = NewTextTable("request-ages", "request")
)

// recallRequest returns the stored result of w, if it is a retry.
func recallRequest(s *Snapshot, w Write) (result []byte, seen bool, err error) {
	if w.RequestID == "" {
		return nil, false, nil
	}
	past, seen, err := pastRequests.Lookup(s, Key(w.Actor, w.RequestID))
	if seen && err == nil && !bytes.Equal(past.Fingerprint, w.Fingerprint) {
		err = problem.New(problem.Invalid, ReasonRequestIDReused,
			"request id %q was used for a different request; give each write an id of its own", w.RequestID)
	}
	return past.GetResult(), seen, err
}

func rememberRequest(tx *Tx, w Write, result []byte, retention time.Duration) {
	forgetRequests(tx, tx.now.Add(-retention))
	if w.RequestID == "" {
		return
	}
	pastRequests.Put(tx, Key(w.Actor, w.RequestID), &stored.Request{Fingerprint: w.Fingerprint, Result: result})
	requestAges.Put(tx, Key(strconv.FormatInt(tx.now.UnixMilli(), 10), w.Actor, w.RequestID), "")
}

func forgetRequests(tx *Tx, before time.Time) {
	for range forgetPerWrite {
		oldest, ok := tx.table(requestAges.id).Min()
		if !ok {
			return
		}
		parts := SplitKey(oldest.name)
		if at, err := strconv.ParseInt(parts[0], 10, 64); err == nil && at >= before.UnixMilli() {
			return
		}
		requestAges.Delete(tx, oldest.name)
		pastRequests.Delete(tx, Key(parts[1:]...))
	}
}
