package placement

import (
	"slices"
)

// Placement is what an intent resolves to, and what a commit saves.
type Placement struct {
	// Mandatory is in term order, and in natural order within a term.
	Mandatory []ClusterID
	// Groups has one group for each anyOf entry, numbered from 1.
	Groups []Group
	// Picks holds the selected clusters that are not mandatory, in natural order.
	Picks []Pick
	// Selected is the mandatory and the picked clusters, in natural order.
	Selected []ClusterID
}

// Group holds the eligible clusters of one anyOf entry, in natural order.
type Group struct {
	Number   int
	Choice   int // the anyOf list that it came from, from 1
	Clusters []ClusterID
}

// Pick is a cluster that an anyOf list chose.
type Pick struct {
	Cluster ClusterID
	Group   int // the number of the group that it came from
}

// Has reports whether id is selected. A nil placement selects nothing.
func (p *Placement) Has(id ClusterID) bool {
	_, found := slices.BinarySearchFunc(p.selected(), id, ClusterID.Compare)
	return found
}

// Diff returns, in natural order, the clusters that after selects and before does not,
// and the reverse. Either may be nil.
func Diff(before, after *Placement) (added, removed []ClusterID) {
	was, is := before.selected(), after.selected()
	for len(was) > 0 && len(is) > 0 {
		switch {
		case was[0] == is[0]:
			was, is = was[1:], is[1:]
		case was[0].Compare(is[0]) < 0:
			removed, was = append(removed, was[0]), was[1:]
		default:
			added, is = append(added, is[0]), is[1:]
		}
	}
	return append(added, is...), append(removed, was...)
}

func (p *Placement) selected() []ClusterID {
	if p == nil {
		return nil
	}
	return p.Selected
}
