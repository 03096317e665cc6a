package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/render"
)

// A group gives at most this many causes, and then says that there are more.
const (
	mostCauses = 8
	moreCauses = "and other causes"
)

// reasons says why the targets of one component change.
type reasons struct {
	planner       *planner // nil if the plan was not computed
	explainer     *placement.Explainer
	before, after *Part
	// resharing is what moved the instances of the targets that stay.
	resharing []string
}

func newReasons(p *planner, before, after *Part, steps []Step) *reasons {
	r := &reasons{planner: p, before: before, after: after}
	if before == nil || after == nil {
		return r
	}
	what := "node"
	if p != nil && len(after.Instances.Stack) == 0 {
		what = "component"
	}
	if was, now := before.Instances.IDs.Len(), after.Instances.IDs.Len(); was != now {
		r.resharing = append(r.resharing, fmt.Sprintf("%s %q was scaled from %d to %d", what, after.Component, was, now))
	}
	switch {
	case before.Sharing != after.Sharing:
		r.resharing = append(r.resharing, fmt.Sprintf("instances went from %s to %s", before.Sharing, after.Sharing))
	case after.Sharing == Divide:
		r.resharing = append(r.resharing, weightCauses(steps)...)
	}
	if len(r.resharing) == 0 {
		r.resharing = []string{fmt.Sprintf("instances of %s %q were replaced", what, after.Component)}
	}
	return r
}

// weightCauses names the clusters whose coming, going or weight changes the others' shares.
func weightCauses(steps []Step) (causes []string) {
	var left, joined, reweighted []placement.ClusterID
	for _, s := range steps {
		switch {
		case s.After == nil:
			left = append(left, s.Before.Cluster)
		case s.Before == nil:
			joined = append(joined, s.After.Cluster)
		case s.Before.Weight != s.After.Weight:
			reweighted = append(reweighted, s.After.Cluster)
		}
	}
	for _, some := range []struct {
		clusters []placement.ClusterID
		verb     string
	}{{left, "left"}, {joined, "joined"}, {reweighted, "changed weight"}} {
		if len(some.clusters) > 0 {
			causes = append(causes, nameClusters(some.clusters, 3)+" "+some.verb+", so the instances are divided anew")
		}
	}
	return causes
}

func nameClusters(ids []placement.ClusterID, mostNamed int) string {
	var names []string
	for _, id := range ids[:min(len(ids), mostNamed)] {
		names = append(names, id.String())
	}
	if len(ids) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(ids)-mostNamed)
	}
	return strings.Join(names, ", ")
}

// explain adds to g the causes of a step that belongs to it.
func (r *reasons) explain(g *Group, s Step) {
	switch {
	case len(g.Causes) > mostCauses:
	case r.after == nil:
		g.addCauses("the app no longer has this component")
	case s.Before == nil || s.After == nil:
		if r.before != nil && r.before.Intent != r.after.Intent {
			g.addCauses(fmt.Sprintf("the component went from intent %q to %q", r.before.Intent, r.after.Intent))
		}
		g.addCauses(r.verdict(s.Target().Cluster))
	default:
		if !slices.Equal(s.Before.Instances, s.After.Instances) {
			g.addCauses(r.resharing...)
		}
		g.addCauses(s.reload.causes...)
		if len(g.Causes) == 0 {
			g.addCauses("a file is laid out otherwise, or began or ceased to be rendered for each instance")
		}
	}
}

func (r *reasons) verdict(cluster placement.ClusterID) string {
	if r.planner == nil {
		return "only one of the two plans has the cluster"
	}
	components := r.planner.App.Components
	if c := components[slices.IndexFunc(components, func(c Component) bool { return c.Name == r.after.Component })]; r.planner.lost(c, cluster) && r.after.Target(cluster) == nil {
		return "the cluster is lost, so the component fails over"
	}
	if r.explainer == nil {
		r.explainer = r.planner.resolutions[r.after.Component].Explainer()
	}
	return "for intent \"" + r.after.Intent + "\", the cluster " + r.explainer.Explain(cluster).Reason
}

func (g *Group) addCauses(causes ...string) {
	for _, cause := range causes {
		switch {
		case len(g.Causes) > mostCauses || slices.Contains(g.Causes, cause):
		case len(g.Causes) == mostCauses:
			g.Causes = append(g.Causes, moreCauses)
		default:
			g.Causes = append(g.Causes, cause)
		}
	}
}

// fileCauses names the ingredients and references that differ between two renderings.
func fileCauses(was, now File) (causes []string) {
	find := func(o *Origin, wanted render.Ingredient) int {
		return slices.IndexFunc(o.Ingredients, func(i render.Ingredient) bool {
			return i.OverrideSet == wanted.OverrideSet && i.Key == wanted.Key
		})
	}
	for _, ingredient := range now.Origin.Ingredients {
		if i := find(was.Origin, ingredient); i < 0 {
			causes = append(causes, nameIngredient(now, ingredient)+" now applies")
		} else if was.Origin.Ingredients[i].Digest != ingredient.Digest {
			causes = append(causes, nameIngredient(now, ingredient)+" changed")
		}
	}
	for _, ingredient := range was.Origin.Ingredients {
		if find(now.Origin, ingredient) < 0 {
			causes = append(causes, nameIngredient(now, ingredient)+" no longer applies")
		}
	}
	for i, reference := range now.Origin.References {
		if j := slices.Index(was.Origin.References, reference); j >= 0 && was.Values[j] != now.Values[i] {
			causes = append(causes, reference+" changed")
		}
	}
	if len(causes) == 0 {
		return []string{"the options of " + now.Path() + ", or the order of its overrides, changed"}
	}
	return causes
}

func nameIngredient(f File, ingredient render.Ingredient) string {
	if ingredient.Key == "" && f.Format == render.Kubernetes {
		return "the source of " + f.Path()
	}
	if ingredient.Key == "" {
		return "the base of " + f.Path()
	}
	return fmt.Sprintf("%s of override set %q", ingredient.Key, ingredient.OverrideSet)
}
