package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// planOptions are the flags of berth plan.
type planOptions struct {
	app                       string
	drains, scales, with      []string
	againstStored, files, all bool
	exitCode                  exitCodeFlag
}

func (c *cli) newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan DIR|APP",
		Short: "Show which clusters gain or lose instances, and which files change",
		Long: `Show which clusters gain or lose instances, which files change, and why. Nothing is stored.

  DIR with no server   what DIR would create; with what-if flags, what they would change in it
  DIR with --server    what applying DIR would change in the committed plan
  APP                  how the stored app differs from its committed plan`,
		Example: `  berth plan examples/shop
  berth plan examples/shop --drain aws/dublin --scale web_host=8
  berth plan shop --server 127.0.0.1:7470 --with new-overrides.yaml --exit-code`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && o.app == "" {
				return usageError(cmd, "an argument is missing")
			}
			return c.plan(cmd.Context(), args, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.app, "app", "", "plan only the app of this `NAME` in DIR (default each of them); with no DIR, the stored app")
	flags.StringArrayVar(&o.drains, "drain", nil, "what if the cluster `PROVIDER/NAME` were drained; may be repeated")
	flags.StringArrayVar(&o.scales, "scale", nil, "what if a node were scaled, as `NODE=COUNT`; may be repeated")
	flags.StringArrayVar(&o.with, "with", nil, "what if the resources in `FILE` were applied; may be repeated")
	flags.BoolVar(&o.againstStored, "against-stored", false, "compare with the plan of what is stored, not with the committed plan")
	flags.BoolVar(&o.files, "include-files", false, "with -o json, include the files' content, sensitive values too")
	flags.BoolVar(&o.all, "all", false, "list every group, cluster and changed value, however many")
	o.exitCode.register(cmd)
	return cmd
}

func (c *cli) plan(ctx context.Context, args []string, o planOptions) error {
	request, err := c.whatIf(o)
	if err != nil {
		return err
	}
	request.AllowStale = c.connection.allowStale
	api, apps, err := c.planSubject(ctx, args, o.app, request)
	if err != nil {
		return err
	}
	changes := false
	for i, app := range apps {
		request.Name = app
		response, err := api.PlanApp(ctx, request)
		if err != nil {
			return err
		}
		changes = changes || len(response.GetGroups()) > 0
		err = c.show(response, func(p *printer) {
			if i > 0 {
				p.blank()
			}
			newPlanPrinter(p, response, o.all).print()
		})
		if err != nil {
			return err
		}
	}
	return o.exitCode.result(changes)
}

func (c *cli) whatIf(o planOptions) (*berthv1.PlanAppRequest, error) {
	request := &berthv1.PlanAppRequest{Drains: o.drains, AgainstStored: o.againstStored, IncludeFiles: o.files}
	for _, scale := range o.scales {
		at := strings.LastIndexByte(scale, '=')
		count, err := strconv.ParseUint(scale[at+1:], 10, 31)
		if at < 1 || err != nil {
			return nil, fmt.Errorf("--scale %q is not NODE=COUNT, such as web_host=4", scale)
		}
		request.Scales = append(request.Scales, &berthv1.NodeScale{Node: scale[:at], Count: int32(count)})
	}
	if len(o.with) == 0 {
		return request, nil
	}
	var err error
	request.Resources, err = c.readResources(o.with...)
	return request, err
}

// planSubject returns the server to ask and the apps to ask about. It adds a folder's
// resources to request or, with no server, applies them to one of its own.
func (c *cli) planSubject(ctx context.Context, args []string, only string, request *berthv1.PlanAppRequest) (*client.Client, []string, error) {
	subject := only
	if len(args) > 0 {
		subject = args[0]
	}
	if len(args) == 0 || !isPlanPath(subject) {
		api, err := c.connect()
		return api, []string{subject}, err
	}
	folder, err := c.readResources(subject)
	if err != nil {
		return nil, nil, err
	}
	both := overlaid(folder, request.GetResources())
	var apps []string
	for _, r := range both {
		if r.GetApp() != nil {
			apps = append(apps, r.GetApp().GetName())
		}
	}
	switch {
	case only != "":
		apps = []string{only}
	case len(apps) == 0:
		return nil, nil, fmt.Errorf("%s has no resource of kind App; to plan a stored app with it, name that with --app", subject)
	}
	if c.hasServer() {
		request.Resources = both
		api, err := c.connect()
		return api, apps, err
	}
	api, err := c.startServer(ctx)
	if err != nil {
		return nil, nil, err
	}
	request.AgainstStored = len(request.GetResources())+len(request.GetDrains())+len(request.GetScales()) > 0
	if !request.GetAgainstStored() {
		request.Resources = folder
		return api, apps, nil
	}
	_, err = api.Apply(ctx, &berthv1.ApplyRequest{Resources: folder})
	return api, apps, err
}

// isPlanPath tells DIR from APP. What is spelt like a path is one even if it is missing.
func isPlanPath(subject string) bool {
	_, err := os.Stat(subject)
	return !errors.Is(err, fs.ErrNotExist) || subject == "-" || strings.ContainsRune(subject, filepath.Separator) ||
		slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(subject))
}

// overlaid returns the resources of base that top does not replace, and those of top.
func overlaid(base, top []*berthv1.Resource) []*berthv1.Resource {
	identity := func(r *berthv1.Resource) [7]string {
		provider := ""
		if r.GetCluster() != nil {
			provider = cmp.Or(r.GetCluster().GetProvider(), "default")
		}
		return [...]string{
			provider, r.GetCluster().GetName(), r.GetIntent().GetName(), r.GetDeployment().GetId(),
			r.GetConfigSet().GetName(), r.GetOverrides().GetName(), r.GetApp().GetName(),
		}
	}
	replaced := map[[7]string]bool{}
	for _, r := range top {
		replaced[identity(r)] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(r *berthv1.Resource) bool { return replaced[identity(r)] }), top...)
}
