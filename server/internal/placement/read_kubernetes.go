package placement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

const (
	ocmGroup     = "cluster.open-cluster-management.io"
	karmadaGroup = "cluster.karmada.io"
	fleetGroup   = "fleet.cattle.io"
)

// clusterKinds holds, by API group, the kinds that stand for a Kubernetes cluster. The kind
// alone does not tell, since many operators call a database or a broker a Cluster.
var clusterKinds = map[string]string{
	ocmGroup:                     "ManagedCluster",
	karmadaGroup:                 "Cluster",
	fleetGroup:                   "Cluster",
	"anywhere.eks.amazonaws.com": "Cluster",
	"cluster.kubesphere.io":      "Cluster",
	"cluster.x-k8s.io":           "Cluster",
	"clusterregistry.k8s.io":     "Cluster",
	"container.gcp.upbound.io":   "Cluster",
	"containerservice.azure.com": "ManagedCluster",
	"eks.aws.upbound.io":         "Cluster",
	"eks.services.k8s.aws":       "Cluster",
	"kops.k8s.io":                "Cluster",
	"kubermatic.k8c.io":          "Cluster",
	"management.cattle.io":       "Cluster",
	"multicluster.x-k8s.io":      "ClusterProfile",
	"provisioning.cattle.io":     "Cluster",
}

// stateOfTaint holds the effects of Open Cluster Management's and Karmada's taints.
var stateOfTaint = map[string]State{
	"NoSelect": Draining, "NoExecute": Draining,
	"NoSelectIfNew": Cordoned, "NoSchedule": Cordoned,
	"PreferNoSelect": Ready, "PreferNoSchedule": Ready,
}

// kubernetesCluster reads another tool's object. Fields that Berth has no use for are not checked.
func (r *clusterReader) kubernetesCluster(object *value.Value) {
	kind, apiVersion, metadata := object.Get("kind").Text(), object.Get("apiVersion").Text(), object.Get("metadata")
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case kind != "ManagedCluster" && kind != "Cluster" && kind != "ClusterProfile":
		r.warnings.Add(object.Pos(), "an object of kind %s is no cluster, and is passed over", excerpt(kind))
	case metadata == nil:
		r.faults.Add(object.Pos(), "a cluster with an apiVersion needs metadata.name; Berth's own form has no apiVersion")
	case clusterKinds[group] != kind:
		r.warnings.Add(object.Pos(), "a %s of %s is not known to be a Kubernetes cluster, and is passed over; "+
			"if it is one, list it by name, with no apiVersion", kind, excerpt(apiVersion))
	default:
		c := &Cluster{
			ID:     NewClusterID(r.text(metadata.Get("namespace"), "namespace"), r.text(metadata.Get("name"), "name")),
			Labels: r.labels(metadata.Get("labels")),
			Weight: 1, State: r.kubernetesState(group, object), StateSource: StateFromTaints,
		}
		// Open Cluster Management reports the first, and Karmada the second.
		status := object.Get("status")
		if version := cmp.Or(status.Get("version").Get("kubernetes"), status.Get("kubernetesVersion")).Text(); kubeVersion.MatchString(version) {
			c.KubeVersion = version
		}
		c.Capacity = r.allocatable(status)
		if group == karmadaGroup {
			r.addKarmadaLabels(c, object.Get("spec"))
		}
		r.add(object.Pos(), c)
	}
}

// kubernetesState returns the strictest state that anything in the object asks for.
func (r *reader) kubernetesState(group string, object *value.Value) State {
	state, spec := Ready, object.Get("spec")
	switch accepted := spec.Get("hubAcceptsClient"); {
	case !isUnset(object.Get("metadata").Get("deletionTimestamp")):
		state = Draining
	case group == fleetGroup && spec.Get("paused").Bool(), group == ocmGroup && accepted.Kind() == value.Bool && !accepted.Bool():
		state = Cordoned
	}
	for _, taint := range r.list(spec.Get("taints"), "taints") {
		effect := taint.Get("effect").Text()
		tainted, known := stateOfTaint[effect]
		if !known {
			r.warnings.Add(taint.Pos(), "a taint with the effect %s is passed over", excerpt(effect))
		}
		state = max(state, tainted)
	}
	return state
}

// addKarmadaLabels turns the fields that Karmada selects and spreads by into labels. A label has
// one value, so each zone also gets a key of its own.
func (r *reader) addKarmadaLabels(c *Cluster, spec *value.Value) {
	labels := c.Labels.Map()
	add := func(key string, field *value.Value) {
		text := r.text(field, key)
		if own, has := labels[key]; !has && text != "" {
			labels[key] = text
		} else if text != "" && own != text {
			r.warnings.Add(field.Pos(), "the %s %s is passed over, since the cluster has the label %s=%s", key, excerpt(text), key, quoteWord(own))
		}
	}
	add("provider", spec.Get("provider"))
	add("region", spec.Get("region"))
	zones := r.list(spec.Get("zones"), "zones")
	if len(zones) == 0 {
		zones = []*value.Value{spec.Get("zone")}
	}
	if zones = slices.DeleteFunc(slices.Clone(zones), isUnset); len(zones) == 1 {
		add("zone", zones[0])
	}
	for _, zone := range zones {
		labels["zone/"+r.text(zone, "a zone")] = ""
	}
	c.Labels = LabelsOf(labels)
}
