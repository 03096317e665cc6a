package storagetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/berth-io/berth/storage"
)

var commitCases = []testCase{
	{"ComparesGuardEveryWrite", comparesGuardEveryWrite},
	{"DeleteKeysAndPrefixes", deleteKeysAndPrefixes},
	{"NoChangeMakesNoRevision", noChangeMakesNoRevision},
	{"InvalidTransactions", invalidTransactions},
	{"TransactionsAtTheLimits", transactionsAtTheLimits},
	{"RandomCommitsMatchAModel", randomCommitsMatchAModel},
}

func comparesGuardEveryWrite(f *fixture) {
	old := f.commit(put("a", "deleted", "victim"))
	f.commit(remove(storage.Delete{Key: "deleted"}))
	current := f.commit(put("a")) // the same value is still a write
	txn := put("a", "new")
	txn.Deletes = []storage.Delete{{Key: "victim"}}
	holding := []storage.Compare{{Key: "a", Revision: current}, {Key: "deleted"}, {Key: "missing"}}
	for what, failing := range map[string]storage.Compare{
		"older revision":  {Key: "a", Revision: old},
		"later revision":  {Key: "a", Revision: current + 1},
		"existing key":    {Key: "a"},
		"missing key":     {Key: "missing", Revision: current},
		"deleted key":     {Key: "deleted", Revision: old},
		"store's, not it": {Key: "victim", Revision: current},
	} {
		txn.Compares = append(slices.Clone(holding), failing)
		f.refuse(what, txn, storage.ErrConflict)
		f.refuse(what+", with no write", storage.Txn{Compares: txn.Compares}, storage.ErrConflict)
	}
	txn.Compares = holding
	revision := f.commit(txn)
	requireSame(f, entries(revision, "a", "new"), f.list(storage.Range{}), "entries")
	f.refuse("the same commit again", txn, storage.ErrConflict)
}

func deleteKeysAndPrefixes(f *fixture) {
	f.commit(put("a", "ab", "b", "b/", "b/1", "b/2", "b0", "c\xff", "c\xff1", "d"))
	f.commit(remove(
		storage.Delete{Key: "a"}, storage.Delete{Key: "a"},
		storage.Delete{Key: "b/1"}, storage.Delete{Key: "b/", Prefix: true},
		storage.Delete{Key: "c\xff", Prefix: true},
	))
	requireSame(f, []string{"ab", "b", "b0", "d"}, f.keys(storage.Range{}), "keys left")
	f.commit(remove(storage.Delete{Prefix: true}))
	requireSame(f, nil, f.keys(storage.Range{}), "after the empty prefix")
}

func noChangeMakesNoRevision(f *fixture) {
	revision := f.commit(put("a"))
	for what, txn := range map[string]storage.Txn{
		"empty":          {},
		"only a compare": {Compares: []storage.Compare{{Key: "a", Revision: revision}}},
		"missing key":    remove(storage.Delete{Key: "b"}),
		"missing prefix": remove(storage.Delete{Key: "b", Prefix: true}),
	} {
		requireSame(f, revision, f.commit(txn), what)
	}
	requireSame(f, revision, f.revision(), "revision")
}

func absent(keys ...string) []storage.Compare {
	var compares []storage.Compare
	for _, key := range keys {
		compares = append(compares, storage.Compare{Key: key})
	}
	return compares
}

func invalidTransactions(f *fixture) {
	f.commit(put("a"))
	ab, tooMany := put("ab").Puts, numbered("k", 0, storage.MaxTxnOps+1)
	for what, txn := range map[string]storage.Txn{
		"put twice":              put("b", "c", "b"),
		"put and delete":         {Puts: ab, Deletes: []storage.Delete{{Key: "ab"}}},
		"put in deleted prefix":  {Puts: ab, Deletes: []storage.Delete{{Key: "a", Prefix: true}}},
		"put and delete all":     {Puts: ab, Deletes: []storage.Delete{{Prefix: true}}},
		"empty key in a put":     put(""),
		"empty key in a delete":  remove(storage.Delete{}),
		"empty key in a compare": {Compares: absent("")},
		"long key":               put(strings.Repeat("k", storage.MaxKeyBytes+1)),
		"too many puts":          put(tooMany...),
		"too many with a delete": {Puts: put(tooMany[1:]...).Puts, Deletes: []storage.Delete{{Key: "a"}}},
		"too many compares":      {Compares: absent(tooMany...)},
		"too large":              set("b", make([]byte, storage.MaxTxnBytes)),
		"invalid and in conflict": {
			Compares: absent("a"), Puts: put("b", "b").Puts,
		},
	} {
		f.refuse(what, txn, storage.ErrInvalid)
	}
}

