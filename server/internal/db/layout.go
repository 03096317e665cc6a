package db

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/berth-io/berth/server/internal/encryption"
	"github.com/berth-io/berth/storage"
)

// storageFormat is raised whenever an older Berth would misread what this one stores.
const storageFormat = 2

const (
	headKey       = "head"
	checkpointKey = "checkpoint"
	gcKey         = "gc"
	turnKey       = "turn"
	logPrefix     = "log/"
	chunkPrefix   = "chunk/"
	retiredPrefix = "retired/"
)

// position counts the entries of the log. It is not the revision, since one commit may hold
// many writes, or only bookkeeping. In format 1 the two were the same.
type position int64

func logKey(first position) string { return fmt.Sprintf("%s%016x", logPrefix, int64(first)) }

type head struct {
	Format   int      `json:"format"`
	Epoch    string   `json:"epoch"`
	Revision Revision `json:"revision"`
	Position position `json:"position"`
	KeyID    string   `json:"key"` // empty if the store is not encrypted

	storedAt storage.Revision
	key      *encryption.Key
}

func putHead(s *Snapshot) storage.Put {
	// An epoch and a key's ID are letters and digits, so Go's quoting is JSON's.
	value := fmt.Appendf(nil, `{"format":%d,"epoch":%q,"revision":%d,"position":%d`, s.format, s.epoch, s.revision, s.position)
	if s.key != nil {
		value = fmt.Appendf(value, `,"key":%q`, s.key.ID())
	}
	return storage.Put{Key: headKey, Value: append(value, '}')}
}

// decodeHead refuses a store that this replica cannot read, for its format or its key.
func (db *DB) decodeHead(stored storage.Entry) (head, error) {
	h := head{storedAt: stored.Revision}
	if stored.Revision == 0 {
		return h, Damaged("the key %q is gone", headKey)
	}
	if err := json.Unmarshal(stored.Value, &h); err != nil || h.Format < 1 {
		return h, Damaged("the key %q was not written by Berth", headKey)
	}
	if h.Format == 1 {
		h.Position = position(h.Revision)
	}
	err := checkFormat("the stored data", h.Format)
	if err != nil {
		return h, err
	}
	if h.key, err = db.findKey(h.KeyID); err != nil {
		db.missingKey.Store(&h.KeyID)
	} else {
		db.missingKey.Store(nil)
	}
	return h, err
}

func (db *DB) readHead(ctx context.Context) (head, error) {
	stored, err := db.store.Get(ctx, headKey)
	if err != nil {
		return head{}, err
	}
	return db.decodeHead(stored)
}

// entry is a log entry or a checkpoint: encoded ops, in place or in chunks.
type entry struct {
	format      int      // set by decodeEntry
	keyID       string   // of the key that encrypts inline and the chunks, if any does
	id          string   // random, so that a writer knows its own commit
	epoch       string   // the epoch that the ops start from
	first, last position // the same, but in format 1 and in a checkpoint
	size        int64    // of the encoded ops
	inline      []byte
	chunks      []string
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (e entry) encode() []byte {
	out := make([]byte, 0, len(e.inline)+128)
	out = binary.AppendVarint(out, storageFormat)
	if e.keyID != "" {
		// No id is empty, so an empty field announces the key.
		out = appendField(appendField(out, ""), e.keyID)
	}
	out = appendField(appendField(out, e.id), e.epoch)
	for _, n := range []int64{int64(e.first), int64(e.last), e.size} {
		out = binary.AppendVarint(out, n)
	}
	out = appendField(out, e.inline)
	for _, chunk := range e.chunks {
		out = appendField(out, chunk)
	}
	return binary.BigEndian.AppendUint32(out, crc32.Checksum(out, castagnoli))
}

// context is the rest of the entry, which encryption binds inline to. So an entry cannot be
// moved in the log, or given other chunks, without the key.
func (e entry) context() []byte {
	if e.keyID == "" {
		return nil
	}
	return fmt.Appendf(nil, "%s %s %d %d %d %s", e.id, e.epoch, e.first, e.last, e.size, strings.Join(e.chunks, " "))
}

func decodeEntry(stored storage.Entry) (entry, error) {
	r := fieldReader{rest: stored.Value}
	format := int(r.number())
	if err := checkFormat("the stored data", format); err != nil {
		return entry{}, err
	}
	end := len(stored.Value) - crc32.Size
	if len(r.rest) < crc32.Size || binary.BigEndian.Uint32(stored.Value[end:]) != crc32.Checksum(stored.Value[:end], castagnoli) {
		return entry{}, Damaged("the key %q fails its checksum", stored.Key)
	}
	r.rest = r.rest[:len(r.rest)-crc32.Size]
	e := entry{format: format, id: string(r.field())}
	if e.id == "" {
		e.keyID, e.id = string(r.field()), string(r.field())
	}
	e.epoch = string(r.field())
	e.first, e.last, e.size = position(r.number()), position(r.number()), r.number()
	e.inline = r.field()
	for len(r.rest) > 0 {
		e.chunks = append(e.chunks, string(r.field()))
	}
	if r.failed {
		return entry{}, Damaged("the key %q is cut short", stored.Key)
	}
	return e, nil
}
