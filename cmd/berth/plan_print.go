package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// How much of a plan is listed without --all.
const (
	groupsListed   = 20 // of a component
	clustersListed = 10 // of a group
	changesListed  = 40 // of a group
)

var actionSigns = map[string]string{"create": "+", "scale": "~", "reload": "~", "remove": "-", "created": "+", "updated": "~", "deleted": "-"}

// planStyle says how a plan is printed.
type planStyle struct {
	all bool
	// title, if set, stands in place of "Plan ID for APP".
	title string
	// noCommit says that there is no server to commit the plan to.
	noCommit bool
}

func (s *planStyle) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.all, "all", false, "list every group, cluster and changed value, however many")
}

// planPrinter writes a plan for people: each component's groups, then a summary.
type planPrinter struct {
	*printer
	plan    *berthv1.PlanAppResponse
	targets map[int32][]*berthv1.Target // by group
	planStyle
}

func newPlanPrinter(p *printer, plan *berthv1.PlanAppResponse, style planStyle) planPrinter {
	targets := map[int32][]*berthv1.Target{}
	for _, planned := range plan.GetTargets() {
		targets[planned.GetGroup()] = append(targets[planned.GetGroup()], planned.GetTarget())
	}
	return planPrinter{printer: p, plan: plan, targets: targets, planStyle: style}
}

func (p planPrinter) print() {
	if p.plan.GetError() != "" {
		p.linef("%s %s", p.paint(red, "Cannot plan "+p.plan.GetApp()+":"), multiline(p.plan.GetError()))
		return
	}
	for groups := p.plan.GetGroups(); len(groups) > 0; {
		end := 1
		for end < len(groups) && groups[end].GetComponent() == groups[0].GetComponent() {
			end++
		}
		p.component(groups[:end])
		groups = groups[end:]
	}
	for _, b := range p.plan.GetBroken() {
		p.linef("%s %s", p.paint(red, "Left as it is:"), multiline(brokenText(b, p.listed(len(b.GetClusters()), clustersListed))))
	}
	p.stages()
	p.release()
	name := p.paint(bold, cmp.Or(p.title, fmt.Sprintf("Plan %s for %s", p.plan.GetPlanId(), p.plan.GetApp()))+":")
	switch unchanged := counted(p.plan.GetSummary().GetUnchanged(), "target"); {
	case len(p.plan.GetGroups()) > 0:
		p.linef("%s %s.", name, summaryText(p.plan.GetSummary()))
	case changesSomething(p.plan):
		p.linef("%s the app's own settings change, %s unchanged.", name, unchanged)
	default:
		p.linef("%s nothing to do, %s unchanged.", name, unchanged)
	}
}

// stages prints the order in which a commit would reach the clusters.
func (p planPrinter) stages() {
	if len(p.plan.GetStages()) == 0 || len(p.plan.GetGroups()) == 0 {
		return
	}
	p.linef("%s", p.paint(bold, "Stages"))
	for i, stage := range p.plan.GetStages() {
		count := len(stage.GetClusters())
		p.linef("  %d. %s: %s", i+1, stage.GetName(), cmp.Or(someClusters(stage.GetClusters(), count, p.listed(count, clustersListed)), "no change"))
		notes := stage.GetNotes()[:p.listed(len(stage.GetNotes()), clustersListed)]
		for _, note := range notes {
			p.linef("     %s", p.paint(dim, "# "+note))
		}
		p.unlisted("     ", len(stage.GetNotes())-len(notes), "note")
	}
	p.blank()
}

// release prints what a commit would freeze beside the targets.
func (p planPrinter) release() {
	if p.noCommit {
		return
	}
	if resources := p.plan.GetResources(); p.plan.GetRelease() > 0 && len(resources) > 0 {
		p.linef("Resources that differ from release %d:", p.plan.GetRelease())
		listed := p.listed(len(resources), changesListed)
		for _, r := range resources[:listed] {
			p.linef("  %s", p.paint(wordColor(r.GetAction()), actionSigns[r.GetAction()]+" "+r.GetKind()+" "+r.GetName()))
		}
		p.unlisted("  ", len(resources)-listed, "resource")
	}
	if p.plan.GetLeftOut() != "" {
		p.linef("%s %s.", p.paint(yellow, "Left out of a commit of the fleet:"), p.plan.GetLeftOut())
	}
	if p.plan.GetPending() && p.title == "" {
		p.linef("%s", p.paint(dim, "Release hash "+p.plan.GetReleaseHash()))
	}
}

