package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/quantity"
)

// Ledger says what the clusters can hold, and what apps have booked of that.
type Ledger interface {
	// Capacity is empty for a cluster that is unbounded.
	Capacity(*placement.Cluster) quantity.Amounts
	Bookings(placement.ClusterID) []Booking
}

// Booking is what one component takes of a cluster's capacity.
type Booking struct {
	App, Component string
	// Committed is for the current release's target, and Held for an earlier one that is still served.
	Committed, Held quantity.Amounts
}

// Used is the greater of the two amounts, since one target replaces the other.
func (b Booking) Used() quantity.Amounts { return b.Committed.Max(b.Held) }

// instancesOf returns what a component runs, with what each instance needs.
func (in *Input) instancesOf(c Component) Instances {
	instances := in.Instances[c.Name]
	if !c.Requests.FromTopology {
		instances.Requests = c.Requests.Amounts
	}
	return instances
}

// room is what the clusters have left for one component.
type room struct {
	*Input
	component Component
	each      quantity.Amounts // what one instance needs
	count     int              // of instances
	// siblings has the shares of the app's components that are assigned so far.
	siblings map[string][]share
	// least is how many instances a cluster must have room for to be picked for a divided
	// component. It is 0 until picks have turned out too small.
	least  int
	spaces map[placement.ClusterID]*space
}

// space is what one cluster has left for a component.
type space struct {
	capacity quantity.Amounts
	// available has only the requested resources that the capacity bounds.
	available quantity.Amounts
	// fits counts instances, up to all of the component's.
	fits int
}

func newRoom(in *Input, c Component, siblings map[string][]share) *room {
	instances := in.instancesOf(c)
	return &room{
		Input: in, component: c, each: instances.Requests.Times(1), count: instances.IDs.Len(),
		siblings: siblings, spaces: map[placement.ClusterID]*space{},
	}
}

func (r *room) on(cluster *placement.Cluster) *space {
	if s := r.spaces[cluster.ID]; s != nil {
		return s
	}
	s := &space{capacity: r.Ledger.Capacity(cluster), available: quantity.Amounts{}}
	if len(s.capacity) > 0 {
		own, others := r.booked(cluster.ID)
		for name := range r.each {
			if free, bounded := s.capacity.Free(name, others); bounded {
				// What the component has stays its own, even if the capacity has fallen below that.
				if s.available[name] = free; free.Cmp(own[name]) < 0 {
					s.available[name] = own[name]
				}
			}
		}
	}
	s.fits = s.available.Fitting(r.each, r.count)
	r.spaces[cluster.ID] = s
	return s
}

// booked returns what the component has on a cluster now, and what all others will have there.
func (r *room) booked(id placement.ClusterID) (own, others quantity.Amounts) {
	siblings := map[string]Booking{}
	for _, b := range r.Ledger.Bookings(id) {
		switch {
		case b.App != r.App.Name:
			others = others.Plus(b.Used())
		case b.Component == r.component.Name:
			own = b.Used()
		default:
			if r.App.ChangesInSteps() {
				b.Held = b.Used() // It is served until the rollout replaces it.
			}
			siblings[b.Component] = b
		}
	}
	for _, c := range r.App.Components {
		b := siblings[c.Name]
		delete(siblings, c.Name)
		// One that is still to be assigned keeps what it has, so that it is not pushed out.
		if shares, assigned := r.siblings[c.Name]; assigned {
			if s := shareOn(shares, id); !s.asItIs {
				b.Committed = r.instancesOf(c).Requests.Times(s.instances.Len())
			}
		}
		others = others.Plus(b.Used())
	}
	for _, removed := range siblings {
		others = others.Plus(removed.Held)
	}
	return own, others
}

// shareOn returns a cluster's share, which is empty if it has none.
func shareOn(shares []share, id placement.ClusterID) share {
	if i, found := slices.BinarySearchFunc(shares, id, func(s share, id placement.ClusterID) int { return s.cluster.ID.Compare(id) }); found {
		return shares[i]
	}
	return share{}
}

// lacks is the placement.Options.Lacks of the component. A nil room has none.
func (r *room) lacks() func(*placement.Cluster) int {
	if r == nil {
		return nil
	}
	committed := r.Committed.Part(r.component.Name)
	return func(cluster *placement.Cluster) int {
		wanted, has := r.count, committed.Target(cluster.ID)
		switch {
		case r.component.Sharing == Divide && has != nil:
			wanted = min(wanted, r.least)
		case r.component.Sharing == Divide:
			wanted = min(wanted, max(r.least, 1))
		case cluster.State == placement.Cordoned:
			wanted = within(has.instances(), r.Instances[r.component.Name].IDs).Len()
		}
		return max(wanted-r.on(cluster).fits, 0)
	}
}

// bound lowers the most instances that each cluster takes, by index, to what it has room for
// beside those that it has taken. A nil room bounds nothing.
func (r *room) bound(clusters []*placement.Cluster, most map[int]int, taken func(i int) int) map[int]int {
	if r == nil {
		return most
	}
	for i, cluster := range clusters {
		fits := max(r.on(cluster).fits-taken(i), 0)
		if known, bounded := most[i]; !bounded || fits < known {
			most[i] = fits
		}
	}
	return most
}

// describe gives the figures of a cluster that has no room for so many instances.
func (r *room) describe(cluster *placement.Cluster, count int) string {
	s, need := r.on(cluster), r.each.Times(count)
	var figures []string
	for _, name := range s.available.Names() {
		if q := need[name]; q.Cmp(s.available[name]) > 0 {
			figures = append(figures, fmt.Sprintf("%s: %s needed, %s of %s free", name, need.Text(name), s.available.Text(name), s.capacity.Text(name)))
		}
	}
	return fmt.Sprintf("cluster %s has room for %d of %s (%s)", cluster.ID, s.fits, countInstances(count), strings.Join(figures, "; "))
}

func countInstances(count int) string {
	if count == 1 {
		return "1 instance"
	}
	return fmt.Sprintf("%d instances", count)
}
