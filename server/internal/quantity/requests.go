package quantity

import (
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

const topologyWord = "topology"

// Requests is what a component says that each of its instances needs.
type Requests struct {
	Amounts Amounts
	// FromTopology takes the amounts from the component's TOSCA host instead.
	FromTopology bool
}

// ReadRequests reads a map of quantities, or the word "topology".
func ReadRequests(v *value.Value) (r Requests, faults problem.List) {
	switch {
	case strings.EqualFold(v.Text(), topologyWord):
		r.FromTopology = true
	case v.IsScalar():
		faults.Add(v.Pos(), "requests must be a map such as {cpu: 500m, memory: 1Gi}, or the word %s, not %.64q", topologyWord, v.Text())
	default:
		r.Amounts, faults = Read("requests", v)
	}
	return r, faults
}

// Value undoes ReadRequests. It is nil if nothing is requested.
func (r Requests) Value() *value.Value {
	switch {
	case r.FromTopology:
		return value.NewString(topologyWord)
	case len(r.Amounts) == 0:
		return nil
	default:
		return r.Amounts.Value()
	}
}
