package placement

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A group is an anyOf entry with its eligible clusters.
type group struct {
	match
	number  int
	members []*entry
}

// A candidate is a cluster that could be picked, with what orders it among the others.
type candidate struct {
	*entry
	turn  int // under spreadBy, how many clusters with its label value come before it
	group int
	score score
}

func compareCandidates(a, b candidate) int {
	switch {
	case a.turn != b.turn:
		return cmp.Compare(a.turn, b.turn)
	case a.group != b.group:
		return cmp.Compare(a.group, b.group)
	case a.score != b.score:
		return a.score.compare(b.score)
	}
	return compareEntries(a.entry, b.entry)
}

// picker fills the picks of one anyOf list.
type picker struct {
	*resolver
	choice  *Choice
	counted *roaring.Bitmap // the list's picks so far
	spread  map[string]int  // how many of them have each value of the spreadBy label
}

func (p *picker) pick(groups []group) {
	if p.choice.SpreadBy != "" {
		p.counted, p.spread = roaring.New(), map[string]int{}
		p.checkSpreadLabel(groups)
	}
	if !p.choice.PerGroup || !slices.ContainsFunc(groups, func(g group) bool { return len(g.members) > 0 }) {
		p.fill(p.choice.Place, groups)
		return
	}
	for i, g := range groups {
		if len(g.members) > 0 {
			p.fill(g.Place, groups[i:i+1])
		}
	}
}

// fill selects clusters until the pool has its picks.
func (p *picker) fill(place Place, pool []group) {
	need := p.choice.Pick - p.countSelected(pool)
	var last candidate
	take := func(picks []candidate) {
		for _, c := range picks {
			p.selected.Add(c.slot)
			p.count(c.entry)
			p.Picks = append(p.Picks, Pick{Cluster: c.ID, Group: c.group})
			need, last = need-1, c
		}
	}
	full := p.withoutRoom(pool)
	for _, among := range p.preferences(pool) {
		if need > 0 {
			take(p.bestWithRoom(pool, among, full, need))
		}
	}
	take(p.leastFull(pool, full, need))
	for _, g := range pool {
		p.lastPicks[g.number-1] = last
	}
	if need > 0 {
		p.Unmet.Add(place.Pos, "%s", p.describeShortfall(place, pool, p.choice.Pick-need))
	}
}

// countSelected returns how many clusters of the pool are selected already.
func (p *picker) countSelected(pool []group) int {
	if p.selected.IsEmpty() {
		return 0
	}
	have := roaring.New()
	for _, g := range pool {
		have.Or(roaring.And(g.eligible, p.selected))
	}
	if p.spread != nil {
		for _, s := range have.ToArray() {
			p.count(p.inv.bySlot.get(s))
		}
	}
	return size(have)
}

func (p *picker) count(e *entry) {
	if p.spread == nil || !p.counted.CheckedAdd(e.slot) {
		return
	}
	if value, has := e.Labels.Get(p.choice.SpreadBy); has {
		p.spread[value]++
	}
}

// preferences returns the sets to pick from, in turn; nil stands for every cluster.
//
// A pool takes back its own saved picks before those of other pools. Otherwise it could
// drop one for a cluster that a later list needs anyway, and resolving right after a
// commit would change the answer.
func (p *picker) preferences(pool []group) []*roaring.Bitmap {
	if p.options.Rebalance || p.saved.IsEmpty() {
		return []*roaring.Bitmap{nil}
	}
	own := roaring.New()
	for _, g := range pool {
		own.AddMany(p.savedPicks[g.number])
	}
	return []*roaring.Bitmap{own, p.saved, nil}
}

// best returns at most n unselected clusters of the pool, from among the given ones.
func (p *picker) best(pool []group, among *roaring.Bitmap, n int) []candidate {
	var candidates []candidate
	seen, unpicked := roaring.New(), map[string]bool{}
	for _, g := range pool {
		if p.spread == nil && len(candidates) >= n || len(unpicked) >= n {
			break // Later entries come after n of these.
		}
		open := without(without(g.eligible, p.selected), seen)
		if among != nil {
			open = roaring.And(open, among)
		}
		seen.Or(open)
		from := len(candidates)
		candidates = p.appendCandidates(candidates, g.number, open)
		if p.spread != nil {
			p.noteUnpicked(unpicked, candidates[from:])
		}
	}
	if p.spread != nil {
		candidates = p.assignTurns(candidates, n)
	}
	return smallest(candidates, n)
}

