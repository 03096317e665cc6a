package main

import (
	"cmp"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// nodeChanges prints what a dry run would do to the nodes of each deployment that exists already.
func (p *printer) nodeChanges(results []*berthv1.AppliedResource) {
	for _, result := range results {
		if len(result.GetChanges()) == 0 || result.GetAction() == "created" {
			continue
		}
		p.blank()
		p.linef("%s", p.paint(bold, "Deployment "+result.GetName()+":"))
		for _, change := range result.GetChanges() {
			p.nodeChange(change)
		}
		if more := result.GetMoreChanges(); more > 0 {
			p.linef("  and %s", counted(more, "more node"))
		}
		p.blank()
	}
}

func (p *printer) nodeChange(change *berthv1.NodeChange) {
	line := change.GetNode()
	switch before, after := change.GetHostBefore(), change.GetHostAfter(); {
	case change.GetAction() == "moved" && before == after && after != "":
		line += ", with its host " + after
	case change.GetAction() == "moved" && before != after:
		line += ", from " + cmp.Or(before, "no host") + " to " + cmp.Or(after, "no host")
	case change.GetAction() == "added" && after != "":
		line += ", on " + after
	}
	p.linef("  %s %s", p.paint(wordColor(change.GetAction()), change.GetAction()), line)
	if lost := idList(change.GetLostInstances()); lost != "" {
		p.linef("    %s", p.paint(red, "loses instances "+lost))
	}
	if added := idList(change.GetAddedInstances()); added != "" {
		p.linef("    gains instances %s", added)
	}
	for _, value := range change.GetValues() {
		p.linef("    %s: %s -> %s", value.GetPath(), cmp.Or(value.GetBefore(), "(none)"), cmp.Or(value.GetAfter(), "(none)"))
	}
}
