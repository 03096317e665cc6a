// Command orchestrator deploys a TOSCA template with no parser of its own: Berth tells it the
// order, the scripts and their inputs, and it tells Berth what happened. The scripts run on this
// machine, in the working directory.
//
//	orchestrator [-server HOST:PORT] [-force] deploy ID FOLDER [INPUT=VALUE...]
//	orchestrator [-server HOST:PORT] scale ID NODE COUNT
//
// deploy also upgrades, and carries on after a failure. FOLDER holds service.yaml and its scripts.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "orchestrator:", err)
		os.Exit(1)
	}
}

var errUsage = errors.New("want deploy ID FOLDER [INPUT=VALUE...], or scale ID NODE COUNT")

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("orchestrator", flag.ExitOnError)
	server := flags.String("server", client.DefaultAddress, "Berth's gRPC address")
	force := flags.Bool("force", false, "upgrade even if instances are lost or moved")
	if err := flags.Parse(args); err != nil || flags.NArg() < 3 {
		return errUsage
	}
	api, err := client.New(client.Config{Address: *server, Token: os.Getenv("BERTH_TOKEN")})
	if err != nil {
		return err
	}
	defer func() { _ = api.Close() }()
	o := &orchestrator{api: api, id: flags.Arg(1), out: out}
	switch count, err := strconv.ParseInt(flags.Arg(3), 10, 32); {
	case flags.Arg(0) == "deploy":
		return o.deploy(ctx, flags.Arg(2), flags.Args()[3:], *force)
	case flags.Arg(0) == "scale" && err == nil:
		return o.scale(ctx, flags.Arg(2), int32(count))
	default:
		return errUsage
	}
}

type orchestrator struct {
	api *client.Client
	id  string // of the deployment
	out io.Writer
}

func (o *orchestrator) say(format string, args ...any) {
	_, _ = fmt.Fprintf(o.out, format+"\n", args...)
}

// deploy previews the template, stops what it changes while the old scripts are still stored,
// stores it, and starts whatever is not running.
func (o *orchestrator) deploy(ctx context.Context, folder string, inputs []string, force bool) error {
	request := &berthv1.PutDeploymentRequest{Id: o.id, Entry: "service.yaml", InputTexts: map[string]string{}, DryRun: true}
	for _, input := range inputs {
		name, text, _ := strings.Cut(input, "=")
		request.InputTexts[name] = text
	}
	files := os.DirFS(folder)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		request.Files = append(request.Files, &berthv1.File{Name: name, Content: &berthv1.File_Data{Data: data}})
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	preview, err := o.api.PutDeployment(ctx, request)
	if err != nil {
		return err
	}
	// The revision makes sure that what is stored is what was previewed.
	request.DryRun, request.IfRevision = false, &preview.GetDeployment().Revision
	if err := o.prepare(ctx, preview, force); err != nil {
		return err
	}
	if _, err := o.api.PutDeployment(ctx, request); err != nil {
		return err
	}
	return o.bringUp(ctx)
}

func (o *orchestrator) prepare(ctx context.Context, preview *berthv1.PutDeploymentResponse, force bool) error {
	for _, warning := range preview.GetWarnings() {
		o.say("warning: %s", warning.GetMessage())
	}
	changes, destroys := map[string]*berthv1.NodeChange{}, preview.GetMoreChanges() > 0
	for _, change := range preview.GetChanges() {
		o.say("preview: %s %s", change.GetAction(), change.GetNode())
		changes[change.GetNode()] = change
		destroys = destroys || change.GetAction() == "moved" || len(change.GetLostInstances()) > 0
	}
	switch {
	case destroys && !force:
		return errors.New("the upgrade would delete running instances; give -force to go on")
	case preview.GetDeployment().GetRevision() == 0: // it is new
		return nil
	}
	return o.bringDown(ctx, func(node, id string) string {
		switch change := changes[node]; {
		case change.GetAction() == "moved" || contains(change.GetLostInstances(), id):
			return "initial"
		case len(change.GetValues()) > 0:
			return "created"
		default:
			return "started"
		}
	})
}

func (o *orchestrator) scale(ctx context.Context, node string, count int32) error {
	request := &berthv1.ScaleNodeRequest{Deployment: o.id, Node: node, Count: &count, DryRun: true}
	preview, err := o.api.ScaleNode(ctx, request)
	if err != nil {
		return err
	}
	err = o.bringDown(ctx, func(node, id string) string {
		if slices.Contains(preview.GetNodes(), node) && contains(preview.GetRemoved(), id) {
			return "initial"
		}
		return "started"
	})
	if err != nil {
		return err
	}
	request.DryRun = false
	if _, err := o.api.ScaleNode(ctx, request); err != nil {
		return err
	}
	return o.bringUp(ctx)
}

func contains(ranges []*berthv1.IdRange, id string) bool { return slices.Contains(expand(ranges), id) }

func expand(ranges []*berthv1.IdRange) (ids []string) {
	for _, r := range ranges {
		first, _ := strconv.Atoi(r.GetFirst())
		last, _ := strconv.Atoi(r.GetLast())
		for id := first; id <= last; id++ {
			ids = append(ids, strconv.Itoa(id))
		}
	}
	return ids
}
