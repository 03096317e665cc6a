package render

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// Scope is what references refer to. Any part may be missing.
type Scope struct {
	App      string
	Provider string
	Cluster  string // its name, without the provider
	// KubeVersion is empty if the cluster's is not known.
	KubeVersion string
	Label       func(key string) (string, bool)
	Vars        *value.Value
	// Property returns an error of the class problem.Missing if there is no such node.
	Property func(node, name string) (*value.Value, error)
	Instance string
	// InstanceCount is the cluster's share of the instances.
	InstanceCount *int
}

// Resolve is the scope's Resolver. As in a shell, a default stands in for what is missing
// or empty. It does not cover up a node that does not exist.
func (s Scope) Resolve(r Reference) (*value.Value, error) {
	v, err := s.find(r)
	isEmpty := v.IsNull() || v.Kind() == value.String && v.Text() == ""
	if r.HasDefault && isEmpty && problem.ClassOf(err) != problem.Missing {
		return r.defaultValue(), nil
	}
	return v, err
}

// defaultValue gives the default a type if the reference can have one, and if the text is
// exactly how that value is written: 3 and true have a type, but 1.10 and 007 stay text.
func (r Reference) defaultValue() *value.Value {
	v, err := json.Read("", r.Default, json.Options{Limits: limits.Default()})
	typed := r.Kind == ClusterVar || r.Kind == NodeProperty || r.Kind == InstanceCount
	switch {
	case err != nil:
	case v.Kind() == value.String, typed && (v.Kind() == value.List || v.Canonical() == r.Default):
		return v
	}
	return value.NewString(r.Default)
}

func (s Scope) find(r Reference) (*value.Value, error) {
	switch r.Kind {
	case AppName:
		return given(s.App, "app")
	case InstanceID:
		return given(s.Instance, "instance")
	case ClusterName:
		return given(s.Cluster, "cluster")
	case ClusterProvider:
		return given(s.Provider, "cluster")
	case InstanceCount:
		if s.InstanceCount == nil {
			return nil, notGiven("instance count")
		}
		return value.NewInt(int64(*s.InstanceCount)), nil
	case NodeProperty:
		if s.Property == nil {
			return nil, notGiven("deployment")
		}
		return s.Property(r.Node, r.Key)
	default:
		return s.findInCluster(r)
	}
}

func given(text, what string) (*value.Value, error) {
	if text == "" {
		return nil, notGiven(what)
	}
	return value.NewString(text), nil
}

func notGiven(what string) error { return errors.New("no " + what + " is given") }

func (s Scope) findInCluster(r Reference) (*value.Value, error) {
	if s.Cluster == "" {
		return nil, notGiven("cluster")
	}
	if r.Kind == ClusterKubeVersion {
		if s.KubeVersion == "" {
			return nil, fmt.Errorf("cluster %q has no kubeVersion", s.Cluster)
		}
		return value.NewString(s.KubeVersion), nil
	}
	if r.Kind == ClusterLabel {
		if label, ok := s.Label(r.Key); ok {
			return value.NewString(label), nil
		}
		return nil, fmt.Errorf("cluster %q has no label %q", s.Cluster, r.Key)
	}
	if v := findVar(s.Vars, r.Key); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("cluster %q has no var %q%s", s.Cluster, r.Key, nearVar(s.Vars, r.Key))
}

// findVar follows a path such as db.hosts[0] or db.hosts.0. A key may itself hold dots,
// so the longest one that leads to a value wins.
func findVar(v *value.Value, path string) *value.Value {
	if found := varChild(v, path); found != nil {
		return found
	}
	for i := len(path) - 1; i > 0; i-- {
		if path[i] != '.' && path[i] != '[' {
			continue
		}
		if child := varChild(v, path[:i]); child != nil {
			if found := findVar(child, strings.TrimPrefix(path[i:], ".")); found != nil {
				return found
			}
		}
	}
	return nil
}

func varChild(v *value.Value, step string) *value.Value {
	if v.Kind() != value.List {
		return v.Get(step)
	}
	if inner, ok := strings.CutSuffix(step, "]"); ok {
		step = strings.TrimPrefix(inner, "[")
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < v.Len() {
		return v.Items()[i]
	}
	return nil
}

// nearVar suggests a path that differs in the first key that is not there.
func nearVar(vars *value.Value, path string) string {
	whole, keys := problem.DidYouMean(path, vars.Keys()), strings.Split(path, ".")
	for i, key := range keys {
		if child := varChild(vars, key); child != nil {
			vars = child
			continue
		}
		if near, ok := problem.Nearest(key, vars.Keys()); ok {
			keys[i] = near
			return fmt.Sprintf("; did you mean %q?", strings.Join(keys, "."))
		}
		break
	}
	return whole
}
