package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// topologyService serves berth.v1.TopologyQuery.
type topologyService struct {
	berthv1.UnimplementedTopologyQueryServer
	*deps
}

func newTopologyService(d *deps) *topologyService { return &topologyService{deps: d} }
