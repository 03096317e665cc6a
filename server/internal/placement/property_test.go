package placement

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// world makes random clusters and intents from a seed.
type world struct {
	*rand.Rand
	names int
}

func newWorld(seed uint64, names int) world {
	return world{rand.New(rand.NewPCG(seed, 4)), names}
}

var (
	someProviders = []string{"aws", "p2", "p10"}
	someKeys      = []string{"region", "tier", "gpu", "rack"}
	// The values of "rack" are so many that each one's clusters are few and far between.
	racks      = 140
	someValues = []string{"", "1", "2", "10", "eu"}
)

func (w world) oneOf(options []string) string { return options[w.IntN(len(options))] }

func (w world) value(key string) string {
	if key == "rack" && w.names > racks {
		return strconv.Itoa(w.IntN(racks))
	}
	return w.oneOf(someValues)
}

func (w world) id() ClusterID {
	return ClusterID{w.oneOf(someProviders), "c" + strconv.Itoa(w.IntN(w.names))}
}

func (w world) cluster() *Cluster {
	c := &Cluster{ID: w.id(), Weight: 1 + w.Uint32N(3)*w.Uint32N(2)}
	labels := map[string]string{"own": c.ID.String()}
	for _, key := range someKeys {
		if w.IntN(4) > 0 {
			labels[key] = w.value(key)
		}
	}
	if c.Labels = LabelsOf(labels); w.IntN(5) == 0 {
		c.State = []State{Cordoned, Draining}[w.IntN(2)]
	}
	return c
}

func (w world) clusters(n int) []*Cluster {
	byID := map[ClusterID]*Cluster{}
	for range n {
		c := w.cluster()
		byID[c.ID] = c
	}
	return inOrder(slices.Collect(maps.Values(byID)))
}

func (w world) selector() Selector {
	var s Selector
	for range w.IntN(3) {
		key := w.oneOf(someKeys)
		switch op := []operator{opIn, opNotIn, opExists, opAbsent, opGreater, opLess}[w.IntN(6)]; op {
		case opIn, opNotIn:
			s.requirements = append(s.requirements, setRequirement(key, op, w.value(key), w.value(key)))
		case opGreater, opLess:
			s.requirements = append(s.requirements, requirement{key: key, op: op, bound: w.Int64N(14)})
		default:
			s.requirements = append(s.requirements, requirement{key: key, op: op})
		}
	}
	return s
}

func (w world) terms(n int) []Term {
	terms := make([]Term, n)
	for i := range terms {
		switch id := w.id(); w.IntN(8) {
		case 0:
			terms[i] = Term{Provider: id.Provider, Cluster: id.Name}
		case 1, 2, 3, 4:
			terms[i] = Term{Provider: id.Provider, Selector: w.selector()}
		default:
			terms[i] = Term{Selector: w.selector()}
		}
	}
	return terms
}

func (w world) intent(choices int) *Intent {
	intent := &Intent{Name: fmt.Sprint("app", w.Uint32()), AllOf: w.terms(w.IntN(2) * w.IntN(3)), NoneOf: w.terms(w.IntN(4) / 3)}
	for range choices {
		c := Choice{AnyOf: w.terms(1 + w.IntN(3)), Pick: 1 + w.IntN(4) + 16*(w.IntN(20)/19), PerGroup: w.IntN(4) == 0}
		if w.IntN(2) == 0 {
			c.SpreadBy = w.oneOf(someKeys)
		}
		intent.Choices = append(intent.Choices, c)
	}
	return intent
}

func resolved(inv *Inventory, intent *Intent, options Options) *Placement {
	r, err := Resolve(inv, intent, options)
	if err != nil {
		return nil
	}
	return &r.Placement
}

func checkSame(t *testing.T, want, got *Placement) {
	t.Helper()
	require.Equal(t, fmt.Sprint(want), fmt.Sprint(got)) // Printed, a nil list equals an empty one.
}

