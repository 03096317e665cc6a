package app

import (
	"fmt"
	"time"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/resource/intent"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/topology"
)

// PlanToStored returns the record of a plan, which holds each distinct file and origin once.
func PlanToStored(p *plan.Plan) *stored.Plan {
	m := &stored.Plan{Placements: map[string]*stored.Placement{}}
	files, origins := map[string]int32{}, map[string]int32{}
	for _, part := range p.Parts {
		to := &stored.PlanPart{Component: &stored.Component{Node: part.Node, Intent: part.Intent, Sharing: string(part.Sharing)}, Count: int64(part.Count)}
		m.Parts = append(m.Parts, to)
		for _, t := range part.Targets {
			target := &stored.Target{Cluster: t.Cluster.String(), Weight: t.Weight, Instances: deployment.IDsToStored(t.Instances)}
			to.Targets = append(to.Targets, target)
			for _, f := range t.Files {
				origin := &stored.Origin{ConfigSet: f.Origin.ConfigSet, References: f.Origin.References}
				for _, i := range f.Origin.Ingredients {
					origin.Ingredients = append(origin.Ingredients, &stored.Ingredient{OverrideSet: i.OverrideSet, Key: i.Key, Digest: i.Digest})
				}
				target.Files = append(target.Files, &stored.TargetFile{
					File:     numberOf(files, &m.Files, fmt.Sprintf("%q%q%q%q%q", f.Name, f.Format, f.Hash, f.Sensitive, f.Tree), config.FileToStored(f.File)),
					Origin:   numberOf(origins, &m.Origins, string(db.Encode(origin)), origin),
					Instance: int64(f.Instance), Values: f.Values,
				})
			}
		}
	}
	for name, placed := range p.Placements {
		m.Placements[name] = intent.PlacementToStored(&intent.CommittedPlacement{Placement: *placed})
	}
	return m
}

func numberOf[T any](numbers map[string]int32, list *[]T, key string, item T) int32 {
	if _, seen := numbers[key]; !seen {
		numbers[key], *list = int32(len(*list)), append(*list, item)
	}
	return numbers[key]
}

func planFromStored(key string, m *stored.Plan) (*plan.Plan, error) {
	var files []*render.File
	for _, f := range m.Files {
		files = append(files, config.FileFromStored(f))
	}
	var origins []*plan.Origin
	for _, o := range m.Origins {
		origin := &plan.Origin{ConfigSet: o.ConfigSet, References: o.References}
		for _, i := range o.Ingredients {
			origin.Ingredients = append(origin.Ingredients, render.Ingredient{OverrideSet: i.OverrideSet, Key: i.Key, Digest: i.Digest})
		}
		origins = append(origins, origin)
	}
	var parts []*plan.Part
	for _, from := range m.Parts {
		part := &plan.Part{Node: from.Component.Node, Intent: from.Component.Intent, Sharing: plan.Sharing(from.Component.Sharing), Count: int(from.Count)}
		for _, t := range from.Targets {
			var its []plan.File
			for _, f := range t.Files {
				its = append(its, plan.File{File: files[f.File], Origin: origins[f.Origin], Instance: topology.ID(f.Instance), Values: f.Values})
			}
			part.Targets = append(part.Targets, plan.NewTarget(cluster.IDOf(t.Cluster), t.Weight, deployment.IDsFromStored(t.Instances), its))
		}
		parts = append(parts, part)
	}
	placements := map[string]*placement.Placement{}
	for name, from := range m.Placements {
		placed, err := intent.PlacementFromStored(name, from)
		if err != nil {
			return nil, err
		}
		placements[name] = &placed.Placement
	}
	return plan.NewPlan(db.SplitKey(key)[0], parts, placements), nil
}

func historyToStored(h *planHistory) *stored.PlanHistory {
	m := &stored.PlanHistory{Written: int64(h.Written)}
	for _, c := range h.Commits {
		m.Commits = append(m.Commits, &stored.PlanCommit{Id: c.ID, Revision: int64(c.Revision), UnixNanos: c.Time.UnixNano(), Targets: int32(c.Targets)})
	}
	return m
}

func historyFromStored(_ string, m *stored.PlanHistory) (*planHistory, error) {
	h := &planHistory{Written: db.Revision(m.Written)}
	for _, c := range m.Commits {
		h.Commits = append(h.Commits, PlanCommit{ID: c.Id, Revision: db.Revision(c.Revision), Time: time.Unix(0, c.UnixNanos), Targets: int(c.Targets)})
	}
	return h, nil
}
