package api

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource/agent"
	"github.com/berth-io/berth/server/internal/resource/planning"
	"github.com/berth-io/berth/server/internal/resource/release"
	"github.com/berth-io/berth/server/internal/resource/rollouts"
	"github.com/berth-io/berth/server/internal/rollout"
)

// FleetMetrics returns the gauges of agents, rollouts, targets and failovers.
func FleetMetrics(database *db.DB, agents *agent.Monitor) prometheus.Collector {
	return &fleetCollector{deps: &deps{db: database, agents: agents}}
}

// fleetCollector counts every target, and so keeps its figures until something is written.
type fleetCollector struct {
	*deps

	mu       sync.Mutex
	revision db.Revision
	gauges   []prometheus.Metric
}

// Describe sends nothing, since that would take a count of the fleet.
func (c *fleetCollector) Describe(chan<- *prometheus.Desc) {}

func (c *fleetCollector) Collect(ch chan<- prometheus.Metric) {
	// A scrape must be answered while storage is down.
	s, err := c.db.Read(context.Background(), true)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gauges == nil || c.revision != s.Revision() {
		c.revision, c.gauges = s.Revision(), c.count(s)
	}
	for _, gauge := range c.gauges {
		ch <- gauge
	}
}

func (c *fleetCollector) count(s *db.Snapshot) (gauges []prometheus.Metric) {
	add := func(name, help string, labels prometheus.Labels, n int) {
		gauges = append(gauges, prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(n)))
	}
	byState := func(name, help string, counts map[string]int) {
		for state, n := range counts {
			add(name, help, prometheus.Labels{"state": state}, n)
		}
	}
	// Every state has a series, so that an alert on one is never short of data.
	apps, targets := map[string]int{rollouts.RolledBack: 0}, map[string]int{}
	for _, phase := range []rollout.Phase{rollout.Progressing, rollout.AwaitingApproval, rollout.Paused, rollout.Failed, rollout.Complete} {
		apps[string(phase)] = 0
	}
	for state := range rollouts.Healthy + 1 {
		targets[state.String()] = 0
	}
	for name := range release.Heads.Names(s) {
		status, err := c.statusOf(s, name)
		if err != nil {
			status = &rollouts.Status{State: string(rollout.Failed)}
		}
		apps[status.State]++
		for state, n := range status.Summary {
			targets[rollouts.State(state).String()] += n
		}
	}
	census := agent.Count(s)
	byState("berth_rollouts", "Apps, by the state of their current release's rollout.", apps)
	byState("berth_targets", "Targets, by how they stand.", targets)
	byState("berth_agents", "Clusters, by how their agents stand.",
		map[string]int{"reporting": census.Live, "silent": census.Silent, "confirmed_down": census.ConfirmedDown})
	add("berth_failover_held", "1 while so many clusters are silent that nothing fails over.", nil, agent.Brake.Len(s))
	add("berth_failover_stranded", "Targets that should have failed over, and could not.", nil, planning.Stranded(s))
	return gauges
}
