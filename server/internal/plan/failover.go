package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
)

// Outage is what is known of a cluster that is silent.
type Outage struct {
	// Lasted is how much of the silence counts towards a failover; nil if none does.
	Lasted        *time.Duration
	ConfirmedDown bool
}

// Site is a component on a cluster.
type Site struct {
	Component string
	Cluster   placement.ClusterID
}

// HasFailover reports whether any component leaves a silent cluster.
func (a *App) HasFailover() bool {
	return slices.ContainsFunc(a.Components, func(c Component) bool { return c.Failover != nil })
}

// GivesUp reports whether the component leaves a cluster with that outage, if it can.
func (c Component) GivesUp(o Outage) bool {
	return c.Failover != nil && o.Lasted != nil && *o.Lasted >= *c.Failover && (o.ConfirmedDown || !c.Exclusive)
}

// lost reports whether a component has given a cluster up.
func (p *planner) lost(c Component, id placement.ClusterID) bool {
	return c.Failover != nil && (c.GivesUp(p.Outages[id]) || p.onlyFailover() && p.Inventory.Get(id) == nil)
}

func (p *planner) silent(id placement.ClusterID) bool {
	_, silent := p.Outages[id]
	return silent
}

// lacks is the placement.Options.Lacks of a component. A cluster that it has given up, or a silent
// one that it is not on, is picked only if no other has room. It comes before those that have
// none, so that a target stays where nothing can take over.
func (p *planner) lacks(c Component) func(*placement.Cluster) int {
	room, committed := p.room.lacks(), p.Committed.Part(c.Name)
	if c.Failover == nil || len(p.Outages) == 0 && !p.onlyFailover() {
		return room
	}
	return func(cluster *placement.Cluster) int {
		if room != nil && room(cluster) > 0 {
			return 1 + room(cluster)
		}
		unfit := p.silent(cluster.ID) || p.onlyFailover() && p.broken.clusters[cluster.ID]
		if p.lost(c, cluster.ID) || unfit && committed.Target(cluster.ID) == nil {
			return 1
		}
		return 0
	}
}

// withoutLost prepares the shares of a divided component, each of which holds all that its cluster
// may have. Lost clusters keep only what the others cannot take, and silent ones take no more.
func (p *planner) withoutLost(c Component, shares []share) []share {
	isLost := func(s share) bool { return p.lost(c, s.cluster.ID) }
	if !slices.ContainsFunc(shares, isLost) {
		return shares
	}
	committed, instances := p.Committed.Part(c.Name), p.Instances[c.Name].IDs
	narrowed := slices.Clone(shares)
	var takers []*placement.Cluster
	most := map[int]int{}
	for i, s := range shares {
		if isLost(s) || p.silent(s.cluster.ID) {
			s.cluster, s.instances = cordoned(s.cluster), within(committed.Target(s.cluster.ID).instances(), instances)
			narrowed[i] = s
		}
		if isLost(s) {
			continue
		}
		if s.cluster.State == placement.Cordoned {
			most[len(takers)] = s.instances.Len()
		}
		takers = append(takers, s.cluster)
	}
	_, left := boundedShares(p.App.Name, takers, instances.Len(), p.room.bound(takers, most, func(int) int { return 0 }))
	for i, s := range narrowed {
		if isLost(s) {
			narrowed[i].instances = lowestIDs(s.instances, left)
			left -= narrowed[i].instances.Len()
		}
	}
	if left > 0 || len(takers) == 0 {
		return shares // The component cannot do without its silent clusters.
	}
	return slices.DeleteFunc(narrowed, func(s share) bool { return isLost(s) && len(s.instances) == 0 })
}

// cordoned returns a copy of a cluster that takes nothing new.
func cordoned(c *placement.Cluster) *placement.Cluster {
	closed := *c
	closed.State = placement.Cordoned
	return &closed
}

// noteLosses adds to the result where a component is stranded, and where it is owed a share.
func (p *planner) noteLosses(c Component, shares []share) {
	if c.Failover == nil {
		return
	}
	var stranded []placement.ClusterID
	for _, s := range shares {
		if p.lost(c, s.cluster.ID) {
			stranded, p.result.Stranded = append(stranded, s.cluster.ID), append(p.result.Stranded, Site{c.Name, s.cluster.ID})
		}
	}
	if len(stranded) > 0 {
		p.warn(problem.At(problem.Pos{}, "component %q stays on %s, since no other cluster can take over", c.Name, nameClusters(stranded, mostDescribed)))
	}
	for _, id := range p.resolutions[c.Name].Mandatory {
		stillOwed := p.owed(c, id) && (p.silent(id) || shareOn(shares, id).cluster == nil)
		if c.Sharing == Divide && (p.lost(c, id) || stillOwed) {
			p.result.Owed = append(p.result.Owed, Site{c.Name, id})
		}
	}
}

