package main

import (
	"fmt"
	"math"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// How much of a plan is listed without --all.
const (
	groupsListed   = 20 // of a component
	clustersListed = 10 // of a group
	changesListed  = 40 // of a group
)

var actionSigns = map[string]string{"create": "+", "scale": "~", "reload": "~", "remove": "-"}

// planPrinter writes a plan for people: each component's groups, then a summary.
type planPrinter struct {
	*printer
	plan    *berthv1.PlanAppResponse
	targets map[int32][]*berthv1.Target // by group
	all     bool
}

func newPlanPrinter(p *printer, plan *berthv1.PlanAppResponse, all bool) planPrinter {
	targets := map[int32][]*berthv1.Target{}
	for _, planned := range plan.GetTargets() {
		targets[planned.GetGroup()] = append(targets[planned.GetGroup()], planned.GetTarget())
	}
	return planPrinter{printer: p, plan: plan, targets: targets, all: all}
}

func (p planPrinter) print() {
	for groups := p.plan.GetGroups(); len(groups) > 0; {
		end := 1
		for end < len(groups) && groups[end].GetComponent() == groups[0].GetComponent() {
			end++
		}
		p.component(groups[:end])
		groups = groups[end:]
	}
	s := p.plan.GetSummary()
	name := p.paint(bold, fmt.Sprintf("Plan %s for %s:", p.plan.GetPlanId(), p.plan.GetApp()))
	if len(p.plan.GetGroups()) == 0 {
		p.linef("%s nothing to do, %s unchanged.", name, counted(s.GetUnchanged(), "target"))
		return
	}
	p.linef("%s %d to create, %d to scale, %d to reload, %d to remove, %d unchanged.",
		name, s.GetCreate(), s.GetScale(), s.GetReload(), s.GetRemove(), s.GetUnchanged())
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
	if t.GetInstanceCount() > 0 {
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
