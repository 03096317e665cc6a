package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// step is an operation of the Standard interface, with the state that it starts from and leads to.
type step struct{ from, operation, to string }

var (
	up   = []step{{"initial", "create", "created"}, {"created", "configure", "configured"}, {"configured", "start", "started"}}
	down = []step{{"started", "stop", "created"}, {"configured", "", "created"}, {"created", "delete", "initial"}}
)

type instance struct {
	node string
	*berthv1.Instance
}

// instances returns every instance, in the order of creation.
func (o *orchestrator) instances(ctx context.Context) (all []instance, err error) {
	order, err := o.api.GetOrder(ctx, &berthv1.GetOrderRequest{Deployment: o.id})
	for _, wave := range order.GetWaves() {
		for _, node := range wave.GetNodes() {
			list, err := client.AllPages(ctx, o.api.ListInstances, &berthv1.ListInstancesRequest{Deployment: o.id, Node: node})
			if err != nil {
				return nil, err
			}
			for _, i := range list.GetInstances() {
				all = append(all, instance{node, i})
			}
		}
	}
	return all, err
}

// bringUp starts every instance, and joins it to the targets of its relationships.
func (o *orchestrator) bringUp(ctx context.Context) error {
	all, err := o.instances(ctx)
	for i := 0; i < len(all) && err == nil; i++ {
		if err = o.advance(ctx, all[i], up, "started"); err == nil {
			err = o.relate(ctx, all[i], "add_target", func(_, _ string, joined bool) bool { return !joined })
		}
	}
	return err
}

// bringDown takes each instance back to the state that goal gives it, in the reverse order.
func (o *orchestrator) bringDown(ctx context.Context, goal func(node, id string) string) error {
	all, err := o.instances(ctx)
	for i := len(all) - 1; i >= 0 && err == nil; i-- {
		own := goal(all[i].node, all[i].GetId())
		leaves := func(node, id string, joined bool) bool {
			return joined && (own != "started" || goal(node, id) != "started")
		}
		if err = o.relate(ctx, all[i], "remove_target", leaves); err == nil && own != "started" {
			err = o.advance(ctx, all[i], down, own)
		}
	}
	return err
}

// advance takes steps until the instance is in the state goal. A step that fails leaves the
// state as it was, so the next run tries it again.
func (o *orchestrator) advance(ctx context.Context, i instance, steps []step, goal string) error {
	for _, s := range steps {
		if i.State != s.from || i.State == goal {
			continue
		}
		// Ask again for each step, since its inputs may read what the last one reported.
		outputs, err := o.execute(ctx, &berthv1.ListOperationsRequest{Deployment: o.id, Node: i.node, Instance: i.GetId()}, s.operation)
		if err != nil {
			return err
		}
		outputs["state"], i.State = s.to, s.to
		if _, err := o.api.UpdateInstance(ctx, &berthv1.UpdateInstanceRequest{
			Deployment: o.id, Node: i.node, Instance: i.GetId(), AttributeTexts: outputs,
		}); err != nil {
			return err
		}
	}
	return nil
}

// relate runs add_target or remove_target for each target instance that is due. An attribute of
// the relationship remembers which are joined.
func (o *orchestrator) relate(ctx context.Context, i instance, operation string, due func(node, id string, joined bool) bool) error {
	node, err := o.api.GetNode(ctx, &berthv1.GetNodeRequest{Deployment: o.id, Node: i.node})
	for _, r := range node.GetRequirements() {
		found, err := o.api.GetRequirement(ctx, &berthv1.GetRequirementRequest{
			Deployment: o.id, Node: i.node, Name: r.GetName(), Index: r.GetIndex(), Instance: i.GetId(),
		})
		if err != nil {
			return err
		}
		for _, relationship := range found.GetInstances() {
			for _, target := range expand(relationship.GetTargets()) {
				attribute := "joined_" + target
				if !due(r.GetTarget(), target, relationship.GetAttributes()[attribute].GetFound()) {
					continue
				}
				outputs, err := o.execute(ctx, &berthv1.ListOperationsRequest{
					Deployment: o.id, Node: i.node, Instance: i.GetId(), Requirement: r.GetName(), Index: r.GetIndex(), TargetInstance: target,
				}, operation)
				if err != nil {
					return err
				}
				if outputs[attribute] = "null"; operation == "add_target" {
					outputs[attribute], outputs["state"] = "true", "started"
				}
				if _, err := o.api.UpdateRelationship(ctx, &berthv1.UpdateRelationshipRequest{
					Deployment: o.id, Node: i.node, Name: r.GetName(), Index: r.GetIndex(), Instance: i.GetId(), AttributeTexts: outputs,
				}); err != nil {
					return err
				}
			}
		}
	}
	return err
}

// execute runs an operation's script, if it has one, with its inputs as environment variables.
// The script prints its outputs as NAME=VALUE, and they come back by the names of their attributes.
func (o *orchestrator) execute(ctx context.Context, request *berthv1.ListOperationsRequest, name string) (map[string]string, error) {
	attributes := map[string]string{}
	list, err := o.api.ListOperations(ctx, request)
	at := slices.IndexFunc(list.GetOperations(), func(op *berthv1.Operation) bool {
		return op.GetName() == name && op.GetRequirement() == request.GetRequirement() && op.GetImplementation() != ""
	})
	if at < 0 {
		return attributes, err
	}
	op := list.GetOperations()[at]
	what := strings.TrimSpace(fmt.Sprintf("%s %s: %s %s", request.GetNode(), request.GetInstance(), name, request.GetTargetInstance()))
	var script []byte
	for piece, err := range client.Pages(ctx, o.api.GetDeploymentFile, &berthv1.GetDeploymentFileRequest{Deployment: o.id, Path: op.GetArtifact().GetPath()}) {
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", what, op.GetImplementation(), err)
		}
		script = append(script, piece.GetContent()...)
	}
	cmd := exec.CommandContext(ctx, "sh", "-euc", string(script))
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, o.out
	for name, input := range op.GetInputs() {
		if !input.GetFound() {
			return nil, fmt.Errorf("%s: input %s has no value: %s", what, name, input.GetSource().GetReason())
		}
		cmd.Env = append(cmd.Env, name+"="+input.GetText())
	}
	o.say("%s", what)
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	for _, output := range op.GetOutputs() {
		for line := range strings.Lines(string(printed)) {
			if text, ok := strings.CutPrefix(line, output.GetName()+"="); ok && len(output.GetMapping()) == 2 {
				attributes[output.GetMapping()[1]] = strings.TrimSpace(text)
			}
		}
	}
	return attributes, nil
}
