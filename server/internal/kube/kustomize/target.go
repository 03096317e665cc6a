package kustomize

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/value"
)

// target selects objects as a Kustomize patch's target does: names are regular expressions.
type target struct {
	written             kube.ID
	patterns            *types.SelectorRegex
	labels, annotations labels.Selector
}

func parseTarget(v *value.Value) (*target, error) {
	if v.Kind() != value.Map {
		return nil, badPatch(v.Pos(), "a target is a map, such as {kind: Deployment, name: web}, and this is %s", v.Kind())
	}
	if err := checkKeys(v, "group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"); err != nil {
		return nil, err
	}
	for _, e := range v.Entries() {
		if !e.Value.IsScalar() {
			return nil, badPatch(e.Value.Pos(), "a target's %s is text, and this is %s", e.Key, e.Value.Kind())
		}
	}
	id := kube.ID{Group: v.Get("group").Text(), Kind: v.Get("kind").Text(), Namespace: v.Get("namespace").Text(), Name: v.Get("name").Text()}
	t := &target{written: id}
	var err error
	t.patterns, err = types.NewSelectorRegex(&types.Selector{ResId: resid.ResId{
		Gvk: resid.Gvk{Group: id.Group, Version: v.Get("version").Text(), Kind: id.Kind}, Name: id.Name, Namespace: id.Namespace,
	}})
	if err == nil {
		t.labels, err = labels.Parse(v.Get("labelSelector").Text())
	}
	if err == nil {
		t.annotations, err = labels.Parse(v.Get("annotationSelector").Text())
	}
	if err != nil {
		return nil, badPatch(v.Pos(), "the target is malformed: %v", err)
	}
	return t, nil
}

func (t *target) matches(id kube.ID, v *value.Value) bool {
	_, version := kube.GroupVersion(v)
	return t.patterns.MatchGvk(resid.Gvk{Group: id.Group, Version: version, Kind: id.Kind}) &&
		t.patterns.MatchName(id.Name) && t.patterns.MatchNamespace(cmp.Or(id.Namespace, "default")) &&
		t.labels.Matches(labelSet(v, "labels")) && t.annotations.Matches(labelSet(v, "annotations"))
}

func labelSet(v *value.Value, field string) labels.Set {
	set := labels.Set{}
	for _, e := range v.Get("metadata").Get(field).Entries() {
		set[e.Key] = e.Value.Text()
	}
	return set
}

// match returns the indexes of the objects that the patch is for. There is at least one.
func (p *Patch) match(s kube.Stream) (matches []int, err error) {
	wanted := kube.IDOf(p.Body)
	if p.target != nil {
		wanted = p.target.written
	}
	for i, o := range s.Objects {
		id := o.ID.In(s.Namespace)
		if p.target != nil && p.target.matches(id, o.Value) || p.target == nil && p.names(wanted, id, o.Value) {
			matches = append(matches, i)
		}
	}
	if len(matches) == 0 {
		return nil, badPatch(p.document.Pos(), "the patch matches no object%s", p.nearest(wanted, s))
	}
	first := s.Objects[matches[0]].ID.In(s.Namespace)
	for _, i := range matches {
		if id := s.Objects[i].ID.In(s.Namespace); p.target == nil && id != first {
			return nil, badPatch(p.document.Pos(), "the patch matches both %s and %s; give it a metadata.namespace", first, id)
		}
	}
	return matches, nil
}

// names reports whether a patch with no target is for an object. It may leave out the namespace.
func (p *Patch) names(wanted, id kube.ID, v *value.Value) bool {
	return wanted.Kind == id.Kind && wanted.Name == id.Name && value.Equal(p.Body.Get("apiVersion"), v.Get("apiVersion")) &&
		(wanted.Namespace == "" || wanted.Namespace == cmp.Or(id.Namespace, "default"))
}

// nearest ends a message with the object that was most likely meant.
func (p *Patch) nearest(wanted kube.ID, s kube.Stream) string {
	const longestName = 253
	distance := func(want, have string) int {
		switch want, have = strings.ToLower(want), strings.ToLower(have); {
		case want == "" || want == have:
			return 0
		case strings.Contains(have, want): // a release's name or a prefix was left out
			return 1
		default:
			return levenshtein.ComputeDistance(want[:min(len(want), longestName)], have[:min(len(have), longestName)])
		}
	}
	var best *kube.Object
	var least int
	for _, o := range s.Sorted() {
		id := o.ID.In(s.Namespace)
		far := 4*distance(wanted.Kind, id.Kind) + 2*distance(wanted.Name, id.Name) + min(1, distance(wanted.Namespace, id.Namespace))
		if best == nil || far < least {
			best, least = o, far
		}
	}
	if best == nil {
		return ", as there is none"
	}
	return fmt.Sprintf("; the nearest is %s, of %s", best.ID.In(s.Namespace), best.Value.Get("apiVersion").Text())
}
