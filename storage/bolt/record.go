package bolt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.etcd.io/bbolt"

	"github.com/berth-io/berth/storage"
)

// The file has two buckets. stateBucket holds one record, the state. recordsBucket maps each
// key to its record or, for a large one, to a bucket that holds only that record: bbolt
// rewrites whole leaves, so a small key next to a large value would otherwise copy it each time.
var (
	stateBucket   = []byte("berth")
	recordsBucket = []byte("records")
	stateKey      = []byte("state")
	largeKey      = []byte("record")
)

const (
	formatVersion = 1
	largeBytes    = 2 << 10
	headerBytes   = 16
)

// record is a checksum of the key and of what follows, a revision, and the value.
// Numbers are 64 bits, big-endian.
type record []byte

func newRecord(key []byte, revision storage.Revision, value []byte) record {
	r := make(record, headerBytes+len(value))
	binary.BigEndian.PutUint64(r[8:], uint64(revision))
	copy(r[headerBytes:], value)
	binary.BigEndian.PutUint64(r, r.computeChecksum(key))
	return r
}

func (r record) checksum() uint64           { return binary.BigEndian.Uint64(r) }
func (r record) revision() storage.Revision { return storage.Revision(binary.BigEndian.Uint64(r[8:])) }
func (r record) value() []byte              { return r[headerBytes:] }

func (r record) computeChecksum(key []byte) uint64 {
	var digest xxhash.Digest
	digest.ResetWithSeed(xxhash.Sum64(key))
	_, _ = digest.Write(r[8:])
	return digest.Sum64()
}

func (r record) verify(key []byte) error {
	if len(r) < headerBytes || r.checksum() != r.computeChecksum(key) {
		return damaged("the record of key %.100q fails its checksum", key)
	}
	return nil
}

func (r record) entry(key []byte) (storage.Entry, error) {
	if err := r.verify(key); err != nil {
		return storage.Entry{}, err
	}
	return storage.Entry{Key: string(key), Value: bytes.Clone(r.value()), Revision: r.revision()}, nil
}

// state is stored as a record whose value is the format version and the digest.
type state struct {
	revision storage.Revision
	// digest is the XOR of all records' checksums. It shows a record that is lost or stale.
	digest uint64
}

func readState(tx *bbolt.Tx) (state, error) {
	r := record(tx.Bucket(stateBucket).Get(stateKey))
	if err := r.verify(stateKey); err != nil {
		return state{}, err
	}
	if version := binary.BigEndian.Uint64(r.value()); version != formatVersion {
		return state{}, fmt.Errorf("it has format version %d, and this Berth reads version %d; use a newer Berth", version, formatVersion)
	}
	return state{revision: r.revision(), digest: binary.BigEndian.Uint64(r.value()[8:])}, nil
}

func (s state) write(tx *bbolt.Tx) error {
	value := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, formatVersion), s.digest)
	return tx.Bucket(stateBucket).Put(stateKey, newRecord(stateKey, s.revision, value))
}

// records is the recordsBucket of one transaction, outside which its results are not valid.
type records struct{ bucket *bbolt.Bucket }

func recordsOf(tx *bbolt.Tx) records { return records{tx.Bucket(recordsBucket)} }

// get returns nil if key does not exist.
func (rs records) get(key []byte) record {
	if r := rs.bucket.Get(key); r != nil {
		return r
	}
	if large := rs.bucket.Bucket(key); large != nil {
		return large.Get(largeKey)
	}
	return nil
}

func (rs records) scan(prefix, from string, visit func(key []byte, r record) error) error {
	cursor := rs.bucket.Cursor()
	for key, r := cursor.Seek([]byte(max(prefix, from))); key != nil && strings.HasPrefix(string(key), prefix); key, r = cursor.Next() {
		if r == nil {
			r = rs.get(key)
		}
		if err := visit(key, r); err != nil {
			return err
		}
	}
	return nil
}

// insert adds the record of a key that does not exist.
func (rs records) insert(key []byte, r record) error {
	if len(r) < largeBytes {
		return rs.bucket.Put(key, r)
	}
	large, err := rs.bucket.CreateBucket(key)
	if err != nil {
		return err
	}
	return large.Put(largeKey, r)
}

// remove deletes key, whose record is r.
func (rs records) remove(key []byte, r record) error {
	if len(r) < largeBytes {
		return rs.bucket.Delete(key)
	}
	return rs.bucket.DeleteBucket(key)
}
