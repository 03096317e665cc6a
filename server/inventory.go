package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// inventoryService serves berth.v1.Inventory.
type inventoryService struct {
	berthv1.UnimplementedInventoryServer
	*deps
}

func newInventoryService(d *deps) *inventoryService { return &inventoryService{deps: d} }