func (p *planner) onlyFailover() bool { return p.Release != nil && p.Release.OnlyFailover }

func (p *planner) owed(c Component, id placement.ClusterID) bool {
	return p.onlyFailover() && p.Release.Owed[Site{c.Name, id}]
}

// failOver is assign for a plan that changes only what a failover must. It starts from the
// committed targets, so that no pending drain, weight, label or new cluster comes with it.
func (p *planner) failOver(c Component) ([]share, error) {
	committed := p.Committed.Part(c.Name)
	unchanged := make([]share, len(committed.targets()))
	for i, t := range committed.targets() {
		cluster := cmp.Or(p.Inventory.Get(t.Cluster), &placement.Cluster{ID: t.Cluster})
		unchanged[i] = share{cluster: cluster, instances: t.Instances, group: t.Group, untouched: true}
	}
	if c.Failover == nil {
		return unchanged, nil
	}
	r, err := p.resolve(c)
	if err != nil {
		return nil, err
	}
	joining, replaced := p.successors(c, r)
	shares := slices.SortedFunc(slices.Values(slices.Concat(unchanged, joining)), func(a, b share) int { return a.cluster.ID.Compare(b.cluster.ID) })
	if c.Sharing == Duplicate {
		return slices.DeleteFunc(shares, func(s share) bool { return replaced[s.cluster.ID] }), nil
	}
	goesOrReturns := func(s share) bool {
		return p.lost(c, s.cluster.ID) || p.owed(c, s.cluster.ID) && !p.silent(s.cluster.ID)
	}
	if !slices.ContainsFunc(shares, goesOrReturns) {
		return unchanged, nil
	}
	if divided := p.divideAgain(c, shares); divided != nil {
		return divided, nil
	}
	return unchanged, nil
}

// successors returns the shares of the clusters that replace lost picks or that are owed a share,
// and the picks that they replace.
func (p *planner) successors(c Component, r *placement.Resolution) (joining []share, replaced map[placement.ClusterID]bool) {
	committed, lacks := p.Committed.Part(c.Name), p.lacks(c)
	open := map[placement.ClusterID]share{}
	for _, cluster := range r.SelectedClusters() {
		if committed.Target(cluster.ID) == nil && lacks(cluster) == 0 {
			open[cluster.ID] = share{cluster: cluster, instances: p.Instances[c.Name].IDs}
		}
	}
	for _, pick := range r.Picks {
		if s, isOpen := open[pick.Cluster]; isOpen {
			s.group = pick.Group
			open[pick.Cluster] = s
		}
	}
	take := func(id placement.ClusterID) bool {
		s, isOpen := open[id]
		if isOpen {
			joining = append(joining, s)
			delete(open, id)
		}
		return isOpen
	}
	for _, id := range r.Mandatory {
		if p.owed(c, id) {
			take(id)
		}
	}
	replaced = map[placement.ClusterID]bool{}
	for _, t := range committed.targets() {
		if t.Group == 0 || t.Group > len(r.Groups) || !p.lost(c, t.Cluster) {
			continue
		}
		own := r.Groups[t.Group-1]
		perGroup := p.Intents[c.Intent].Choices[own.Choice-1].PerGroup
		replaced[t.Cluster] = slices.ContainsFunc(own.Clusters, take) || !perGroup && slices.ContainsFunc(r.Groups, func(g placement.Group) bool {
			return g.Choice == own.Choice && slices.ContainsFunc(g.Clusters, take)
		})
	}
	return joining, replaced
}

// divideAgain divides a component among its clusters, with the weights that it was committed with,
// and those that join. It returns nil if that cannot be done.
func (p *planner) divideAgain(c Component, shares []share) []share {
	committed := p.Committed.Part(c.Name)
	fixed := func(id placement.ClusterID) bool { return p.broken.clusters[id] || p.Inventory.Get(id) == nil }
	for i, s := range shares {
		if t := committed.Target(s.cluster.ID); t != nil {
			asCommitted := *s.cluster
			if asCommitted.Weight = t.Weight; s.cluster.State == placement.Draining || fixed(t.Cluster) || p.lost(c, t.Cluster) {
				asCommitted.State = placement.Cordoned
			}
			shares[i].cluster = &asCommitted
		}
	}
	if shares = p.withoutLost(c, shares); p.divide(c, shares) != nil {
		return nil
	}
	for i, s := range shares {
		t := committed.Target(s.cluster.ID)
		if shares[i].untouched = t != nil && slices.Equal(t.Instances, s.instances); !shares[i].untouched && fixed(s.cluster.ID) {
			return nil // Its files cannot be rendered anew.
		}
	}
	return shares
}
