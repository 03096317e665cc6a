package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value"
)

// Input is all that a plan depends on, at one revision. The maps hold, by name, what
// the app names.
type Input struct {
	App        *App
	Topology   *topology.View
	Inventory  *placement.Inventory
	Intents    map[string]*placement.Resolution
	ConfigSets map[string]ConfigSet
	// Committed is the plan to compare with, or nil.
	Committed *Plan
	// MaxBytes bounds the files that are rendered for single clusters or instances.
	MaxBytes int
}

// Result is a plan, and how it differs from the committed one.
type Result struct {
	*Plan
	Difference
	Warnings problem.List

	// What follows lets a later Compute skip the targets whose inputs are the same.
	configSets map[string]ConfigSet
	properties map[render.Reference]*value.Value
	components map[string]componentWork
}

type componentWork struct {
	configSets []string
	targets    []*targetWork
}

// targetWork is a target with the inputs that are its own.
type targetWork struct {
	Step
	cluster  *placement.Cluster
	warnings problem.List
	bytes    int
	// keptLayout says that a file has the committed bytes in place of those rendered.
	keptLayout bool
}

type planner struct {
	*Input
	renderer *renderer
	differ   *differ
	earlier  *Result
	result   *Result
	warned   map[problem.Problem]bool
	bytes    int
}

// Compute plans an app. earlier, which may be nil, is any Result at all: it only saves work.
func Compute(in Input, earlier *Result) (*Result, error) {
	p := &planner{Input: &in, renderer: newRenderer(&in), differ: newDiffer(), warned: map[problem.Problem]bool{}}
	if earlier != nil && p.renderer.stillHas(earlier.properties) {
		p.earlier = earlier
	}
	p.result = &Result{configSets: in.ConfigSets, properties: p.renderer.properties, components: map[string]componentWork{}}
	placements := map[string]*placement.Placement{}
	for _, name := range slices.SortedFunc(maps.Keys(in.Intents), sortorder.NaturalCompare) {
		placements[name] = new(in.Intents[name].Placement)
		p.warn(in.Intents[name].Warnings)
	}
	var parts []*Part
	var steps [][]Step
	for _, c := range slices.SortedFunc(slices.Values(in.App.Components), func(a, b Component) int {
		return sortorder.NaturalCompare(a.Node, b.Node)
	}) {
		part, taken, err := p.planComponent(c)
		if err != nil {
			return nil, err
		}
		parts, steps = append(parts, part), append(steps, taken)
	}
	p.result.Plan = NewPlan(in.App.Name, parts, placements)
	p.result.Difference = p.describe(steps)
	return p.result, nil
}

func (p *planner) warn(warnings problem.List) {
	for _, w := range warnings {
		if !p.warned[w] {
			p.warned[w] = true
			p.result.Warnings = append(p.result.Warnings, w)
		}
	}
}

func (p *planner) planComponent(c Component) (*Part, []Step, error) {
	node, err := p.Topology.Node(c.Node)
	if err != nil {
		return nil, nil, cannotPlan(fmt.Sprintf("a component of app %q", p.App.Name), err)
	}
	instances, committed := p.Topology.Instances(node), p.Committed.Part(c.Node)
	clusters := p.Intents[c.Intent].SelectedClusters()
	if len(clusters) == 0 {
		p.warn(problem.List{problem.At(problem.Pos{}, "component %q runs nowhere: intent %q selects no cluster", c.Node, c.Intent)})
	}
	var divided []topology.IDs
	if c.Sharing == Divide {
		divided = divide(p.App.Name, clusters, instances, committed)
	}

	part := &Part{Node: c.Node, Intent: c.Intent, Sharing: c.Sharing, Count: instances.Len(), Targets: make([]*Target, len(clusters))}
	steps, work := make([]Step, len(clusters)), make([]*targetWork, len(clusters))
	before, reusable := committed.targets(), p.reusableWork(c)
	for i, cluster := range clusters {
		if divided != nil {
			instances = divided[i]
		}
		work[i], err = p.planTarget(c, cluster, instances, seek(&before, cluster.ID), seekWork(&reusable, cluster))
		if err != nil {
			return nil, nil, cannotPlan(fmt.Sprintf("component %q on cluster %s", c.Node, cluster.ID), err)
		}
		part.Targets[i], steps[i] = work[i].After, work[i].Step
		p.warn(work[i].warnings)
		if p.bytes += work[i].bytes; p.bytes > p.MaxBytes {
			return nil, nil, limits.PlanBytes.Exceeded(problem.Pos{}, "bytes of files in one plan", p.MaxBytes)
		}
	}
	p.result.components[c.Node] = componentWork{configSets: c.ConfigSets, targets: work}
	return part, steps, nil
}

// reusableWork returns the earlier work on c, if what all its targets share is the same.
func (p *planner) reusableWork(c Component) []*targetWork {
	if p.earlier == nil {
		return nil
	}
	earlier := p.earlier.components[c.Node]
	changed := func(name string) bool { return !p.ConfigSets[name].same(p.earlier.configSets[name]) }
	if !slices.Equal(earlier.configSets, c.ConfigSets) || slices.ContainsFunc(c.ConfigSets, changed) {
		return nil
	}
	return earlier.targets
}

// seekWork is seek for earlier work, which it returns only if the cluster has not changed.
func seekWork(work *[]*targetWork, cluster *placement.Cluster) *targetWork {
	for len(*work) > 0 {
		first := (*work)[0]
		if first.cluster != cluster && first.cluster.ID.Compare(cluster.ID) > 0 {
			return nil
		}
		if *work = (*work)[1:]; first.cluster == cluster {
			return first
		}
	}
	return nil
}

func (p *planner) planTarget(c Component, cluster *placement.Cluster, instances topology.IDs, before *Target, earlier *targetWork) (*targetWork, error) {
	var made rendering
	switch sameInputs := earlier != nil && slices.Equal(earlier.After.Instances, instances); {
	case sameInputs && earlier.Before == before:
		return earlier, nil
	case sameInputs && !earlier.keptLayout:
		made = rendering{files: earlier.After.Files, warnings: earlier.warnings, bytes: earlier.bytes}
	default:
		var err error
		if made, err = p.renderer.render(c.ConfigSets, cluster, instances, p.MaxBytes-p.bytes); err != nil {
			return nil, err
		}
	}
	work := &targetWork{cluster: cluster, warnings: made.warnings, bytes: made.bytes}
	found := p.differ.compare(before, instances, made.files)
	work.keptLayout = found.keptLayout
	work.Step = newStep(c.Node, before, NewTarget(cluster.ID, cluster.Weight, instances, found.files), found)
	return work, nil
}

// cannotPlan says where err arose. The request was fine, so it is what is stored that must change.
func cannotPlan(what string, err error) error {
	refusal := problem.New(problem.Precondition, ReasonCannotPlan, "cannot plan %s:", what)
	refusal.Problems = problem.Of(err)
	if cause, ok := errors.AsType[*problem.Error](err); ok && len(cause.Problems) > 0 && cause.Message != "" {
		refusal.Message += " " + cause.Message
	}
	return refusal
}
