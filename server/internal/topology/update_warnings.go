package topology

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

func (v *View) hasReports(n *Node) bool {
	for attributes := range v.State.AllReported(n.Name()) {
		if attributes.Len() > 0 {
			return true
		}
	}
	return false
}

// warnOfRunningNodes names every node that is removed or moved, in each stack in which
// something was reported for one of them.
func (u *update) warnOfRunningNodes() {
	stacks, running := map[*Node]*scalingGroup{}, map[*scalingGroup]bool{}
	for _, n := range u.before.preorder {
		if u.moved[n] || u.next.Find(n.Name()) == nil {
			stacks[n] = cmp.Or(stacks[n.host], n.group)
			running[stacks[n]] = running[stacks[n]] || u.before.hasReports(n)
		}
	}
	for _, n := range u.before.nodes {
		if !running[stacks[n]] {
			continue
		}
		ids := u.before.Instances(n).abridged()
		if now := u.next.Find(n.Name()); now == nil {
			u.warnings.Add(problem.Pos{}, "node %q is removed, and its instances %s are lost; state was reported for its stack, which may still be running", n.Name(), ids)
		} else {
			u.warnings.Add(now.def.Place.Pos(), "node %q moves from %s to %s, with its instances %s; state was reported for its stack, which may still be running in the old place",
				n.Name(), n.placeText(), now.placeText(), ids)
		}
	}
}

// placeText says where a node runs: `"server" on "vm"`.
func (n *Node) placeText() string {
	const mostHosts = 4
	if n.host == nil && n.Governor() != n {
		return fmt.Sprintf("the stack of %q", n.Governor().Name())
	} else if n.host == nil {
		return "no host"
	}
	text := fmt.Sprintf("%q", n.host.Name())
	for host, i := n.host.host, 1; host != nil && i < mostHosts; host, i = host.host, i+1 {
		text += fmt.Sprintf(" on %q", host.Name())
	}
	return text
}

// DefaultWarnings warns of each stack whose default count was changed by an update, which
// scales nothing. It looks at the stacks of the given nodes, or with none at all of them.
func (v *View) DefaultWarnings(nodes ...*Node) (warnings problem.List) {
	groups := v.groups
	if len(nodes) > 0 {
		groups = nil
		for _, n := range nodes {
			groups = append(groups, n.group)
		}
	}
	for _, g := range groups {
		warnings = append(warnings, defaultWarning(v.ID, g, v.pool(g))...)
	}
	return warnings.Distinct()
}

func defaultWarning(deployment string, g *scalingGroup, pool Pool) (warnings problem.List) {
	if n := g.governor; pool.DefaultChanged && pool.IDs.Len() != g.scaling.Default {
		warnings.Add(n.def.Place.Pos(), "the default count of node %q is now %d, but it keeps the %d that it has, since a default does not scale "+
			"a stored deployment; to scale it, run: berth topology scale -d %s %s --to %[2]d",
			n.Name(), g.scaling.Default, pool.IDs.Len(), shellWord(deployment), shellWord(n.Name()))
	}
	return warnings
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// shellWord quotes a name so that a command which holds it can be pasted into a shell.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
