package main

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func (c *cli) newClusterCapacityCommand() *cobra.Command {
	request := &berthv1.ListClustersRequest{IncludeUsage: true}
	cmd := &cobra.Command{
		Use:     "capacity",
		Short:   "Show what clusters can hold, and how much of it apps have taken",
		Example: "  berth cluster capacity -l region=eu",
		Args:    takes(0, 0),
		RunE: c.connected(func(ctx context.Context, api *client.Client, _ []string) error {
			response, err := client.AllPages(ctx, api.ListClusters, request)
			if err != nil {
				return err
			}
			return c.show(response, func(p *printer) { p.clusterUsage(response.GetUsage()) })
		}),
	}
	cmd.Flags().StringVarP(&request.Selector, "selector", "l", "", "show only the clusters that this label `SELECTOR` matches")
	return cmd
}

func (p *printer) clusterUsage(clusters []*berthv1.ClusterUsage) {
	const unbounded = "unbounded"
	rows := newTable("CLUSTER", "RESOURCE", "CAPACITY", "USED", "FREE", "APPS")
	for _, u := range clusters {
		names := slices.AppendSeq(slices.Collect(maps.Keys(u.GetCapacity())), maps.Keys(u.GetUsed()))
		if slices.Sort(names); len(names) == 0 {
			rows.add(clusterName(u.GetCluster()), "", unbounded, "", "", "")
		}
		apps := commaList(u.GetApps())
		for _, name := range slices.Compact(names) {
			capacity := cmp.Or(u.GetCapacity()[name], u.GetFree()[name], unbounded)
			if u.GetReported() && capacity != unbounded {
				capacity += " (reported)"
			}
			rows.add(clusterName(u.GetCluster()), name, capacity, cmp.Or(u.GetUsed()[name], "0"), u.GetFree()[name], apps)
			apps = ""
		}
	}
	p.table(rows)
}
