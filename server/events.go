package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// eventsService serves berth.v1.Events.
type eventsService struct {
	berthv1.UnimplementedEventsServer
	*deps
}

func newEventsService(d *deps) *eventsService { return &eventsService{deps: d} }
