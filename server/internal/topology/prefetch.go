package topology

import (
	"runtime"
	"slices"

	"github.com/berth-io/berth/server/internal/tosca"
)

// Upcoming is a lookup that is about to be made.
type Upcoming struct {
	Node, Property string

	at     *Node
	needed sieve
	expr   *tosca.Expr
}

// Prefetch brings what the lookups will read into the processor's cache, and uses up the slice.
//
// In a large deployment each step of a lookup waits for memory, and needs the step before.
// Taking one step for all of them at a time lets those waits overlap.
func (d *Deployment) Prefetch(lookups []Upcoming) {
	const mostHosts = 8
	for i := range lookups {
		lookups[i].needed = d.sieveOf(lookups[i].Property)
	}
	for i := range lookups {
		lookups[i].at = d.Find(lookups[i].Node)
	}
	lookups = slices.DeleteFunc(lookups, func(u Upcoming) bool { return u.at == nil })
	for range mostHosts {
		for i := range lookups {
			if u := &lookups[i]; u.at.properties&u.needed != u.needed && u.at.host != nil {
				u.at = u.at.host
			}
		}
	}
	read := 0
	for i := range lookups {
		if u := &lookups[i]; len(u.at.assigned) > 0 {
			read += len(u.at.assigned[len(u.at.assigned)/2].Name) + firstByte(u.at.name)
		}
	}
	for i := range lookups {
		if a := lookups[i].at.assigned.Get(lookups[i].Property); a != nil {
			lookups[i].expr = a.Value
		}
	}
	lookups = slices.DeleteFunc(lookups, func(u Upcoming) bool { return u.expr == nil })
	for i := range lookups {
		read += int(lookups[i].expr.Value.Kind())
	}
	for i := range lookups {
		read += firstByte(lookups[i].expr.Value.Text())
	}
	runtime.KeepAlive(read)
}

func firstByte(s string) int {
	if s == "" {
		return 0
	}
	return int(s[0])
}
