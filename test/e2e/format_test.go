//go:build unix

package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/test/internal/berthproc"
)

var writeData = flag.String("write-data", "", "write this version's data set to this new folder of testdata, such as format2")

// The data sets hold a request id, which must not expire however old they are.
var keepRequestIDs = []string{"--request-id-retention", "1000000h"}

// If this fails, users' data would fail too: mend the code, and leave the data sets alone.
func TestStoredDataStillOpens(t *testing.T) {
	t.Parallel()
	if *writeData != "" {
		writeDataSet(t, filepath.Join("testdata", *writeData))
	}
	folders, err := filepath.Glob("testdata/format*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("there is no data set (%v)", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder)+"/bolt", func(t *testing.T) {
			packed, err := os.ReadFile(filepath.Join(folder, "berth.db.zst"))
			must(t, err)
			file, err := zstd.DecodeTo(nil, packed)
			must(t, err)
			server := berthproc.New(t, keepRequestIDs...)
			must(t, os.WriteFile(filepath.Join(server.Dir, "berth.db"), file, 0o600))
			server.Start()
			checkDataSet(t, server)
		})
		t.Run(filepath.Base(folder)+"/backup", func(t *testing.T) {
			server := berthproc.Start(t, keepRequestIDs...)
			berthproc.Run(t, folder, "restore", "berth.bak", "--server", server.GRPC)
			checkDataSet(t, server)
		})
	}
}

const fillerCount = 3000

// fillers are clusters that no intent selects. Importing them takes a chunk.
func fillers(round int) string {
	var table strings.Builder
	table.WriteString("provider,name,round\n")
	for i := range fillerCount {
		fmt.Fprintf(&table, "filler,cluster%d,%d\n", i, round)
	}
	return table.String()
}

// writeDataSet stores every kind of record, in a checkpoint with chunks and in the log after it.
func writeDataSet(t *testing.T, folder string) {
	must(t, os.Mkdir(folder, 0o755))
	server := berthproc.Start(t, keepRequestIDs...)
	overGRPC(t, server).setUpShop()
	api, round := server.Client(-1), 0
	berthproc.Await(t, "a checkpoint is written", func() bool {
		round++
		_, err := api.ImportClusters(t.Context(), &berthv1.ImportClustersRequest{Document: fillers(round), Format: "csv"})
		must(t, err)
		return server.Metrics()["berth_checkpoints_total"] > 0
	})
	app := &berthv1.App{Name: "shop", Deployment: "shop", Components: []*berthv1.Component{{Node: "vm", Intent: "own", ConfigSets: []string{"web"}}}}
	_, err := api.Apply(t.Context(), &berthv1.ApplyRequest{Set: "apps", Resources: []*berthv1.Resource{
		{Kind: &berthv1.Resource_App{App: app}},
		// Committing an app saves its intents' placements, and checkShop expects an older one.
		{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{Name: "own", File: textFile("own.yaml", shopIntent)}}},
	}})
	must(t, err)
	plan, err := api.PlanApp(t.Context(), &berthv1.PlanAppRequest{Name: "shop"})
	must(t, err)
	_, err = api.CommitApp(t.Context(), &berthv1.CommitAppRequest{Name: "shop", PlanId: plan.GetPlanId()})
	must(t, err)

	berthproc.Run(t, folder, "backup", "berth.bak", "--server", server.GRPC)
	server.Stop()
	file, err := os.ReadFile(filepath.Join(server.Dir, "berth.db"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "berth.db.zst"), zstd.EncodeTo(nil, file), 0o644))
}

func checkDataSet(t *testing.T, server *berthproc.Server) {
	overGRPC(t, server).checkShop()
	api := server.Client(-1)
	clusters, err := api.ListClusters(t.Context(), &berthv1.ListClustersRequest{Provider: "filler", PageSize: 1})
	must(t, err)
	equal(t, "fillers", clusters.GetTotal(), fillerCount)

	targets, err := api.ListTargets(t.Context(), &berthv1.ListTargetsRequest{App: "shop"})
	must(t, err)
	const files = `[{"cache":{"size":3,"ttl":60},"port":80}]`
	text := func(f *berthv1.TargetFile) string { return f.GetFile().GetText() }
	equal(t, "targets", each(targets.GetTargets(), func(target *berthv1.Target) string {
		return fmt.Sprint(target.GetCluster().GetName(), " ", target.GetInstanceCount(), " ", each(target.GetFiles(), text))
	}), []string{"core 3 " + files, "paris 3 " + files})

	pruned, err := api.Apply(t.Context(), &berthv1.ApplyRequest{Set: "apps", Prune: true, Resources: shopResources()[:1]})
	must(t, err)
	equal(t, "a write on top", each(pruned.GetResults(), (*berthv1.AppliedResource).GetAction), []string{"unchanged", "deleted", "deleted"})
}
