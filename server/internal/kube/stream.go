package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

// Stream is the objects of one rendered file.
type Stream struct {
	// Namespace is for the objects that name none. It is written as a comment on the first
	// line, since a chart's objects must stay as Helm prints them.
	Namespace string
	Objects   []*Object
}

const (
	namespaceComment = "# Namespace: "
	separator        = "---\n"
)

// kindOrder puts what others need before them, so that one `kubectl apply` works. Other
// kinds go in the place of the empty one, and webhooks last, as they would block the rest.
var kindOrder = []string{
	"Namespace", "CustomResourceDefinition", "PriorityClass", "StorageClass", "ResourceQuota", "LimitRange", "NetworkPolicy",
	"ServiceAccount", "Secret", "ConfigMap", "PersistentVolume", "PersistentVolumeClaim",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service",
	"", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func rank(kind string) int {
	if i := slices.Index(kindOrder, kind); i >= 0 {
		return i
	}
	return slices.Index(kindOrder, "")
}

func compareIDs(a, b ID) int {
	if a.Kind != b.Kind {
		return cmp.Or(rank(a.Kind)-rank(b.Kind), cmp.Compare(a.Kind, b.Kind))
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
}

// Sorted returns the objects in the order in which they are written.
func (s Stream) Sorted() []*Object {
	return slices.SortedStableFunc(slices.Values(s.Objects), func(a, b *Object) int {
		if order := compareIDs(a.ID, b.ID); order != 0 {
			return order
		}
		return cmp.Compare(a.Value.String(), b.Value.String())
	})
}

// Write returns the stream as YAML. The text does not depend on the order of the objects
// or of their keys, nor on the files that they came from.
func (s Stream) Write() (string, error) {
	var parts []string
	if s.Namespace != "" {
		parts = append(parts, namespaceComment+s.Namespace+"\n")
	}
	for _, o := range (Stream{Objects: inLists(s.Objects)}).Sorted() {
		text, err := o.text()
		if err != nil {
			return "", err
		}
		parts = append(parts, separator, text)
	}
	return strings.Join(parts, ""), nil
}

// inLists puts the items of each List back into it.
func inLists(objects []*Object) []*Object {
	documents := make([]*Object, 0, len(objects))
	items := map[*value.Value][]*value.Value{}
	for _, o := range objects {
		if o.list == nil {
			documents = append(documents, o)
		} else {
			items[o.list] = append(items[o.list], o.Value)
		}
	}
	for list, items := range items {
		documents = append(documents, NewObject(With(list, value.NewList(items), "items")))
	}
	return documents
}

// Rewrite returns objects that were written anyhow as Write would, in the namespace of like,
// which Write returned.
func Rewrite(file, data, like string, lim limits.Limits) (string, error) {
	documents, _, err := ReadDocuments(file, data, lim)
	if err != nil {
		return "", err
	}
	var s Stream
	s.Namespace, _ = split(like)
	for _, document := range documents {
		s.Objects = append(s.Objects, ObjectsOf(document)...)
	}
	return s.Write()
}

// split cuts what Write returned into its namespace and its documents. No line within a
// document is a separator, because text of several lines is indented.
func split(content string) (namespace string, documents []string) {
	documents = strings.Split("\n"+content, "\n"+separator)
	for i := range len(documents) - 1 {
		documents[i] += "\n"
	}
	return strings.TrimSpace(strings.TrimPrefix(documents[0], "\n"+namespaceComment)), documents[1:]
}

// ReadDifferent reads back two streams that Write returned, without the documents that
// both have. Most changes touch few objects, and the others need not be parsed.
func ReadDifferent(before, after string) (old, current Stream, err error) {
	var was, now []string
	old.Namespace, was = split(before)
	current.Namespace, now = split(after)
	if old.Namespace == current.Namespace {
		was, now = without(was, now), without(now, was)
	}
	if old.Objects, err = readObjects(was); err == nil {
		current.Objects, err = readObjects(now)
	}
	return old, current, err
}

func without(documents, others []string) (rest []string) {
	count := make(map[string]int, len(others))
	for _, document := range others {
		count[document]++
	}
	for _, document := range documents {
		if count[document]--; count[document] < 0 {
			rest = append(rest, document)
		}
	}
	return rest
}

func readObjects(texts []string) (objects []*Object, err error) {
	for _, text := range texts {
		documents, _, err := ReadDocuments("", text, limits.None())
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			objects = append(objects, ObjectsOf(document)...)
		}
	}
	return objects, nil
}
