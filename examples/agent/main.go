// Command agent keeps a folder of files in step with one cluster's committed targets:
//
//	go run ./examples/agent -cluster aws/dublin -dir /tmp/dublin
//
// Each target is DIR/APP/COMPONENT, with its ids in the file "instances", its files
// under config/SET/, and those of one instance under instance-ID/SET/.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

func main() {
	config := client.Config{Token: os.Getenv("BERTH_TOKEN"), Logger: slog.Default()}
	flag.StringVar(&config.Address, "server", client.DefaultAddress, "Berth's gRPC address")
	cluster := flag.String("cluster", "", "this agent's cluster, as PROVIDER/NAME")
	dir := flag.String("dir", "", "the folder to keep: a new or empty one, or one that the agent kept before")
	flag.Parse()
	if *cluster == "" || *dir == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, config, *cluster, *dir)
	failed := ctx.Err() == nil
	stop()
	if failed {
		slog.Error("the agent stopped", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, config client.Config, cluster, dir string) error {
	folder, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.root.Close() }()
	berth, err := client.New(config)
	if err != nil {
		return err
	}
	defer func() { _ = berth.Close() }()

	// FollowTargets lists, then watches, and resumes or lists again whenever it must.
	targets := map[targetID]*berthv1.Target{}
	for update, err := range berth.FollowTargets(ctx, &berthv1.WatchTargetsRequest{Cluster: cluster}) {
		if err != nil {
			return err
		}
		if update.Complete {
			clear(targets)
		}
		for _, gone := range update.Removed {
			delete(targets, targetID{gone.GetApp(), gone.GetComponent()})
		}
		for _, target := range update.Targets {
			targets[targetID{target.GetApp(), target.GetComponent()}] = target
		}
		if err := folder.match(filesOf(targets)); err != nil {
			return err
		}
		slog.Info("in step", "revision", update.Revision, "targets", len(targets))
	}
	return errors.New("the watch ended")
}
