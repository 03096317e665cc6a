package server_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

// meteredStore counts what is committed.
type meteredStore struct {
	storage.Store
	commits, bytes atomic.Int64
}

func (s *meteredStore) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	revision, err := s.Store.Commit(ctx, txn)
	if err == nil {
		s.commits.Add(1)
		for _, put := range txn.Puts {
			s.bytes.Add(int64(len(put.Value)))
		}
	}
	return revision, err
}

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIdleAgents has 10,000 agents send heartbeats to two replicas. One operation is one
// minute of that, in real time, and its CPU includes the agents' side of the calls.
func BenchmarkIdleAgents(b *testing.B) {
	const agents, callers = 10_000, 32
	store := &meteredStore{Store: memory.New()}
	replicas := []*berthtest.Server{berthtest.Start(b, server.Config{Store: store}), berthtest.Start(b, server.Config{Store: store})}
	fleet := &berthv1.ApplyRequest{}
	for i := range agents {
		cluster := &berthv1.Cluster{Provider: "aws", Name: "cluster-" + strconv.Itoa(i)}
		fleet.Resources = append(fleet.Resources, &berthv1.Resource{Kind: &berthv1.Resource_Cluster{Cluster: cluster}})
	}
	_, err := replicas[0].Admin.Apply(b.Context(), fleet)
	require.NoError(b, err)
	report := func(i int) (*berthv1.ReportTargetsResponse, error) {
		return replicas[i%len(replicas)].Rollouts.ReportTargets(b.Context(), &berthv1.ReportTargetsRequest{
			Cluster: "aws/cluster-" + strconv.Itoa(i), KubeVersion: "v1.34.2", Allocatable: map[string]string{"cpu": "64", "memory": "256Gi"},
		})
	}
	reportAll := func() (revision int64) {
		var calls errgroup.Group
		calls.SetLimit(callers)
		for i := range agents {
			calls.Go(func() error {
				_, err := report(i)
				return err
			})
		}
		require.NoError(b, calls.Wait())
		last, err := report(0)
		require.NoError(b, err)
		return last.GetRevision()
	}
	revision := reportAll()

	beat := time.NewTicker(heartbeatEvery)
	defer beat.Stop()
	commits, bytes, cpu := store.commits.Load(), store.bytes.Load(), processCPU(b)
	for b.Loop() {
		for range time.Minute / heartbeatEvery {
			require.Equal(b, revision, reportAll(), "heartbeats took a revision")
			<-beat.C
		}
	}
	minutes := float64(b.N)
	b.ReportMetric(float64(store.commits.Load()-commits)/minutes, "commits/min")
	b.ReportMetric(float64(store.bytes.Load()-bytes)/1024/minutes, "KiB/min")
	b.ReportMetric((processCPU(b)-cpu).Seconds()/minutes, "cpu-s/min")
}