func summaryText(s *berthv1.PlanSummary) string {
	return fmt.Sprintf("%d to create, %d to scale, %d to reload, %d to remove, %d unchanged",
		s.GetCreate(), s.GetScale(), s.GetReload(), s.GetRemove(), s.GetUnchanged())
}

func brokenText(b *berthv1.BrokenClusters, most int) string {
	return fmt.Sprintf("cannot render component %q on %s: %s",
		b.GetComponent(), someClusters(b.GetClusters(), len(b.GetClusters()), most), problemText(b.GetProblem()))
}

func (p planPrinter) component(groups []*berthv1.ChangeGroup) {
	heading := p.paint(bold, groups[0].GetComponent())
	if nodes := groups[0].GetNodes(); len(nodes) > 1 {
		listed := p.listed(len(nodes), clustersListed)
		names := commaList(nodes[:listed])
		if listed < len(nodes) {
			names += fmt.Sprintf(" and %d more", len(nodes)-listed)
		}
		heading += " " + p.paint(dim, "(stack: "+names+")")
	}
	p.linef("%s", heading)
	listed := p.listed(len(groups), groupsListed)
	for _, g := range groups[:listed] {
		p.group(g)
		p.blank()
	}
	if listed < len(groups) {
		p.unlisted("  ", len(groups)-listed, "group")
		p.blank()
	}
}

func (p planPrinter) group(g *berthv1.ChangeGroup) {
	const indent = "      "
	action := p.paint(wordColor(g.GetAction()), fmt.Sprintf("%s %-6s", actionSigns[g.GetAction()], g.GetAction()))
	targets := p.targets[g.GetNumber()]
	for _, cluster := range g.GetClusters()[len(targets):] { // A plan of the fleet lists no targets.
		count := g.GetInstancesAfter()
		if g.GetAction() == "remove" {
			count = g.GetInstancesBefore()
		}
		targets = append(targets, &berthv1.Target{Cluster: cluster, InstanceCount: count})
	}
	listed := targets[:p.listed(len(targets), clustersListed)]
	width := 0
	for _, t := range listed {
		width = max(width, displayWidth(escape(clusterName(t.GetCluster()))))
	}
	for _, t := range listed {
		name := escape(clusterName(t.GetCluster()))
		p.linef("  %s  %s%s  %s", action, name, strings.Repeat(" ", width-displayWidth(name)), instancesText(g, t))
	}
	p.unlisted(indent, len(targets)-len(listed), "cluster")
	for _, cause := range g.GetCauses() {
		p.linef("%s%s", indent, p.paint(dim, "# "+cause))
	}
	changes := g.GetChanges()[:p.listed(len(g.GetChanges()), changesListed)]
	p.valueChanges(indent, changes)
	p.unlisted(indent, len(g.GetChanges())-len(changes), "value")
}

func instancesText(g *berthv1.ChangeGroup, t *berthv1.Target) string {
	text := counted(t.GetInstanceCount(), "instance")
	if before := g.GetInstancesBefore(); before != t.GetInstanceCount() && g.GetAction() != "create" {
		text = number(before) + " -> " + text
	}
	if len(t.GetInstances()) > 0 {
		text += " [" + idList(t.GetInstances()) + "]"
	}
	return text
}

// listed returns how many of count things to list.
func (p planPrinter) listed(count, most int) int {
	if p.all {
		most = math.MaxInt
	}
	return min(count, most)
}

func (p planPrinter) unlisted(indent string, count int, noun string) {
	if count > 0 {
		p.linef("%s%s", indent, p.paint(dim, "and "+counted(count, "more "+noun)+"; --all lists them"))
	}
}
