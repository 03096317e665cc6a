package cluster

import (
	"errors"
	"slices"
	"unique"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/quantity"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/value/json"
)

// Prepared is a valid cluster with its stored form.
type Prepared struct {
	*placement.Cluster
	record *stored.Cluster
}

// Prepare checks a cluster, and makes it ready to be stored.
func Prepare(c *placement.Cluster) (Prepared, error) {
	if err := c.Validate(); err != nil {
		return Prepared{}, err
	}
	record, err := ToStored(c)
	return Prepared{c, record}, err
}

// replacing returns c with the state that it is to have in the place of old, which may be nil.
func (c Prepared) replacing(old *placement.Cluster) Prepared {
	next := c.Replacing(old)
	record := &stored.Cluster{Weight: c.record.Weight, Labels: c.record.Labels, Vars: c.record.Vars, KubeVersion: next.KubeVersion}
	record.Capacity = next.Capacity.Texts()
	storeState(record, next)
	return Prepared{next, record}
}

func storeState(m *stored.Cluster, c *placement.Cluster) {
	m.State = int32(c.State)
	if c.StateSource == placement.StateFromTaints {
		m.ManualState = new(int32(c.ManualState))
	}
}

// ToStored returns the record of a cluster.
func ToStored(c *placement.Cluster) (*stored.Cluster, error) {
	m := &stored.Cluster{Weight: c.Weight, KubeVersion: c.KubeVersion, Capacity: c.Capacity.Texts(), Labels: make([]*stored.Label, len(c.Labels))}
	storeState(m, c)
	for i, label := range c.Labels {
		m.Labels[i] = &stored.Label{Key: label.Key, Value: label.Value}
	}
	if c.Vars.Len() > 0 {
		vars, err := json.WriteInOrder(c.Vars)
		if err != nil {
			return nil, problem.NewAt(problem.Invalid, placement.ReasonInvalidCluster, c.Vars.Pos(),
				"the vars of %s must be what JSON can hold: %s", c.ID, problem.Of(err)[0].Message)
		}
		m.Vars = string(vars)
	}
	return m, nil
}

// FromStored undoes ToStored, for a record whose name starts with the cluster's Key.
func FromStored(key string, m *stored.Cluster) (_ *placement.Cluster, err error) {
	if m.GetManualState() < 0 || m.State < m.GetManualState() || m.State > int32(placement.Draining) || m.Weight < 1 || m.Weight > placement.MaxWeight {
		return nil, errors.New("its record is malformed")
	}
	c := &placement.Cluster{ID: IDOfKey(key), State: placement.State(m.State), Weight: m.Weight, KubeVersion: m.KubeVersion}
	if m.ManualState != nil {
		c.StateSource, c.ManualState = placement.StateFromTaints, placement.State(m.GetManualState())
	}
	c.Labels = slices.Grow(c.Labels, len(m.Labels))
	for _, label := range m.Labels {
		// A fleet repeats a few labels, which then share their text.
		c.Labels = append(c.Labels, placement.Label{Key: unique.Make(label.Key).Value(), Value: unique.Make(label.Value).Value()})
	}
	if c.Capacity, err = quantity.FromTexts(m.Capacity); err != nil {
		return nil, err
	}
	if m.Vars != "" {
		c.Vars, err = json.ReadText("", m.Vars, json.Options{Limits: limits.None()})
	}
	return c, err
}
