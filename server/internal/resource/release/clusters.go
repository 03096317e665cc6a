package release

import (
	"bytes"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/stored"
)

// clusterVersions holds, by provider, name and revision, the labels and vars that a cluster had
// at each commit that found them changed. A release then needs only a revision to name all that it saw.
var clusterVersions = db.NewTable("cluster-versions", "version of a cluster", db.Cached, cluster.FromStored)

// versionAt returns the last version of a cluster up to a revision.
func versionAt(s *db.Snapshot, id placement.ClusterID, at db.Revision) (version db.Record[*placement.Cluster], exists bool) {
	for found := range clusterVersions.Scan(s, db.Under(id.Provider, id.Name), "") {
		if found.Revision > at {
			break
		}
		version, exists = found, true
	}
	return version, exists
}

// versionOf leaves out what decides only where things go, and not how they are rendered.
func versionOf(c *placement.Cluster) (*stored.Cluster, error) {
	return cluster.ToStored(&placement.Cluster{ID: c.ID, Labels: c.Labels, Vars: c.Vars, KubeVersion: c.KubeVersion, Weight: 1})
}

func isVersion(s *db.Snapshot, c *placement.Cluster, version db.Record[*placement.Cluster]) bool {
	if cluster.Revision(s, c.ID) <= version.Revision {
		return true
	}
	today, err := versionOf(c)
	data, dataErr := version.Data()
	return err == nil && dataErr == nil && bytes.Equal(db.Encode(today), data)
}

// SeenAt returns the revision whose labels and vars a release rendered a cluster with.
func SeenAt(r *stored.Release, id placement.ClusterID) db.Revision {
	if held, ok := r.GetClustersHeldAt()[id.String()]; ok {
		return db.Revision(held)
	}
	return db.Revision(r.GetClustersAt())
}

// AsSeen returns a cluster with the labels and vars that a release saw: today itself if they
// are the same, and nil if they are not known.
func AsSeen(s *db.Snapshot, r *stored.Release, today *placement.Cluster) *placement.Cluster {
	version, exists := versionAt(s, today.ID, SeenAt(r, today.ID))
	if !exists {
		return nil
	}
	if isVersion(s, today, version) {
		return today
	}
	then, _ := version.Value()
	return then
}

// saveVersions stores today's labels and vars of some clusters, where the last version differs.
func saveVersions(tx *db.Tx, ids []placement.ClusterID) error {
	inventory := cluster.Inventory(tx.Snapshot)
	for _, id := range ids {
		c := inventory.Get(id)
		if last, exists := versionAt(tx.Snapshot, id, tx.NextRevision()); c == nil || exists && isVersion(tx.Snapshot, c, last) {
			continue
		}
		version, err := versionOf(c)
		if err != nil {
			return err
		}
		clusterVersions.Put(tx, db.Key(id.Provider, id.Name, tx.NextRevision().String()), version)
	}
	return nil
}
