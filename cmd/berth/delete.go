package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-io/berth/client"
)

func (c *cli) newDeleteCommand() *cobra.Command {
	group := newGroup("delete", "Delete a stored resource")
	for _, k := range kinds() {
		group.AddCommand(c.newDeleteKindCommand(k))
	}
	return group
}

func (c *cli) newDeleteKindCommand(k kind) *cobra.Command {
	var revision int64
	cmd := &cobra.Command{Use: k.name + " NAME", Aliases: k.aliases(), Short: "Delete the " + k.name + " of this name", Args: takes(1, 1)}
	cmd.RunE = c.connected(func(ctx context.Context, api *client.Client, args []string) error {
		var ifRevision *int64
		if cmd.Flags().Changed("if-revision") {
			ifRevision = &revision
		}
		response, err := k.remove(ctx, api, args[0], ifRevision)
		if err != nil {
			return err
		}
		return c.show(response, func(p *printer) { p.linef("Deleted %s %s.", k.name, args[0]) })
	})
	cmd.Flags().Int64Var(&revision, "if-revision", 0, "refuse unless the resource is at this `REVISION`")
	return cmd
}
