package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
)

// Load reads a template and compiles it without the removed nodes. It returns the
// warnings even with an error, which lists the faults of both steps.
func Load(bundle tosca.Bundle, removed []string, lim limits.Limits) (*Deployment, problem.List, error) {
	template, warnings, loadErr := tosca.Load(bundle, lim)
	if template == nil || loadErr != nil && problem.ClassOf(loadErr) != problem.Invalid {
		return nil, warnings, loadErr
	}
	d, more, err := compile(template, removed, lim)
	warnings = slices.Concat(warnings, more)
	switch {
	case loadErr == nil:
		return d, warnings, err
	case err == nil:
		return nil, warnings, loadErr
	default:
		return nil, warnings, slices.Concat(problem.Of(loadErr), problem.Of(err)).Err(tosca.ReasonInvalidTemplate)
	}
}

type compiler struct {
	*Deployment
	findings
	limits limits.Limits
}

// findings gathers faults and warnings. A function in a type is evaluated for each node
// of the type, but only its first fault and its first warning are kept.
type findings struct {
	faults, warnings problem.List
	exceeded         error
	faulted, warned  map[*tosca.Expr]bool
}

func compile(t *tosca.Template, removed []string, lim limits.Limits) (*Deployment, problem.List, error) {
	c := &compiler{Deployment: newDeployment(t, removed), limits: lim}
	c.faulted, c.warned = map[*tosca.Expr]bool{}, map[*tosca.Expr]bool{}
	c.linkHosts()
	c.formGroups()
	c.evaluateFunctions()
	c.checkOrder()
	if c.exceeded != nil {
		return nil, c.warnings, c.exceeded
	}
	if err := c.faults.Err(tosca.ReasonInvalidTemplate); err != nil {
		return nil, c.warnings, err
	}
	return c.Deployment, c.warnings, nil
}

func (c *compiler) evaluator() *evaluator {
	return &evaluator{limits: c.limits, findings: &c.findings}
}

// evaluateFunctions runs every function once, on the deployment as it is loaded. That
// finds cycles and faulty results, and leaves reads only what depends on an instance.
func (c *compiler) evaluateFunctions() {
	e, view := c.evaluator(), c.AsLoaded()
	constants := map[site]*outcome{}
	lister := functionLister{}
	// Hosts come first, so that a value handed up a long chain is always one step away.
	for _, n := range c.preorder {
		for at, f := range lister.of(n) {
			s := scope{view: view, site: at, id: firstInstance}
			result := e.evaluate(s, f)
			if !result.varies && result.waits == "" && result.waitingParts == nil {
				constants[site{n, at.relationship, f.expr}] = &outcome{value: result.value, reads: result.reads}
			} else if count := n.group.scaling.Default; count > 1 {
				s.id = ID(count - 1) // a list that $node_index overruns shows at the last instance
				e.evaluate(s, f)
			}
			if c.exceeded != nil {
				return
			}
		}
		c.checkTargets(e, view.scope(n, ID(n.group.scaling.Default-1)))
	}
	c.evaluateOptional(e, view)
	c.constants, c.spent = constants, e.spent
}

// evaluateOptional runs the functions that the template works without, so their faults are only warnings.
func (c *compiler) evaluateOptional(e *evaluator, view *View) {
	faults := len(c.faults)
	for _, output := range c.template.Outputs {
		e.evaluate(scope{view: view, id: firstInstance}, assigned(&output, "output", ""))
	}
	for _, use := range c.template.FunctionUses {
		if at := (site{node: c.compiled(use.Node), relationship: use.Requirement}); at.node != nil || use.Node == nil {
			e.evaluate(scope{view: view, site: at, id: firstInstance}, function{expr: use.Value, kind: use.Kind, name: use.Name})
		}
	}
	c.checkAllocations(e, view)
	c.demote(faults)
}

// abridge joins the first few of many words, and counts the rest.
func abridge(words []string, separator string) string {
	const shown = 8
	if len(words) <= shown+1 {
		return strings.Join(words, separator)
	}
	return fmt.Sprintf("%s%s(%d more)", strings.Join(words[:shown], separator), separator, len(words)-shown)
}

func quotedNames(nodes []*Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = fmt.Sprintf("%q", n.Name())
	}
	return names
}
