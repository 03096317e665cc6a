package plan

import (
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
)

// share is what one cluster gets of a component.
type share struct {
	cluster   *placement.Cluster
	instances topology.IDs
	// group is the anyOf entry that the cluster was picked from, or 0 if it is mandatory.
	group int
	// asItIs says that the cluster is broken, and keeps its committed target.
	asItIs bool
	// untouched says that it keeps its committed target, since a failover does not concern it.
	untouched bool
}

// assign returns the shares of a component, in the order of their clusters.
func (p *planner) assign(c Component) ([]share, error) {
	if p.onlyFailover() {
		return p.failOver(c)
	}
	r, err := p.resolve(c)
	if err != nil {
		return nil, err
	}
	clusters, instances, committed := r.SelectedClusters(), p.Instances[c.Name].IDs, p.Committed.Part(c.Name)
	if len(clusters) == 0 {
		p.warn(problem.At(problem.Pos{}, "component %q runs nowhere: intent %q selects no cluster", c.Name, c.Intent))
	}
	shares, picks := make([]share, len(clusters)), r.Picks
	for i, cluster := range clusters {
		shares[i] = share{cluster: cluster, instances: instances}
		if len(picks) > 0 && picks[0].Cluster == cluster.ID {
			shares[i].group, picks = picks[0].Group, picks[1:]
		}
		if cluster.State == placement.Cordoned {
			shares[i].instances = within(committed.Target(cluster.ID).instances(), instances)
		}
	}
	if c.Sharing == Divide {
		shares = p.withoutLost(c, shares)
		if err := p.divide(c, shares); err != nil {
			return nil, err
		}
	}
	if len(p.broken.clusters) > 0 {
		shares = p.aroundBroken(c, shares)
	}
	return shares, nil
}

// divide narrows each share, which holds all that its cluster may have, to its part.
func (p *planner) divide(c Component, shares []share) error {
	instances, clusters := p.Instances[c.Name].IDs, make([]*placement.Cluster, len(shares))
	most := map[int]int{}
	for i, s := range shares {
		if clusters[i] = s.cluster; s.cluster.State == placement.Cordoned {
			most[i] = s.instances.Len()
		}
	}
	if err := p.boundByRoom(c, clusters, most); err != nil {
		return err
	}
	counts, left := boundedShares(p.App.Name, clusters, instances.Len(), most)
	if left > 0 && len(shares) > 0 {
		return problem.New(problem.Precondition, ReasonCannotPlan,
			"cannot plan component %q: no cluster can take %d of its %d instances, since all that intent %q selects are cordoned",
			c.Name, left, instances.Len(), c.Intent)
	}
	committed := p.Committed.Part(c.Name)
	preferred := committed
	if p.Release != nil {
		preferred = p.Release.Plan.Part(c.Name)
	}
	for i, ids := range divide(clusters, counts, instances, preferred, committed) {
		shares[i].instances = ids
	}
	return nil
}