// noteUnpicked adds the candidates' values of the spreadBy label that no pick has yet.
// Each gives one candidate the first turn.
func (p *picker) noteUnpicked(values map[string]bool, candidates []candidate) {
	for _, c := range candidates {
		if value, has := c.Labels.Get(p.choice.SpreadBy); has && p.spread[value] == 0 {
			values[value] = true
		}
	}
}

func (p *picker) appendCandidates(candidates []candidate, group int, slots *roaring.Bitmap) []candidate {
	start := len(candidates)
	candidates = slices.Grow(candidates, size(slots))
	slots.Iterate(func(s slot) bool {
		e := p.inv.bySlot.get(s)
		candidates = append(candidates, candidate{entry: e, group: group, score: score{hash: rendezvousHash(p.intent.Name, e.ID)}})
		return true
	})
	added := candidates[start:]
	if slices.ContainsFunc(added, func(c candidate) bool { return c.Weight != added[0].Weight }) {
		for i := range added {
			added[i].score.cost = rendezvousCost(added[i].score.hash, added[i].Weight)
		}
	}
	return candidates
}

// assignTurns deals the candidates out in rounds, one of each label value to a round.
// Taking them by turn is the same as taking each from a value with the fewest picks.
// It returns only those that could be among the first n.
func (p *picker) assignTurns(candidates []candidate, n int) []candidate {
	type labelValue struct {
		text string
		has  bool
	}
	byValue := map[labelValue][]candidate{}
	for _, c := range candidates {
		text, has := c.Labels.Get(p.choice.SpreadBy)
		rivals := byValue[labelValue{text, has}]
		if n <= few && len(rivals) == n {
			improve(rivals, c)
			continue
		}
		if rivals = append(rivals, c); len(rivals) == n {
			slices.SortFunc(rivals, compareCandidates)
		}
		byValue[labelValue{text, has}] = rivals
	}
	candidates = candidates[:0]
	for value, rivals := range byValue {
		for ahead, c := range smallest(rivals, n) {
			c.turn = p.inv.Len() // after every cluster that has the label
			if value.has {
				c.turn = p.spread[value.text] + ahead
			}
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// To find more than this many of the best candidates, sorting them all is quicker.
const few = 16

// smallest returns the first n candidates in order, and overwrites the rest.
func smallest(candidates []candidate, n int) []candidate {
	n = min(n, len(candidates))
	if n > few || n == 0 {
		slices.SortFunc(candidates, compareCandidates)
		return candidates[:n]
	}
	best := candidates[:n]
	slices.SortFunc(best, compareCandidates)
	for _, c := range candidates[n:] {
		improve(best, c)
	}
	return best
}

// improve puts c in its place among the sorted best, and drops the last, if c beats that one.
func improve(best []candidate, c candidate) {
	if compareCandidates(c, best[len(best)-1]) < 0 {
		i, _ := slices.BinarySearchFunc(best, c, compareCandidates)
		copy(best[i+1:], best[i:])
		best[i] = c
	}
}

// checkSpreadLabel warns of a spreadBy that can have no effect, as a misspelt one has none.
func (p *picker) checkSpreadLabel(groups []group) {
	key := p.choice.SpreadBy
	labelled := p.inv.index.slots(indexKey{kind: hasKey, key: key}).bitmap()
	if !slices.ContainsFunc(groups, func(g group) bool { return g.eligible.Intersects(labelled) }) {
		hint := ""
		if labelled.IsEmpty() {
			hint = p.suggest(key, hasKey, "")
		}
		p.Warnings.Add(p.choice.Pos, "%s spreads by %q, but none of its clusters has that label%s", p.choice.Path, key, hint)
	}
}
