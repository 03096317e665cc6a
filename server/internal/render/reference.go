package render

import (
	"iter"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// ReferenceKind tells the forms of reference apart.
type ReferenceKind uint8

// The forms of reference.
const (
	ClusterName        ReferenceKind = iota + 1 // ${cluster.name}
	ClusterLabel                                // ${cluster.labels.KEY}
	ClusterVar                                  // ${cluster.vars.KEY}
	NodeProperty                                // ${node.NODE.properties.KEY}
	InstanceID                                  // ${instance.id}
	InstanceCount                               // ${instance.count}
	ClusterProvider                             // ${cluster.provider}
	AppName                                     // ${app.name}
	ClusterKubeVersion                          // ${cluster.kubeVersion}
)

// referenceNames holds the whole name of a reference, or what stands before its key.
var referenceNames = map[ReferenceKind]string{
	ClusterName: "cluster.name", ClusterProvider: "cluster.provider", ClusterLabel: "cluster.labels.", ClusterVar: "cluster.vars.",
	InstanceID: "instance.id", InstanceCount: "instance.count", AppName: "app.name", ClusterKubeVersion: "cluster.kubeVersion",
}

const defaultMark = ":-"

// Reference is one ${...} in a string.
type Reference struct {
	Kind ReferenceKind
	Node string
	Key  string // of a var, it may be a path: db.host
	// Default is the text after ":-". It may be empty, so HasDefault says whether there is one.
	Default     string
	HasDefault  bool
	hideDefault bool // it stands in a sensitive value
}

// String gives the reference as it is written, but for a default that is sensitive.
func (r Reference) String() string {
	name := referenceNames[r.Kind] + r.Key
	if r.Kind == NodeProperty {
		name = "node." + r.Node + ".properties." + r.Key
	}
	switch {
	case r.hideDefault:
		name += defaultMark + Hidden
	case r.HasDefault:
		name += defaultMark + r.Default
	}
	return "${" + name + "}"
}

// Resolver gives the value of a reference, or an error that says why it has none.
// A nil Resolver knows no reference.
type Resolver func(Reference) (*value.Value, error)

// parseReference reads what stands between "${" and "}".
func parseReference(text string) (Reference, bool) {
	var r Reference
	var name string
	name, r.Default, r.HasDefault = strings.Cut(text, defaultMark)
	for kind, start := range referenceNames {
		key, ok := strings.CutPrefix(name, start)
		if takesKey := strings.HasSuffix(start, "."); ok && takesKey == (key != "") {
			r.Kind, r.Key = kind, key
			return r, true
		}
	}
	rest, isNode := strings.CutPrefix(name, "node.")
	r.Kind = NodeProperty
	r.Node, r.Key, _ = strings.Cut(rest, ".properties.")
	return r, isNode && r.Node != "" && r.Key != ""
}

// nearReferences yields what an unknown name may have been meant as.
func nearReferences(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		parts := strings.SplitN(name, ".", 3)
		for _, known := range referenceNames {
			if strings.HasSuffix(known, ".") {
				known += parts[len(parts)-1]
			}
			if !yield(known) {
				return
			}
		}
	}
}
