package api

import (
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/app"
)

func planToProto(app string, result *plan.Result, withContent bool) *berthv1.PlanAppResponse {
	resp := &berthv1.PlanAppResponse{App: app, PlanId: result.ID, Summary: summaryToProto(result.Summary)}
	for _, g := range result.Groups {
		resp.Groups = append(resp.Groups, &berthv1.ChangeGroup{
			Number: count32(g.Number), Component: g.Node, Nodes: g.Stack, Action: g.Action.String(), Clusters: clusterRefsToProto(g.Clusters),
			InstancesBefore: count32(g.Before), InstancesAfter: count32(g.After), Changes: changesToProto(g.Changes), Causes: g.Causes,
		})
	}
	for _, step := range result.Steps {
		planned := &berthv1.PlannedTarget{Target: targetToProto(app, step.Node, step.Target(), withContent), Action: step.Action.String()}
		if step.Group != nil {
			planned.Group = count32(step.Group.Number)
		}
		resp.Targets = append(resp.Targets, planned)
	}
	return resp
}

func summaryToProto(s plan.Summary) *berthv1.PlanSummary {
	return &berthv1.PlanSummary{
		Create: count32(s[plan.Create]), Scale: count32(s[plan.Scale]), Reload: count32(s[plan.Reload]),
		Remove: count32(s[plan.Remove]), Unchanged: count32(s[plan.Unchanged]),
	}
}

func targetToProto(app, node string, t *plan.Target, withContent bool) *berthv1.Target {
	m := &berthv1.Target{
		App: app, Component: node, Cluster: clusterRefToProto(t.Cluster),
		Instances: idsToProto(t.Instances), InstanceCount: count32(t.Instances.Len()), Hash: t.Hash.String(),
	}
	for _, f := range t.Files {
		file := &berthv1.TargetFile{ConfigSet: f.Origin.ConfigSet}
		if f.Instance != plan.NoInstance {
			file.Instance = f.Instance.String()
		}
		if withContent {
			file.File = renderedFilesToProto([]*render.File{f.File})[0]
		} else {
			file.File = &berthv1.RenderedFile{Name: f.Name, Format: string(f.Format), Hash: f.Hash}
		}
		m.Files = append(m.Files, file)
	}
	return m
}

func targetRefToProto(ref app.TargetRef) *berthv1.TargetRef {
	return &berthv1.TargetRef{App: ref.App, Component: ref.Node, Cluster: clusterRefToProto(ref.Cluster)}
}
