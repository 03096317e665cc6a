package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// configService serves berth.v1.ConfigRender.
type configService struct {
	berthv1.UnimplementedConfigRenderServer
	*deps
}

func newConfigService(d *deps) *configService { return &configService{deps: d} }