func transactionsAtTheLimits(f *fixture) {
	keys := numbered(strings.Repeat("k", storage.MaxKeyBytes-6), 0, storage.MaxTxnOps)
	txn := storage.Txn{Compares: absent(keys...)}
	for _, key := range keys {
		txn.Puts = append(txn.Puts, storage.Put{Key: key, Value: make([]byte, storage.MaxTxnBytes/len(keys)-2*len(key))})
	}
	f.commit(txn)
	requireSame(f, keys, f.keys(storage.Range{}), "keys")

	largest := filler("value", storage.MaxTxnBytes-1)
	f.commit(set("a", largest))
	requireSame(f, largest, f.get("a").Value, "largest value")

	// Every operation is a range, whose two ends cost the most framing.
	txn = set("a", largest[:storage.MaxTxnBytes-3*7*storage.MaxTxnOps])
	txn.Compares = absent(numbered("c", 0, storage.MaxTxnOps)...)
	for _, key := range numbered("d", 1, storage.MaxTxnOps-1) {
		txn.Deletes = append(txn.Deletes, storage.Delete{Key: key, Prefix: true})
	}
	f.commit(txn)
}

// model is the plainest store there could be.
type model map[string]storage.Entry

func (m model) entries() []storage.Entry {
	return slices.SortedFunc(maps.Values(m), byKey)
}

func byKey(a, b storage.Entry) int { return strings.Compare(a.Key, b.Key) }

func (m model) apply(txn storage.Txn, revision storage.Revision) storage.Change {
	change := storage.Change{Revision: revision}
	for _, entry := range m.entries() {
		if slices.ContainsFunc(txn.Deletes, func(d storage.Delete) bool {
			return d.Key == entry.Key || d.Prefix && strings.HasPrefix(entry.Key, d.Key)
		}) {
			delete(m, entry.Key)
			change.Deletes = append(change.Deletes, entry.Key)
		}
	}
	for _, p := range txn.Puts {
		m[p.Key] = storage.Entry{Key: p.Key, Value: p.Value, Revision: revision}
		change.Puts = append(change.Puts, m[p.Key])
	}
	slices.SortFunc(change.Puts, byKey)
	return change
}

// randomTxn returns a valid Txn whose compares hold.
func (m model) randomTxn(random *rand.Rand) storage.Txn {
	key := func() string { return fmt.Sprint(random.IntN(400)) }
	for {
		var txn storage.Txn
		for range random.IntN(3) {
			k := key()
			txn.Compares = append(txn.Compares, storage.Compare{Key: k, Revision: m[k].Revision})
		}
		for range random.IntN(10) {
			txn.Puts = append(txn.Puts, storage.Put{Key: key(), Value: filler(key(), random.IntN(1<<random.IntN(14)))})
		}
		for range random.IntN(4) {
			txn.Deletes = append(txn.Deletes, storage.Delete{Key: key(), Prefix: random.IntN(2) == 0})
		}
		if txn.Validate() == nil {
			return txn
		}
	}
}

func randomCommitsMatchAModel(f *fixture) {
	random, m := rand.New(rand.NewPCG(1, 2)), model{}
	for range 4 {
		changes := f.watch(f.ctx, "", f.revision())
		for range 60 {
			txn := m.randomTxn(random)
			if want := m.apply(txn, f.commit(txn)); len(want.Puts)+len(want.Deletes) > 0 {
				requireSame(f, want, changes.next(), "change")
			}
		}
		if f.durable {
			f.reopen()
		}
		requireSame(f, m.entries(), f.list(storage.Range{}), "entries")
	}
}
