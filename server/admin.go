package server

import berthv1 "github.com/berth-io/berth/gen/go/berth/v1"

// adminService serves berth.v1.Admin.
type adminService struct {
	berthv1.UnimplementedAdminServer
	*deps
}

func newAdminService(d *deps) *adminService { return &adminService{deps: d} }