// eachSatisfiable runs check on seeded cases, and fails if too few could be resolved to mean much.
func eachSatisfiable(t *testing.T, cases uint64, check func(t *testing.T, w world) (satisfiable bool)) {
	t.Helper()
	var satisfiable uint64
	for seed := range cases {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			if check(t, newWorld(seed, 25)) {
				satisfiable++
			}
		})
	}
	assert.GreaterOrEqual(t, satisfiable, cases/3, "too few cases were satisfiable")
}

func TestIndexAgreesWithScanAndOldVersionsStayAsTheyWere(t *testing.T) {
	for seed, names := range []int{10, 100, 6000} {
		w := newWorld(uint64(seed), names)
		inv, model := NewInventory(), map[ClusterID]*Cluster{}
		versions := map[*Inventory][]*Cluster{}
		for step := range 240 {
			size := 1
			if step%40 == 0 {
				size = names / 2
			}
			var remove []ClusterID
			for range w.IntN(size + 1) {
				remove = append(remove, w.id())
				delete(model, remove[len(remove)-1])
			}
			var put []*Cluster
			for range size {
				c := w.cluster()
				put, model[c.ID] = append(put, c), c
			}
			if inv = inv.Apply(put, remove); step%30 == 29 {
				versions[inv] = inOrder(slices.Collect(maps.Values(model)))
			}
		}
		for inv, clusters := range versions {
			checkIndex(t, newWorld(uint64(seed), names), inv, clusters)
		}
	}
}

func checkIndex(t *testing.T, w world, inv *Inventory, clusters []*Cluster) {
	t.Helper()
	require.True(t, slices.Equal(clusters, slices.Collect(inv.All())), "the inventory has other clusters than were put")
	require.Equal(t, len(clusters), inv.Len())
	require.Len(t, slices.Collect(inv.index.known(hasValue, "own")), len(clusters))
	for range 25 {
		term, after := Term{Provider: w.oneOf([]string{"", "", "p2"}), Selector: w.selector()}, w.id()
		want := slices.DeleteFunc(slices.Clone(clusters), func(c *Cluster) bool { return !termMatches(term, c) })
		sorted := inv.sorted(inv.index.match(term.Provider, term.Selector))
		require.True(t, slices.EqualFunc(sorted, want, func(e *entry, c *Cluster) bool { return e.Cluster == c }),
			"%s: the index finds %d clusters, a scan %d", &term, len(sorted), len(want))
		want = slices.DeleteFunc(want, func(c *Cluster) bool { return c.ID.Compare(after) <= 0 })
		got := slices.Collect(inv.Select(term.Provider, term.Selector, after))
		require.True(t, slices.Equal(got, want), "%s after %s: the index finds %d clusters, a scan %d", &term, after, len(got), len(want))
	}
}

func TestOrderHoldsWhenRanksRunOut(t *testing.T) {
	inv := NewInventory()
	for i := 200; i > 0; i-- {
		inv = inv.Apply([]*Cluster{{ID: ClusterID{"p", fmt.Sprint("c", i)}, Weight: 1}}, nil)
	}
	got := resolved(inv, &Intent{AllOf: []Term{{}}}, Options{}).Selected
	assert.Len(t, got, 200)
	assert.Equal(t, slices.SortedFunc(slices.Values(got), ClusterID.Compare), got)
}

func TestOneInventoryCanBeChangedAndReadAtOnce(t *testing.T) {
	clusters := newWorld(1, 200).clusters(400)
	inv := NewInventory(clusters...)
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		wg.Go(func() {
			for w, i := newWorld(seed, 200), 0; i < 50; i++ {
				resolved(inv.Apply(w.clusters(40), []ClusterID{w.id()}), w.intent(1), Options{})
				resolved(inv, w.intent(1), Options{})
			}
		})
	}
	wg.Wait()
	checkIndex(t, newWorld(1, 200), inv, clusters)
}

