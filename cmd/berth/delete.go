package main

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func (c *cli) newDeleteCommand() *cobra.Command {
	group := newGroup("delete", "Delete a stored resource")
	for _, k := range kinds() {
		cmd := c.newDeleteKindCommand(k, "Delete the "+k.name+" of this name", "Deleted "+k.name)
		cmd.Aliases = k.aliases()
		group.AddCommand(cmd)
	}
	published := kind{
		name: "published",
		remove: func(ctx context.Context, api *client.Client, name string, ifRevision *int64) (proto.Message, error) {
			return api.DeletePublished(ctx, &berthv1.DeletePublishedRequest{Name: name, IfRevision: ifRevision})
		},
	}
	group.AddCommand(c.newDeleteKindCommand(published, "Withdraw a config set's published files", "Withdrew the published files of"))
	return group
}

func (c *cli) newDeleteKindCommand(k kind, short, done string) *cobra.Command {
	var revision int64
	cmd := &cobra.Command{Use: k.name + " NAME", Short: short, Args: takes(1, 1)}
	cmd.RunE = c.connected(func(ctx context.Context, api *client.Client, args []string) error {
		var ifRevision *int64
		if cmd.Flags().Changed("if-revision") {
			ifRevision = &revision
		}
		response, err := k.remove(ctx, api, args[0], ifRevision)
		if err != nil {
			return err
		}
		return c.show(response, func(p *printer) { p.linef("%s %s.", done, args[0]) })
	})
	cmd.Flags().Int64Var(&revision, "if-revision", 0, "refuse unless the resource is at this `REVISION`")
	return cmd
}
