package server_test

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// BenchmarkTopology runs calls over gRPC beside the ones they are to be compared with.
func BenchmarkTopology(b *testing.B) {
	const stacks = 20_000
	s := berthtest.Start(b, server.Config{})
	topologyPut(b, s, "100000", topologyStacks(stacks))
	topologyPut(b, s, "1000", topologyStacks(200))
	ctx, health := b.Context(), grpc_health_v1.NewHealthClient(s.Conn)
	plugins, batch := make([]string, stacks), &berthv1.QueryRequest{Deployment: "100000"}
	for k := range plugins {
		plugins[k] = fmt.Sprint("plugin_", k*7919%stacks)
	}
	for _, node := range plugins[:1000] {
		zone := &berthv1.Question_Property{Property: &berthv1.PropertyQuestion{Name: "zone"}}
		batch.Questions = append(batch.Questions, &berthv1.Question{Node: node, About: zone})
	}
	var calls atomic.Int64
	lookUp := func() error {
		_, err := s.Topology.GetProperty(ctx, &berthv1.GetPropertyRequest{Deployment: "100000", Node: plugins[calls.Add(1)%stacks], Name: "zone"})
		return err
	}
	run := func(name string, callers int, call func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(1, callers/runtime.GOMAXPROCS(0)))
			loop := func(next func() bool) {
				for next() {
					if err := call(); err != nil {
						b.Error(err)
					}
				}
			}
			if callers > 1 {
				b.RunParallel(func(pb *testing.PB) { loop(pb.Next) })
			} else {
				loop(b.Loop)
			}
		})
	}
	run("health/callers=32", 32, func() error { _, err := health.Check(ctx, &grpc_health_v1.HealthCheckRequest{}); return err })
	run("lookup/callers=32", 32, lookUp)
	run("lookup/callers=1", 1, lookUp)
	run("query/lookups=1000", 1, func() error { _, err := s.Topology.Query(ctx, batch); return err })
	for _, id := range []string{"1000", "100000"} {
		run("hosted/nodes="+id, 1, func() error {
			_, err := s.Topology.ListHostedNodes(ctx, &berthv1.ListHostedNodesRequest{Deployment: id, Node: "compute_7"})
			return err
		})
		for _, by := range []int32{10, 10_000} {
			run(fmt.Sprintf("scale/nodes=%s/by=%d", id, by), 1, func() error {
				_, err := s.Topology.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: id, Node: "compute_7", Delta: new(by)})
				if err == nil {
					_, err = s.Topology.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: id, Node: "compute_7", Delta: new(-by)})
				}
				return err
			})
		}
	}
}
