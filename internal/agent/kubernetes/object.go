package kubernetes

import (
	"crypto/sha256"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ref names an object, whatever version of its API it is read in.
type ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func refOf(u *unstructured.Unstructured) ref {
	return ref{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

func (r ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

func (r ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	claimKind     = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
	podKind       = schema.GroupKind{Kind: "Pod"}
	jobKind       = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// isDefinition is true of what other objects cannot exist without.
func (r ref) isDefinition() bool { return r.groupKind() == namespaceKind || r.groupKind() == crdKind }

func (r ref) isCustom() bool {
	return strings.Contains(r.Group, ".") && !strings.HasSuffix(r.Group, ".k8s.io")
}

// object is one object of a target. It is kept as JSON, which takes a tenth of the memory of a tree.
type object struct {
	ref
	version string
	body    []byte
	// file is the path of the file that it came from.
	file string
	// confidential is set for a Secret, and for any object of a file with a sensitive value.
	confidential bool
	hook         *hook // nil for most
}

type digest = [sha256.Size]byte

// decode returns a tree of its own to each caller.
func (o object) decode() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	_ = u.UnmarshalJSON(o.body) // It was marshalled from one.
	u.SetNamespace(o.Namespace)
	return u
}

// fingerprint covers what an apply can set, so that a change of status alone is not taken for drift.
func fingerprint(live *unstructured.Unstructured) digest {
	bare := live.DeepCopy()
	delete(bare.Object, "status")
	bare.SetResourceVersion("")
	bare.SetManagedFields(nil)
	text, _ := json.Marshal(bare.Object) // It was read from JSON.
	return sha256.Sum256(text)
}

func annotation(u *unstructured.Unstructured, name string) string {
	text, _, _ := unstructured.NestedString(u.Object, "metadata", "annotations", name)
	return text
}

// setMetadata sets one label or annotation. SetLabels would drop all the others if one were no
// string, and so hide a mistake that the API server should name.
func setMetadata(u *unstructured.Unstructured, section, name, text string) error {
	if present, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", section); present == nil {
		unstructured.RemoveNestedField(u.Object, "metadata", section)
	}
	return unstructured.SetNestedField(u.Object, text, "metadata", section, name)
}
