//go:build unix

package e2e_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/test/internal/berthproc"
)

// writers apply pairs of resources, and remember what was acknowledged. Write n of a writer
// creates a cluster of its own, and replaces that writer's one override set.
type writers struct {
	t         *testing.T
	revisions [4][]int64 // by writer and write
	count     atomic.Int64
}

func writerName(writer int) string { return fmt.Sprint("writer", writer) }

// payload is now and then too large for a log entry, and so is stored in chunks.
func payload(writer, n int) string {
	random := rand.New(rand.NewPCG(uint64(writer), uint64(n)))
	var text strings.Builder
	for n%4 == 3 && text.Len() < 80<<10 {
		fmt.Fprintf(&text, "%x", random.Uint64())
	}
	return fmt.Sprintf(`{"n":%d,"ballast":%q}`, n, text.String())
}

// write makes the writer's next write, which is a retry if the last one had no answer.
func (w *writers) write(ctx context.Context, api *client.Client, writer int) error {
	n := len(w.revisions[writer])
	name := writerName(writer)
	applied, err := api.Apply(ctx, &berthv1.ApplyRequest{RequestId: fmt.Sprint(name, "-", n), Resources: []*berthv1.Resource{
		{Kind: &berthv1.Resource_Cluster{Cluster: &berthv1.Cluster{Provider: name, Name: fmt.Sprint("write", n)}}},
		{Kind: &berthv1.Resource_Overrides{Overrides: &berthv1.Overrides{
			Name: name, Documents: map[string]*berthv1.File{"a.json": textFile("", payload(writer, n))},
		}}},
	}})
	if err == nil {
		w.revisions[writer] = append(w.revisions[writer], applied.GetRevision())
		w.count.Add(1)
	}
	return err
}

// start returns once a write has been acknowledged. Each writer goes on until it is
// stopped, or finds the server gone.
func (w *writers) start(server *berthproc.Server) (stop func()) {
	api, err := client.New(client.Config{Address: server.GRPC, RetryFor: -1})
	require.NoError(w.t, err)
	var running sync.WaitGroup
	var stopping atomic.Bool
	before := w.count.Load()
	for writer := range w.revisions {
		running.Go(func() {
			for ; !stopping.Load(); time.Sleep(rand.N(10 * time.Millisecond)) {
				if err := w.write(context.Background(), api, writer); err != nil {
					assert.Equal(w.t, codes.Unavailable, status.Code(err), "got %v", err)
					assert.Empty(w.t, client.Reason(err), "got %v", err)
					return
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		stopping.Store(true)
		running.Wait()
		_ = api.Close()
	})
	w.t.Cleanup(stop)
	w.awaitCount(before + 1)
	return stop
}

func (w *writers) awaitCount(n int64) {
	berthproc.Await(w.t, "writes are acknowledged", func() bool { return w.count.Load() >= n || w.t.Failed() })
}

const latest = math.MaxInt64

// check holds the server to the writes up to a revision: all of each, and nothing else.
func (w *writers) check(api *client.Client, upTo int64) {
	t := w.t
	t.Helper()
	for writer, revisions := range w.revisions {
		var want []int64
		for _, revision := range revisions {
			if revision <= upTo {
				want = append(want, revision)
			}
		}
		clusters, err := client.AllPages(t.Context(), api.ListClusters, &berthv1.ListClustersRequest{Provider: writerName(writer)})
		require.NoError(t, err)
		assert.Equal(t, want, each(clusters.GetClusters(), (*berthv1.Cluster).GetRevision), "the revisions of the clusters of "+writerName(writer))
		stored, err := api.GetOverrides(t.Context(), &berthv1.GetOverridesRequest{Name: writerName(writer)})
		require.NoError(t, err)
		got := stored.GetOverrides().GetDocuments()["a.json"].GetText()
		assert.Equal(t, payload(writer, len(want)-1), got, "the overrides of %s", writerName(writer))
	}
}

// writeOnce has each writer make one write, which settles any that had no answer.
func (w *writers) writeOnce(api *client.Client) {
	for writer := range w.revisions {
		require.NoError(w.t, w.write(w.t.Context(), api, writer))
	}
}
