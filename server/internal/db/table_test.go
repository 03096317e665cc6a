package db

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/storage/memory"
)

var memoLengths = NewView(memos, func() map[string]int { return map[string]int{} },
	func(previous map[string]int, put []Record[string], deleted []string) map[string]int {
		next := maps.Clone(previous)
		for _, memo := range put {
			text, _ := memo.Value()
			next[memo.Name] = len(text)
		}
		for _, name := range deleted {
			delete(next, name)
		}
		return next
	})

func TestSnapshotsAndViewsAgreeWithAMap(t *testing.T) {
	store := memory.New()
	writer, _ := openReplica(t, store)
	follower, _ := openReplica(t, store)
	random := rand.New(rand.NewPCG(3, 3))
	model := map[string]int{}
	history := map[*Snapshot]map[string]int{}
	for range 200 {
		commitChange(t, writer, func(tx *Tx) {
			for range random.IntN(20) {
				name := "memo" + strconv.Itoa(random.IntN(150))
				switch size := random.IntN(2 * packFrom); random.IntN(5) {
				case 0:
					memos.Delete(tx, name)
					delete(model, name)
				case 1:
					assert.Equal(t, model, memoLengths.Get(tx.Snapshot), "a write does not see its own changes in the view")
				default:
					memos.Put(tx, name, string(make([]byte, size)))
					model[name] = size
				}
			}
		})
		history[currentSnapshot(t, writer)], history[currentSnapshot(t, follower)] = maps.Clone(model), maps.Clone(model)
	}
	history[currentSnapshot(t, openCore(t, store, Options{}))] = model
	for s, want := range history {
		got := map[string]int{}
		for memo := range memos.All(s) {
			text, err := memo.Value()
			require.NoError(t, err)
			got[memo.Name] = len(text)
		}
		require.Equal(t, want, got, "revision %d", s.Revision())
		require.Equal(t, want, memoLengths.Get(s), "revision %d", s.Revision())
	}
}

func TestScanKeepsToItsPrefix(t *testing.T) {
	tx := testSchema.Empty().Draft()
	for _, name := range []string{"a/x10", "a1/x", "a/x2", "a", "a-/x", "a/y"} {
		memos.Put(tx, Key(strings.Split(name, "/")...), "")
	}
	for after, want := range map[string][]string{
		"": {"x2", "x10", "y"}, Key("a", "x2"): {"x10", "y"}, Key("a", "x3"): {"x10", "y"}, "b": nil,
	} {
		var got []string
		for found := range memos.Scan(tx.Snapshot, Under("a"), after) {
			got = append(got, SplitKey(found.Name)[1])
		}
		assert.Equal(t, want, got, "after %q", after)
	}
	deleted := memos.DeleteUnder(tx, Under("a"))
	assert.Equal(t, 3, deleted)
	assert.Equal(t, 3, memos.Len(tx.Snapshot))
}

func TestADraftChangesNothing(t *testing.T) {
	db := openCore(t, memory.New(), Options{})
	writeMemo(t, db, "a", "stored")
	s := currentSnapshot(t, db)
	memos.Put(s.Draft(), "a", "only drafted")
	wantMemo(t, db, "a", "stored")
	assert.Equal(t, len("stored"), memoLengths.Get(s)["a"], "the draft reached the view")
}

func TestARecordThatDoesNotCompileFailsAlone(t *testing.T) {
	store := memory.New()
	commitChange(t, openCore(t, store, Options{}), func(tx *Tx) {
		tallies.Put(tx, "broken", wrapperspb.String("{"))
		tallies.Put(tx, "count", wrapperspb.String("7"))
	})
	db := openCore(t, store, Options{})
	_, _, err := tallies.Load(currentSnapshot(t, db), "broken")
	failsFor(t, err, ReasonUnreadable)
	wantCount(t, db, 7)
}

func TestIfRevisionIsTheRecordsOwn(t *testing.T) {
	db := openCore(t, memory.New(), Options{})
	writeMemo(t, db, "first", "")
	writeMemo(t, db, "second", "")
	writeMemo(t, db, "first", "")
	s := currentSnapshot(t, db)
	assert.Equal(t, Revision(2), s.Revision())
	require.NoError(t, CheckRevision(s, memos, "first", nil))
	require.NoError(t, CheckRevision(s, memos, "first", new(int64(1))))
	require.NoError(t, CheckRevision(s, memos, "third", new(int64(0))))
	failsFor(t, CheckRevision(s, memos, "first", new(int64(2))), ReasonRevisionMismatch)
	failsFor(t, CheckRevision(s, memos, "first", new(int64(0))), ReasonRevisionMismatch)
	failsFor(t, CheckRevision(s, memos, "third", new(int64(1))), ReasonRevisionMismatch)
	_, err := memos.Find(s, "secnd")
	failsFor(t, err, problem.ReasonNotFound)
	assert.ErrorContains(t, err, `did you mean "second"`)
}
