package placement

import (
	"cmp"
	"slices"
)

// reference resolves as the manual words it, one pick at a time, with no index.
type reference struct {
	clusters []*Cluster // in natural order
	intent   *Intent
	options  Options
	result   Placement
	selected map[ClusterID]bool
}

func resolveByScan(clusters []*Cluster, intent *Intent, options Options) (*Placement, bool) {
	r := reference{clusters: inOrder(clusters), intent: intent, options: options, selected: map[ClusterID]bool{}}
	ok := r.mandatory()
	for i := range intent.Choices {
		ok = r.choose(i+1, &intent.Choices[i]) && ok
	}
	for _, c := range r.clusters {
		if r.selected[c.ID] {
			r.result.Selected = append(r.result.Selected, c.ID)
		}
	}
	slices.SortFunc(r.result.Picks, func(a, b Pick) int { return a.Cluster.Compare(b.Cluster) })
	return &r.result, ok
}

func inOrder(clusters []*Cluster) []*Cluster {
	return slices.SortedFunc(slices.Values(clusters), func(a, b *Cluster) int { return a.ID.Compare(b.ID) })
}

func termMatches(t Term, c *Cluster) bool {
	return (t.Provider == "" || t.Provider == c.ID.Provider) && (t.Cluster == "" || t.Cluster == c.ID.Name) && t.Selector.Matches(c.Labels)
}

func (r *reference) eligible(t Term) (found []*Cluster) {
	for _, c := range r.clusters {
		excluded := slices.ContainsFunc(r.intent.NoneOf, func(t Term) bool { return termMatches(t, c) })
		if termMatches(t, c) && !excluded && (c.State == Ready || c.State == Cordoned && r.options.Saved.Has(c.ID)) {
			found = append(found, c)
		}
	}
	return found
}

func (r *reference) mandatory() bool {
	for _, t := range r.intent.AllOf {
		found := r.eligible(t)
		if len(found) == 0 && t.Cluster != "" {
			return false
		}
		for _, c := range found {
			if !r.selected[c.ID] {
				r.selected[c.ID], r.result.Mandatory = true, append(r.result.Mandatory, c.ID)
			}
		}
	}
	return true
}

type option struct {
	*Cluster
	group int
}

func (r *reference) choose(number int, choice *Choice) bool {
	var pools [][]option
	for _, t := range choice.AnyOf {
		g := Group{Number: len(r.result.Groups) + 1, Choice: number}
		var pool []option
		for _, c := range r.eligible(t) {
			g.Clusters, pool = append(g.Clusters, c.ID), append(pool, option{c, g.Number})
		}
		r.result.Groups = append(r.result.Groups, g)
		if len(pool) > 0 {
			pools = append(pools, pool)
		}
	}
	if len(pools) == 0 {
		return false
	}
	if !choice.PerGroup {
		pools = [][]option{slices.Concat(pools...)}
	}
	picks := map[*Cluster]bool{}
	for _, pool := range pools {
		if !r.fill(number, choice, pool, picks) {
			return false
		}
	}
	return true
}

func (r *reference) fill(number int, choice *Choice, pool []option, picks map[*Cluster]bool) bool {
	for {
		have, open := map[*Cluster]bool{}, []option{}
		for _, o := range pool {
			if r.selected[o.ID] {
				have[o.Cluster], picks[o.Cluster] = true, true
			} else {
				open = append(open, o)
			}
		}
		if len(have) >= choice.Pick || len(open) == 0 {
			return len(have) >= choice.Pick
		}
		best := slices.MinFunc(open, func(a, b option) int {
			return cmp.Or(
				cmp.Compare(r.claim(number, choice, a), r.claim(number, choice, b)),
				cmp.Compare(crowding(choice, a, picks), crowding(choice, b, picks)),
				cmp.Compare(a.group, b.group),
				scoreOf(r.intent.Name, a.Cluster).compare(scoreOf(r.intent.Name, b.Cluster)))
		})
		r.selected[best.ID], r.result.Picks = true, append(r.result.Picks, Pick{best.ID, best.group})
	}
}

// claim is 0 for a saved pick of this pool, 1 for another saved cluster, and 2 otherwise.
func (r *reference) claim(number int, choice *Choice, o option) int {
	if r.options.Rebalance || !r.options.Saved.Has(o.ID) {
		return 2
	}
	for _, pick := range r.options.Saved.Picks {
		sameList := pick.Group <= len(r.result.Groups) && r.result.Groups[pick.Group-1].Choice == number
		if pick.Cluster == o.ID && sameList && (!choice.PerGroup || pick.Group == o.group) {
			return 0
		}
	}
	return 1
}

func crowding(choice *Choice, o option, picks map[*Cluster]bool) (same int) {
	value, has := o.Labels.Get(choice.SpreadBy)
	if !has {
		return len(picks) + 1
	}
	for c := range picks {
		if other, has := c.Labels.Get(choice.SpreadBy); has && other == value {
			same++
		}
	}
	return same
}
