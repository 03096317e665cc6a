package placement

import (
	"cmp"
	"strings"

	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/value"
)

func (r *reader) capacity(v *value.Value) quantity.Amounts {
	capacity, faults := quantity.Read("capacity", v)
	r.faults = append(r.faults, faults...)
	return capacity
}

// allocatable reads the capacity in the status of an object of Open Cluster Management or Karmada.
func (r *reader) allocatable(status *value.Value) quantity.Amounts {
	capacity, faults := quantity.Read("allocatable", cmp.Or(status.Get("allocatable"), status.Get("resourceSummary").Get("allocatable")))
	for _, fault := range faults {
		r.warnings.Add(fault.Pos, "%s; it is passed over", fault.Message)
	}
	if len(capacity) == 0 {
		return nil
	}
	return capacity
}

// capacityCell adds a cell to c's capacity if its column is named like capacity.cpu.
func (r *csvReader) capacityCell(c *Cluster, i int, cell string) {
	prefix, name, found := strings.Cut(r.columns[i], ".")
	if !found || !strings.EqualFold(prefix, "capacity") {
		return
	}
	added := quantity.Amounts{}
	if err := added.Set(name, cell); err != nil {
		r.warnings.Add(r.pos(i), "the cell is read only as a label, and not as a capacity: %v", err)
	}
	c.Capacity = c.Capacity.Max(added)
}
