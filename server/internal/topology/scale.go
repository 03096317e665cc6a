package topology

import (
	"fmt"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// The reasons for which scaling is refused.
const (
	ReasonNotScalable problem.Reason = "NODE_NOT_SCALABLE"
	ReasonOutOfBounds problem.Reason = "COUNT_OUT_OF_BOUNDS"
)

// Resize says how a node is to be scaled: one of By, To and Remove.
type Resize interface {
	// choose returns how many instances to add to those that n has, or which to remove.
	choose(n *Node, have IDs) (add int, remove IDs, err error)
}

// By adds that many instances, or if it is negative removes the last ones.
type By int

// To adds instances, or removes the last ones, until there are that many.
type To int

// Remove removes the instances with these ids.
type Remove []string

func (by By) choose(n *Node, have IDs) (int, IDs, error) {
	return To(have.Len()+int(by)).choose(n, have)
}

func (to To) choose(n *Node, have IDs) (int, IDs, error) {
	if to < 0 {
		return 0, nil, outOfBounds(n.group, n.group, int(to))
	}
	return max(0, int(to)-have.Len()), have.Last(have.Len() - int(to)), nil
}

func (names Remove) choose(n *Node, have IDs) (int, IDs, error) {
	ids := make([]ID, len(names))
	for i, name := range names {
		id, ok := ParseID(name)
		if !ok || !have.Contains(id) {
			return 0, nil, noInstanceError(n, name, have)
		}
		ids[i] = id
	}
	return 0, IDsOf(ids...), nil
}

// Scaled is the effect of a Resize.
type Scaled struct {
	Stack          []*Node // in natural order
	Added, Removed IDs
	Count          int // of the scaled node's instances, afterwards
	Changes
}

// Changes is what the caller must do to the records behind State, all at once.
type Changes struct {
	// Pools are to be stored, by governor. A nil one is to be deleted.
	Pools map[string]*Pool
	// Gone are the instances whose reported attributes are to be deleted, by node, and by
	// the Key of each relationship.
	Gone map[string]IDs
}

// lose notes that instances of n are gone, with their relationships.
func (c Changes) lose(d *Deployment, n *Node, ids IDs) {
	c.Gone[n.Name()] = ids
	for _, r := range d.Relationships(n) {
		c.Gone[r.Key()] = ids
	}
}

// Scale works out how a resize changes the stack of n. Its cost follows the size of the
// stack, not that of the deployment or the number of instances.
func (v *View) Scale(n *Node, resize Resize, lim limits.Limits) (*Scaled, error) {
	if !n.Scalable() {
		return nil, notScalable(n)
	}
	have := v.Instances(n)
	add, remove, err := resize.choose(n, have)
	if err != nil {
		return nil, err
	}
	// A nested stack may have scaled alone, and the new ids must be new to it too.
	var next ID
	for g := range n.group.all() {
		next = max(next, v.pool(g).Next)
	}
	scaled := &Scaled{
		Stack: v.Stack(n), Added: Span(next, add), Removed: remove, Count: have.Len() + add - remove.Len(),
		Changes: Changes{Pools: map[string]*Pool{}, Gone: map[string]IDs{}},
	}
	for g := range n.group.all() {
		before := v.pool(g)
		after := Pool{IDs: before.IDs.Minus(remove).Union(scaled.Added), Next: before.Next}
		count := after.IDs.Len()
		switch {
		case count == before.IDs.Len() && before.DefaultChanged && g == n.group: // the count is now a choice
		case count == before.IDs.Len():
			continue
		case count > g.scaling.Max && (add > 0 || g == n.group), count < g.scaling.Min && (add == 0 || g == n.group):
			return nil, outOfBounds(n.group, g, count)
		case add > 0 && count > lim.Instances:
			return nil, limits.Instances.Exceeded(problem.Pos{}, fmt.Sprintf("instances of node %q", g.governor.Name()), lim.Instances)
		case add > 0:
			after.Next = next + ID(add)
		default:
			for _, member := range g.members {
				scaled.lose(v.Deployment, member, remove)
			}
		}
		scaled.Pools[g.governor.Name()] = &after
	}
	return scaled, nil
}

func notScalable(n *Node) error {
	refuse := func(format string, args ...any) *problem.Error {
		return problem.New(problem.Precondition, ReasonNotScalable, "node %q cannot be scaled: %s", n.Name(), fmt.Sprintf(format, args...)).
			With("node", n.Name())
	}
	switch governor := n.Governor(); {
	case n.def.Substitutable:
		return refuse("it is substitutable, and stands for a service that runs elsewhere")
	case governor == n:
		return refuse("it has no Scalable capability and no count")
	case governor.Scalable():
		return refuse("it has the instances of %q; scale that node", governor.Name()).With("governor", governor.Name())
	default:
		return refuse("it has the one instance of %q, which cannot be scaled either", governor.Name()).With("governor", governor.Name())
	}
}

func outOfBounds(scaled, g *scalingGroup, count int) error {
	bound := fmt.Sprintf("below its minimum of %d", g.scaling.Min)
	if count > g.scaling.Max {
		bound = fmt.Sprintf("above its maximum of %d", g.scaling.Max)
	}
	subject := fmt.Sprintf("node %q", g.governor.Name())
	if g != scaled {
		subject += fmt.Sprintf(", which is in the stack of %q,", scaled.governor.Name())
	}
	return problem.New(problem.Precondition, ReasonOutOfBounds, "%s would have a count of %d, %s", subject, count, bound).
		With("node", g.governor.Name()).With("min", fmt.Sprint(g.scaling.Min)).With("max", fmt.Sprint(g.scaling.Max))
}
