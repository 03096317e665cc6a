package render

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReferenceKind tells the forms of reference apart.
type ReferenceKind uint8

// The forms of reference.
const (
	ClusterName  ReferenceKind = iota + 1 // ${cluster.name}
	ClusterLabel                          // ${cluster.labels.KEY}
	ClusterVar                            // ${cluster.vars.KEY}
	NodeProperty                          // ${node.NODE.properties.KEY}
	InstanceID                            // ${instance.id}
)

// Reference is one ${...} in a string.
type Reference struct {
	Kind ReferenceKind
	Node string
	Key  string
}

// String gives the reference as it is written.
func (r Reference) String() string {
	switch r.Kind {
	case ClusterName:
		return "${cluster.name}"
	case ClusterLabel:
		return "${cluster.labels." + r.Key + "}"
	case ClusterVar:
		return "${cluster.vars." + r.Key + "}"
	case NodeProperty:
		return "${node." + r.Node + ".properties." + r.Key + "}"
	default:
		return "${instance.id}"
	}
}

// Resolver gives the value of a reference, or an error that says why it has none.
// A nil Resolver knows no reference.
type Resolver func(Reference) (*value.Value, error)

func parseReference(name string) (Reference, bool) {
	switch name {
	case "cluster.name":
		return Reference{Kind: ClusterName}, true
	case "instance.id":
		return Reference{Kind: InstanceID}, true
	}
	if key, ok := strings.CutPrefix(name, "cluster.labels."); ok {
		return Reference{Kind: ClusterLabel, Key: key}, key != ""
	}
	if key, ok := strings.CutPrefix(name, "cluster.vars."); ok {
		return Reference{Kind: ClusterVar, Key: key}, key != ""
	}
	rest, isNode := strings.CutPrefix(name, "node.")
	node, key, _ := strings.Cut(rest, ".properties.")
	return Reference{Kind: NodeProperty, Node: node, Key: key}, isNode && node != "" && key != ""
}

// Scope is what references refer to. Any part may be missing.
type Scope struct {
	Cluster  string // its name, without the provider
	Label    func(key string) (string, bool)
	Vars     *value.Value
	Property func(node, name string) (*value.Value, error)
	Instance string
}

// Resolve is the scope's Resolver.
func (s Scope) Resolve(r Reference) (*value.Value, error) {
	switch {
	case r.Kind == InstanceID && s.Instance == "":
		return nil, errors.New("no instance is given")
	case r.Kind == InstanceID:
		return value.NewString(s.Instance), nil
	case r.Kind == NodeProperty && s.Property == nil:
		return nil, errors.New("no deployment is given")
	case r.Kind == NodeProperty:
		return s.Property(r.Node, r.Key)
	case s.Cluster == "":
		return nil, errors.New("no cluster is given")
	case r.Kind == ClusterName:
		return value.NewString(s.Cluster), nil
	case r.Kind == ClusterLabel:
		if label, ok := s.Label(r.Key); ok {
			return value.NewString(label), nil
		}
		return nil, fmt.Errorf("cluster %q has no label %q", s.Cluster, r.Key)
	case s.Vars.Get(r.Key) == nil:
		return nil, fmt.Errorf("cluster %q has no var %q%s", s.Cluster, r.Key, problem.DidYouMean(r.Key, s.Vars.Keys()))
	default:
		return s.Vars.Get(r.Key), nil
	}
}
