package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// plannerService serves berth.v1.Planner.
type plannerService struct {
	berthv1.UnimplementedPlannerServer
	*deps
}

func newPlannerService(d *deps) *plannerService { return &plannerService{deps: d} }
