package topology

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-io/berth/server/internal/tosca"
)

func TestListingsResumeAfterAnyName(t *testing.T) {
	const length = 2000
	view, _ := mustLoad(t, chain(length, "type: Compute", "requirements: [{host: BELOW}]"))
	ofType := func(name string) Listing { return view.ListOfType(view.Template().Type(tosca.NodeType, name)) }
	for _, c := range []struct {
		name        string
		listing     Listing
		first, last int
	}{
		{"all", view.List(), 0, length - 1},
		{"many hosted", view.ListHosted(view.Find("n10")), 11, length - 1},
		{"few hosted", view.ListHosted(view.Find("n1400")), 1401, length - 1},
		{"of a type", ofType("Compute"), 0, 0},
		{"of its subtypes", ofType("tosca.nodes.Root"), 0, length - 1},
	} {
		assert.Equal(t, c.last-c.first+1, c.listing.Total, c.name)
		for after, next := range map[string]int{"": 0, "n1500": 1501, "n1500x": 1501, "z": length} {
			want := []string{}
			for i := max(c.first, next); i <= c.last; i++ {
				want = append(want, fmt.Sprint("n", i))
			}
			assert.Equal(t, want, Names(slices.Collect(c.listing.After(after))), "%s after %q", c.name, after)
		}
	}
}
