package main

import (
	"bufio"
	"regexp"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

var (
	markdownSigns = regexp.MustCompile("[\\\\`*_{}\\[\\]<>()#+!|~&@$:]")
	backticks     = regexp.MustCompile("`{3,}")
	// A diff block is coloured by the first character of each line.
	indentedSign = regexp.MustCompile(`(?m)^( +)([-+~]) `)
)

// markdownText keeps a name or a message from being taken for markup, a link or a mention.
func markdownText(text string) string { return markdownSigns.ReplaceAllString(text, `\$0`) }

// markdownPlans prints plans for a comment on a pull request: a table, and then each plan.
func (p *printer) markdownPlans(plans []*berthv1.PlanAppResponse, warnings []*berthv1.Problem, style planStyle) {
	if len(plans) == 0 {
		p.linef("No app changes.")
	} else {
		p.linef("| App | Create | Scale | Reload | Remove | Unchanged | Plan |")
		p.linef("|---|--:|--:|--:|--:|--:|---|")
	}
	for _, plan := range plans {
		s, id := plan.GetSummary(), "`"+plan.GetPlanId()+"`"
		if plan.GetError() != "" {
			id = "**cannot be planned**"
		}
		p.linef("| %s | %d | %d | %d | %d | %d | %s |",
			markdownText(plan.GetApp()), s.GetCreate(), s.GetScale(), s.GetReload(), s.GetRemove(), s.GetUnchanged(), id)
		warnings = append(warnings, plan.GetWarnings()...)
	}
	for _, warning := range warnings {
		p.blank()
		p.linef("> **Warning:** %s", markdownText(problemText(warning)))
	}
	for _, plan := range plans {
		p.blank()
		p.linef("### %s", markdownText(plan.GetApp()))
		p.blank()
		p.diffBlock(func(plain *printer) { newPlanPrinter(plain, plan, style).print() })
	}
}

// diffBlock puts what write prints in a fence that nothing in it can close.
func (p *printer) diffBlock(write func(*printer)) {
	var text strings.Builder
	plain := &printer{out: bufio.NewWriter(&text)}
	write(plain)
	_ = plain.out.Flush() // A strings.Builder takes everything.
	fence := "```"
	for _, run := range backticks.FindAllString(text.String(), -1) {
		fence = max(fence, run+"`")
	}
	body := indentedSign.ReplaceAllStringFunc(text.String(), func(start string) string {
		return strings.ReplaceAll(strings.TrimSpace(start), "~", "!") + strings.Repeat(" ", len(start)-1)
	})
	p.linef("%sdiff\n%s%s", fence, safe(body), fence)
}