func TestResolveAgreesWithReference(t *testing.T) {
	eachSatisfiable(t, 600, func(t *testing.T, w world) bool {
		clusters, intent := w.clusters(90), w.intent(w.IntN(4))
		earlier := intent
		if w.IntN(3) == 0 {
			earlier = w.intent(2)
		}
		options := Options{Saved: resolved(NewInventory(w.clusters(90)...), earlier, Options{}), Rebalance: w.IntN(5) == 0}
		want, ok := resolveByScan(clusters, intent, options)
		if !ok {
			want = nil
		}
		checkSame(t, want, resolved(NewInventory(clusters...), intent, options))
		return ok
	})
}

func TestAnswerDoesNotDependOnHistory(t *testing.T) {
	eachSatisfiable(t, 100, func(t *testing.T, w world) bool {
		clusters, intent := w.clusters(90), w.intent(2)
		want := resolved(NewInventory(clusters...), intent, Options{})
		inv := NewInventory(w.clusters(40)...)
		var leftovers []ClusterID
		for c := range inv.All() {
			leftovers = append(leftovers, c.ID)
		}
		inv = inv.Apply(nil, leftovers)
		for _, i := range w.Perm(len(clusters)) {
			inv = inv.Apply(clusters[i:i+1], nil)
		}
		checkSame(t, want, resolved(inv, intent, Options{}))
		return want != nil
	})
}

func TestRemovingAClusterMovesNothingElse(t *testing.T) {
	eachSatisfiable(t, 150, func(t *testing.T, w world) bool {
		inv, intent := NewInventory(w.clusters(60)...), w.intent(1)
		intent.AllOf, intent.Choices[0].PerGroup = nil, false
		before := resolved(inv, intent, Options{})
		if before == nil {
			return false
		}
		for c := range inv.All() {
			for _, options := range []Options{{}, {Saved: before}} {
				after := resolved(inv.Apply(nil, []ClusterID{c.ID}), intent, options)
				added, removed := Diff(before, after)
				if !before.Has(c.ID) {
					require.Empty(t, slices.Concat(added, removed), "removing %s, which was not selected", c.ID)
				} else if after != nil {
					require.Len(t, added, 1, "removing %s", c.ID)
					require.Equal(t, []ClusterID{c.ID}, removed)
				}
			}
		}
		return true
	})
}

func TestResolvingAfterACommitChangesNothing(t *testing.T) {
	eachSatisfiable(t, 400, func(t *testing.T, w world) bool {
		inv, intent := NewInventory(w.clusters(90)...), w.intent(1+w.IntN(3))
		earlier := resolved(NewInventory(w.clusters(40)...), w.intent(2), Options{})
		saved := resolved(inv, intent, Options{Saved: earlier})
		if saved == nil {
			return false
		}
		added, removed := Diff(saved, resolved(inv, intent, Options{Saved: saved}))
		assert.Empty(t, added)
		assert.Empty(t, removed)
		return true
	})
}

func TestVerdictsAgreeWithTheSelection(t *testing.T) {
	eachSatisfiable(t, 150, func(t *testing.T, w world) bool {
		inv, intent := NewInventory(w.clusters(90)...), w.intent(1+w.IntN(2))
		r, err := Resolve(inv, intent, Options{Saved: resolved(NewInventory(w.clusters(90)...), intent, Options{})})
		if err != nil {
			return false
		}
		for v := range r.Explainer().All() {
			require.Equal(t, r.Has(v.Cluster), v.Outcome.Selected(), "%s %s", v.Cluster, v.Reason)
			if v.Term != nil {
				require.True(t, termMatches(*v.Term, inv.Get(v.Cluster)), "%s %s", v.Cluster, v.Reason)
			}
		}
		return true
	})
}

func TestSelectorsReadBackAsWritten(t *testing.T) {
	w := newWorld(1, 1)
	for range 500 {
		want := w.selector()
		got, err := ParseSelector(want.String())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
