package state

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestAWriteOfAnySizeIsOneCommit(t *testing.T) {
	store := memory.New()
	writer, _ := openReplica(t, store)
	reader, _ := openReplica(t, store)
	large := noise(1, 2*storage.MaxTxnBytes)
	commitChange(t, writer, func(tx *Tx) {
		memos.PutData(tx, "large", []byte(large))
		for i := range 10 * storage.MaxTxnOps {
			memos.PutData(tx, strconv.Itoa(i), nil)
		}
	})
	wantMemo(t, reader, "large", large)
	if s := reader.latest(); s.Revision() != 1 || memos.Len(s) != 10*storage.MaxTxnOps+1 {
		t.Errorf("revision %d holds %d memos", s.Revision(), memos.Len(s))
	}
}

func TestASweepKeepsOnlyWhatIsReferredTo(t *testing.T) {
	store := memory.New()
	db := openCore(t, store, Options{checkpointBytes: math.MaxInt64})
	for i := range 5 {
		writeMemo(t, db, "large", noise(byte(i), 2*inlineBytes))
	}
	for i := range logTail {
		writeMemo(t, db, "small", strconv.Itoa(i))
	}
	writeMemo(t, db, "in the log", noise(9, 2*inlineBytes))
	noFailure(t, db.checkpoint(t.Context()))
	noFailure(t, db.sweep(t.Context()))
	if left := len(keysUnder(t, store, chunkPrefix)); left != 2 {
		t.Errorf("%d chunks are left, want the checkpoint's and the log's", left)
	}
	wantMemo(t, openCore(t, store, Options{}), "large", noise(4, 2*inlineBytes))
}

func TestLargeWritesThatWereReplacedLeaveTheLog(t *testing.T) {
	const writes, size = 40, defaultCheckpointBytes / 4
	store := memory.New()
	db := openCore(t, store, Options{checkpointBytes: math.MaxInt64})
	for i := range writes {
		writeMemo(t, db, "large", noise(byte(i), size))
	}
	noFailure(t, db.checkpoint(t.Context()))
	noFailure(t, db.sweep(t.Context()))
	// Eight writes and their overhead are just over twice defaultCheckpointBytes.
	if kept := keysUnder(t, store, logPrefix); len(kept) != 7 || kept[6].Key != logKey(writes) {
		t.Errorf("the log keeps %d entries, want the last 7", len(kept))
	}
	wantMemo(t, openCore(t, store, Options{}), "large", noise(writes-1, size))
}

func TestAWriterWhoseChunksWereSweptWritesThemAgain(t *testing.T) {
	store := memory.New()
	writer, link := openReplica(t, store)
	sweeper, _ := openReplica(t, store)
	link.atNextCommit(func(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
		if err := sweeper.sweep(ctx); err != nil || sweeper.Stats().ChunksSwept != 1 {
			t.Errorf("the sweep took %d chunks: %v", sweeper.Stats().ChunksSwept, err)
		}
		return store.Commit(ctx, txn)
	})
	writeMemo(t, writer, "large", noise(1, 2*inlineBytes))
	wantMemo(t, sweeper, "large", noise(1, 2*inlineBytes))
}

func TestReplicasFoldTheLogByThemselves(t *testing.T) {
	store := memory.New()
	var replicas [2]*DB
	for i := range replicas {
		replicas[i] = openCore(t, &replicaLink{Store: store}, Options{checkpointBytes: 1})
	}
	writeMemo(t, replicas[0], "large", noise(1, 2*inlineBytes))
	writeMemo(t, replicas[1], "large", "small")
	writes := 0
	holdsSoon(t, "the replaced value's chunk is gone", func() bool {
		writes++
		_, err := replicas[writes%2].Update(t.Context(), Write{}, countUp)
		noFailure(t, err)
		return len(keysUnder(t, store, chunkPrefix)) == 0
	})
	wantCount(t, openCore(t, store, Options{}), writes)
}

func TestLogBelowCoversExactlyTheEarlierKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		end := Revision(random.Int64N(1 << (1 + random.IntN(40))))
		for _, revision := range []Revision{0, end / 2, max(end-1, 0), end, end + 1, 16 * end} {
			covered := slices.ContainsFunc(logBelow(end), func(d storage.Delete) bool { return strings.HasPrefix(logKey(revision), d.Key) })
			if covered != (revision < end) {
				t.Fatalf("below %d: revision %d covered: %v", end, revision, covered)
			}
		}
	}
}
