package placement

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// stateOfTaint holds the effects of Open Cluster Management's and Karmada's taints.
var stateOfTaint = map[string]State{
	"NoSelect": Draining, "NoExecute": Draining,
	"NoSelectIfNew": Cordoned, "NoSchedule": Cordoned,
	"PreferNoSelect": Ready, "PreferNoSchedule": Ready,
}

// kubernetesCluster reads Open Cluster Management's ManagedCluster, or Karmada's or
// Fleet's Cluster. Their other fields belong to those tools, and are not checked.
func (r *clusterReader) kubernetesCluster(object *value.Value) {
	if kind := object.Get("kind").Text(); kind != "ManagedCluster" && kind != "Cluster" {
		r.warnings.Add(object.Pos(), "an object of kind %s is no cluster, and is passed over", excerpt(kind))
		return
	}
	metadata := object.Get("metadata")
	if metadata == nil {
		r.faults.Add(object.Pos(), "a cluster with an apiVersion needs metadata.name; Berth's own form has no apiVersion")
		return
	}
	c := &Cluster{
		ID:     NewClusterID(r.text(metadata.Get("namespace"), "namespace"), r.text(metadata.Get("name"), "name")),
		Labels: r.labels(metadata.Get("labels")),
		Weight: 1,
	}
	for _, taint := range r.list(object.Get("spec").Get("taints"), "taints") {
		effect := taint.Get("effect").Text()
		state, known := stateOfTaint[effect]
		if !known {
			r.warnings.Add(taint.Pos(), "a taint with the effect %s is passed over", excerpt(effect))
		}
		c.State = max(c.State, state)
	}
	r.add(object.Pos(), c)
}

// emcoCluster reads an emcoctl document, if it creates a cluster.
func (r *clusterReader) emcoCluster(doc *value.Value) {
	if anchor := anchorOf(doc); len(anchor) == 3 && isUnderClusters(anchor) {
		r.add(doc.Pos(), &Cluster{ID: ClusterID{anchor[1], r.text(lookUp(doc, "metadata", "name"), "name")}, Weight: 1})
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
