package rollouts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource/app"
	"github.com/berth-io/berth/server/internal/resource/release"
	"github.com/berth-io/berth/server/internal/rollout"
	"github.com/berth-io/berth/server/internal/stored"
)

const (
	targetFailedEvent    = "target.failed"
	targetRecoveredEvent = "target.recovered"

	// mostMessageBytes is what is kept of an agent's words.
	mostMessageBytes = 1024
)

// Report is an agent's word on one target.
type Report struct {
	App, Component, Hash string
	Health               rollout.Health
	Message              string
}

// Check refuses a report that says nothing that could count.
func (r Report) Check() error {
	switch {
	case r.App == "" || r.Component == "":
		return problem.BadRequest("a report needs an app and a component")
	case !slices.Contains([]rollout.Health{rollout.Applying, rollout.Healthy, rollout.Failing, rollout.Removed}, r.Health):
		return problem.BadRequest("the report on %s of app %q has the state %q; write applying, healthy, failed or removed", r.Component, r.App, r.Health)
	case r.Hash == "" && r.Health != rollout.Removed:
		return problem.BadRequest("the report on %s of app %q needs the hash of the target that it is about", r.Component, r.App)
	default:
		return nil
	}
}

// Take stores what is new in a cluster's reports. One about anything else than the cluster is
// served is passed over. complete says that the cluster has no other targets.
func Take(tx *db.Tx, id placement.ClusterID, reports []Report, complete bool) {
	named := map[release.TargetRef]bool{}
	for _, r := range reports {
		ref := release.TargetRef{Cluster: id, App: r.App, Component: r.Component}
		named[ref] = true
		switch served := release.ServedHash(tx.Snapshot, ref); {
		case served != "" && served == r.Hash:
			store(tx, ref, r)
		case served == "" && r.Health == rollout.Removed:
			storeRemoval(tx, ref)
		case served != "" && complete && reportOf(tx.Snapshot, ref).Hash == served:
			// It has run something else since it last spoke of this version, which a rollback has brought back.
			release.Reports.Delete(tx, ref.Key())
		}
	}
	if !complete {
		return
	}
	for _, ref := range slices.Collect(release.Targets(tx.Snapshot, release.TargetFilter{Cluster: id})) {
		if !named[ref] {
			release.Reports.Delete(tx, ref.Key())
		}
	}
	for _, name := range slices.Collect(release.Rollouts.Names(tx.Snapshot)) {
		m, _, _ := release.Rollouts.Lookup(tx.Snapshot, name)
		for _, component := range slices.Sorted(maps.Keys(m.GetOrders())) {
			if ref := (release.TargetRef{Cluster: id, App: name, Component: component}); !named[ref] && release.ServedHash(tx.Snapshot, ref) == "" {
				storeRemoval(tx, ref)
			}
		}
	}
}

// storeRemoval keeps a removal only while a rollout may wait for it.
func storeRemoval(tx *db.Tx, ref release.TargetRef) {
	if m, err := release.SlotOf(tx.Snapshot, ref, 0); err == nil && m.Withdrawn {
		store(tx, ref, Report{Health: rollout.Removed})
	}
}

func store(tx *db.Tx, ref release.TargetRef, r Report) {
	was, _, _ := release.Reports.Lookup(tx.Snapshot, ref.Key()) // One that cannot be read is replaced.
	m := &stored.Report{Hash: r.Hash, Unrecovered: was.GetUnrecovered()}
	if was != nil && was.Hash == r.Hash {
		m = proto.CloneOf(was)
	}
	m.Message = strings.ToValidUTF8(r.Message[:min(len(r.Message), mostMessageBytes)], "")
	if m.Health != string(r.Health) {
		m.Health, m.SinceNanos = string(r.Health), tx.Now().UnixNano()
		switch r.Health {
		case rollout.Failing:
			m.Failures, m.Unrecovered = m.Failures+1, true
			tx.Emit(targetEvent(targetFailedEvent, ref, r.Hash, strings.TrimSuffix("failed: "+m.Message, ": ")))
		case rollout.Healthy:
			if m.Unrecovered {
				tx.Emit(targetEvent(targetRecoveredEvent, ref, r.Hash, "is healthy again"))
			}
			m.WasHealthy, m.Unrecovered = true, false
		default:
		}
	}
	release.Reports.Put(tx, ref.Key(), m)
}

func targetEvent(eventType string, ref release.TargetRef, hash, what string) db.Event {
	return db.Event{
		Type: eventType, Kind: app.KindName, Name: ref.App,
		Message: fmt.Sprintf("%s of app %q on %s %s", ref.Component, ref.App, ref.Cluster, what),
		Details: map[string]string{"component": ref.Component, "cluster": ref.Cluster.String(), "hash": hash},
	}
}
