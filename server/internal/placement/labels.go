package placement

import (
	"slices"
	"strings"
)

// Label is a key with a value, which may be empty.
type Label struct {
	Key, Value string
}

// Labels holds a cluster's labels, sorted by key, each key once. It takes a fraction
// of the memory of a map, which counts when there are a million clusters.
type Labels []Label

// LabelsOf returns the labels of a map.
func LabelsOf(m map[string]string) Labels {
	labels := make(Labels, 0, len(m))
	for key, value := range m {
		labels = append(labels, Label{key, value})
	}
	labels.sort()
	return labels
}

// Get returns the value of a label, and whether there is such a label.
func (ls Labels) Get(key string) (string, bool) {
	i, found := slices.BinarySearchFunc(ls, key, func(l Label, key string) int { return strings.Compare(l.Key, key) })
	if !found {
		return "", false
	}
	return ls[i].Value, true
}

// Map returns the labels as a new map.
func (ls Labels) Map() map[string]string {
	m := make(map[string]string, len(ls))
	for _, l := range ls {
		m[l.Key] = l.Value
	}
	return m
}

func (ls Labels) sort() {
	slices.SortFunc(ls, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
}
