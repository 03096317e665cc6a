package state

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
)

// Each write forgets at most this many expired requests, which outpaces their arrival.
const forgetPerWrite = 8

type pastRequest struct{ fingerprint, result []byte }

type requestAge struct {
	at  time.Time
	key string
}

var (
	// By actor and request id.
	pastRequests = newTable("requests", "request", keepBytes, func(_ string, data []byte) (pastRequest, error) {
		r := fieldReader{rest: data}
		fingerprint := r.field()
		return pastRequest{fingerprint: fingerprint, result: r.rest}, nil
	})
	// By revision, so that the oldest come first.
	requestAges = newTable("request-ages", "request", keepBytes, func(_ string, data []byte) (requestAge, error) {
		r := fieldReader{rest: data}
		at := time.UnixMilli(r.number())
		return requestAge{at: at, key: string(r.rest)}, nil
	})
)

// recallRequest returns the stored result of w, if it is a retry.
func recallRequest(s *Snapshot, w Write) (result []byte, seen bool, err error) {
	if w.RequestID == "" {
		return nil, false, nil
	}
	found, ok := pastRequests.Get(s, joinKey(w.Actor, w.RequestID))
	if !ok {
		return nil, false, nil
	}
	past, err := found.Value()
	if err == nil && !bytes.Equal(past.fingerprint, w.Fingerprint) {
		err = problem.New(problem.Invalid, ReasonRequestIDReused,
			"request id %q was used for a different request; give each write an id of its own", w.RequestID)
	}
	return past.result, true, err
}

func rememberRequest(tx *Tx, w Write, result []byte, retention time.Duration) {
	forgetRequests(tx, tx.now.Add(-retention))
	if w.RequestID == "" {
		return
	}
	key := joinKey(w.Actor, w.RequestID)
	pastRequests.PutData(tx, key, append(appendField(nil, w.Fingerprint), result...))
	requestAges.PutData(tx, revisionKey(tx.revision), append(binary.AppendVarint(nil, tx.now.UnixMilli()), key...))
}

func forgetRequests(tx *Tx, before time.Time) {
	for range forgetPerWrite {
		oldest, ok := tx.table(requestAges.id).Min()
		if !ok {
			return
		}
		age, err := requestAges.record(oldest).Value()
		if err == nil && !age.at.Before(before) {
			return
		}
		requestAges.Delete(tx, oldest.name)
		pastRequests.Delete(tx, age.key)
	}
}
