package db

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

func TestAWriteOfAnySizeIsOneCommit(t *testing.T) {
	store := memory.New()
	writer, _ := openReplica(t, store)
	reader, _ := openReplica(t, store)
	large := noise(1, 2*storage.MaxTxnBytes)
	commitChange(t, writer, func(tx *Tx) {
		memos.Put(tx, "large", large)
		for i := range 10 * storage.MaxTxnOps {
			memos.Put(tx, strconv.Itoa(i), "")
		}
	})
	wantMemo(t, reader, "large", large)
	s := reader.latest()
	assert.Equal(t, Revision(1), s.Revision())
	assert.Equal(t, 10*storage.MaxTxnOps+1, memos.Len(s))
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
	require.NoError(t, db.checkpoint(t.Context()))
	require.NoError(t, db.sweep(t.Context()))
	assert.Len(t, keysUnder(t, store, chunkPrefix), 2, "the checkpoint's chunk and the log's")
	wantMemo(t, openCore(t, store, Options{}), "large", noise(4, 2*inlineBytes))
}

func TestLargeWritesThatWereReplacedLeaveTheLog(t *testing.T) {
	const writes, size = 40, defaultCheckpointBytes / 4
	store := memory.New()
	db := openCore(t, store, Options{checkpointBytes: math.MaxInt64})
	for i := range writes {
		writeMemo(t, db, "large", noise(byte(i), size))
	}
	require.NoError(t, db.checkpoint(t.Context()))
	require.NoError(t, db.sweep(t.Context()))
	// Eight writes and their overhead are just over twice defaultCheckpointBytes.
	kept := keysUnder(t, store, logPrefix)
	require.Len(t, kept, 7)
	assert.Equal(t, logKey(writes), kept[6].Key)
	wantMemo(t, openCore(t, store, Options{}), "large", noise(writes-1, size))
}

func TestAWriterWhoseChunksWereSweptWritesThemAgain(t *testing.T) {
	store := memory.New()
	writer, link := openReplica(t, store)
	sweeper, _ := openReplica(t, store)
	link.atNextCommit(func(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
		assert.NoError(t, sweeper.sweep(ctx))
		assert.Equal(t, int64(1), sweeper.Stats().ChunksSwept)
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
		require.NoError(t, err)
		return len(keysUnder(t, store, chunkPrefix)) == 0
	})
	wantCount(t, openCore(t, store, Options{}), writes)
}

func TestLogBelowCoversExactlyTheEarlierKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		end := position(random.Int64N(1 << (1 + random.IntN(40))))
		for _, revision := range []position{0, end / 2, max(end-1, 0), end, end + 1, 16 * end} {
			covered := slices.ContainsFunc(logBelow(end), func(d storage.Delete) bool { return strings.HasPrefix(logKey(revision), d.Key) })
			require.Equal(t, revision < end, covered, "revision %d, below %d", revision, end)
		}
	}
}
