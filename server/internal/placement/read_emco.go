package placement

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// emcoCluster reads an emcoctl document, if it creates a cluster.
func (r *clusterReader) emcoCluster(doc *value.Value) {
	if anchor := anchorOf(doc); len(anchor) == 3 && isUnderClusters(anchor) {
		id := ClusterID{anchor[1], r.text(lookUp(doc, "metadata", "name"), "name")}
		r.add(doc.Pos(), &Cluster{ID: id, Weight: 1, StateSource: StateOmitted})
	}
}

func isUnderClusters(anchor []string) bool {
	return anchor[0] == "cluster-providers" && anchor[2] == "clusters"
}

// addEmcoLabels gives the clusters that were read the labels that emcoctl documents add.
func (r *clusterReader) addEmcoLabels(docs []*value.Value) {
	labelled := map[*Cluster]bool{}
	for _, doc := range docs {
		anchor := anchorOf(doc)
		if len(anchor) < 5 || !isUnderClusters(anchor) || anchor[4] != "labels" {
			continue
		}
		id, key := ClusterID{anchor[1], anchor[3]}, r.text(emcoLabel(doc), "a label")
		switch c := r.seen[id].cluster; {
		case key == "":
			r.faults.Add(doc.Pos(), "this label of %s has no label-name or clusterLabel", id)
		case c == nil:
			r.warnings.Add(doc.Pos(), "the label %s is passed over, since this file does not create its cluster, %s", excerpt(key), id)
		default:
			r.checkKey(doc.Pos(), key)
			c.Labels, labelled[c] = append(c.Labels, Label{Key: key}), true
		}
	}
	for c := range labelled {
		c.Labels.sort()
		c.Labels = slices.CompactFunc(c.Labels, func(a, b Label) bool { return a.Key == b.Key })
	}
}

// emcoLabel returns the key of ONAP's or EMCO's label object.
func emcoLabel(v *value.Value) *value.Value {
	return cmp.Or(lookUp(v, "label-name"), lookUp(v, "clusterLabel"))
}
