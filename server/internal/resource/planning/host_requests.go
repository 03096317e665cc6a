package planning

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
)

// hostRequests returns the num_cpus and mem_size of a node's host capability, each from the
// node itself or else the nearest of its hosts that has it.
func hostRequests(view *topology.View, node *topology.Node) (quantity.Amounts, error) {
	requests, stack := quantity.Amounts{}, slices.AppendSeq([]*topology.Node{node}, node.Hosts())
	for _, from := range [...]struct{ resource, property string }{{"cpu", "num_cpus"}, {"memory", "mem_size"}} {
		for _, host := range stack {
			found := view.Property(host, topology.Query{Capability: "host", Name: from.property})
			if found.Source.Waits != "" {
				return nil, fmt.Errorf("%s of node %q has no value yet: %s", from.property, host.Name(), found.Source.Waits)
			}
			if found.Value.Text() == "" {
				continue
			}
			text, err := found.Value.Text(), error(nil)
			if from.resource == "memory" {
				var bytes float64
				bytes, err = tosca.Bytes(found.Value)
				text = sizeText(bytes)
			}
			if err == nil {
				err = requests.Set(from.resource, text)
			}
			if err != nil {
				return nil, fmt.Errorf("%s of node %q: %w", from.property, host.Name(), err)
			}
			break
		}
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("it says requests: topology, but neither node %q nor a host of it has num_cpus or mem_size", node.Name())
	}
	return requests, nil
}

// sizeText spells bytes as a quantity that prints as 4Gi or as 4G, whichever is exact.
func sizeText(bytes float64) string {
	const mebibyte = 1 << 20
	if bytes = math.Round(bytes); math.Mod(bytes, mebibyte) == 0 && math.Mod(bytes, 1e9) != 0 {
		return strconv.FormatFloat(bytes/mebibyte, 'f', 0, 64) + "Mi"
	}
	return strconv.FormatFloat(bytes, 'f', 0, 64)
}
