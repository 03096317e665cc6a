package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// intentService serves berth.v1.IntentResolver.
type intentService struct {
	berthv1.UnimplementedIntentResolverServer
	*deps
}

func newIntentService(d *deps) *intentService { return &intentService{deps: d} }
