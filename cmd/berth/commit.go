package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func (c *cli) newCommitCommand() *cobra.Command {
	return newGroup("commit", "Save an intent's placement or an app's plan",
		c.newCommitIntentCommand(), c.newCommitAppCommand())
}

func (c *cli) newRollbackCommand() *cobra.Command {
	return newGroup("rollback", "Go back to an app's earlier plan or a config set's earlier files",
		c.newRollbackAppCommand(), c.newRollbackConfigSetCommand())
}

func (c *cli) newCommitIntentCommand() *cobra.Command {
	request := &berthv1.CommitIntentRequest{}
	var maxRemoved int32
	cmd := &cobra.Command{
		Use:     "intent NAME",
		Aliases: []string{"Intent"},
		Short:   "Resolve a stored intent and save its placement",
		Args:    takes(1, 1),
		RunE: c.connected(func(ctx context.Context, api *client.Client, args []string) error {
			request.Name = args[0]
			response, err := api.CommitIntent(ctx, request)
			if err != nil {
				return err
			}
			return c.show(response, func(p *printer) {
				p.clusterChanges(green, "+", response.GetAdded(), response.GetAddedCount())
				p.clusterChanges(red, "-", response.GetRemoved(), response.GetRemovedCount())
				p.linef("Committed %s on %s: %d added, %d removed.",
					args[0], counted(response.GetSelectedCount(), "cluster"), response.GetAddedCount(), response.GetRemovedCount())
			})
		}),
	}
	cmd.Flags().BoolVar(&request.Rebalance, "rebalance", false, "pick afresh, with no preference for the saved placement")
	cmd.Flags().Int32Var(&maxRemoved, "max-removed", 0, "refuse to remove more than `N` clusters (default no limit)")
	cmd.PreRun = func(*cobra.Command, []string) {
		if cmd.Flags().Changed("max-removed") {
			request.MaxRemoved = &maxRemoved
		}
	}
	return cmd
}

func (p *printer) clusterChanges(style color, sign string, clusters []*berthv1.ClusterRef, total int32) {
	for _, cluster := range clusters {
		p.linef("%s", p.paint(style, sign+" "+clusterName(cluster)))
	}
	p.andMore(int(total) - len(clusters))
}

// planFlags choose a plan to commit, and bound what it may remove.
type planFlags struct {
	cmd        *cobra.Command
	id         string
	maxRemoved int32
}

func (f *planFlags) register(cmd *cobra.Command, usage string) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.id, "plan", "", usage)
	cmd.Flags().Int32Var(&f.maxRemoved, "max-removed", 0, "refuse to remove more than `N` targets (default no limit)")
}

func (f *planFlags) limit() *int32 {
	if f.cmd.Flags().Changed("max-removed") {
		return &f.maxRemoved
	}
	return nil
}

func (c *cli) newCommitAppCommand() *cobra.Command {
	var plan planFlags
	cmd := &cobra.Command{
		Use:     "app NAME",
		Aliases: []string{"App"},
		Short:   "Commit an app's plan",
		Args:    takes(1, 1),
		RunE: c.connected(func(ctx context.Context, api *client.Client, args []string) error {
			if plan.id == "" {
				current, err := api.PlanApp(ctx, &berthv1.PlanAppRequest{Name: args[0]})
				if err != nil {
					return err
				}
				c.warn(current.GetWarnings())
				plan.id = current.GetPlanId()
			}
			response, err := api.CommitApp(ctx, &berthv1.CommitAppRequest{Name: args[0], PlanId: plan.id, MaxRemoved: plan.limit()})
			if err != nil {
				return err
			}
			return c.show(response, func(p *printer) { p.committedPlan(args[0], response.GetPlanId(), response.GetSummary()) })
		}),
	}
	plan.register(cmd, "the `ID` of the plan that was reviewed, which must still be current (default whichever is current)")
	return cmd
}

func (c *cli) newRollbackAppCommand() *cobra.Command {
	var plan planFlags
	cmd := &cobra.Command{
		Use:     "app NAME",
		Aliases: []string{"App"},
		Short:   "Commit an earlier plan again, with its files as they were",
		Args:    takes(1, 1),
		RunE: c.connected(func(ctx context.Context, api *client.Client, args []string) error {
			response, err := api.RollbackApp(ctx, &berthv1.RollbackAppRequest{Name: args[0], PlanId: plan.id, MaxRemoved: plan.limit()})
			if err != nil {
				return err
			}
			return c.show(response, func(p *printer) { p.committedPlan(args[0], response.GetPlanId(), response.GetSummary()) })
		}),
	}
	plan.register(cmd, "the `ID` of a plan that \"berth get plans\" lists (default the one before the current one)")
	return cmd
}

func (p *printer) committedPlan(app, id string, s *berthv1.PlanSummary) {
	p.linef("Committed plan %s of %s: %d created, %d scaled, %d reloaded, %d removed, %d unchanged.",
		id, app, s.GetCreate(), s.GetScale(), s.GetReload(), s.GetRemove(), s.GetUnchanged())
}

func (c *cli) newRollbackConfigSetCommand() *cobra.Command {
	request := &berthv1.RollbackConfigSetRequest{}
	cmd := &cobra.Command{
		Use:     "configset NAME",
		Aliases: []string{"ConfigSet"},
		Short:   "Publish an earlier version again, with its files as they were",
		Args:    takes(1, 1),
		RunE: c.connected(func(ctx context.Context, api *client.Client, args []string) error {
			request.Name = args[0]
			response, err := api.RollbackConfigSet(ctx, request)
			if err != nil {
				return err
			}
			return c.show(response, func(p *printer) {
				p.linef("Published version %d of %s.", response.GetVersion(), args[0])
				p.configChanges(response)
			})
		}),
	}
	cmd.Flags().Int32Var(&request.Version, "to", 0, "a `VERSION` that \"berth config versions\" lists (default the one before the current one)")
	return cmd
}
