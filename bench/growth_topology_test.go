package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
)

func nodeOperations(tb testing.TB, count int) []operation {
	site := stacksOf(count)
	s, template := startWithStacks(tb, server.Config{}, site), site.template()
	return []operation{
		{"load", onNewServer(func(s *berth) error { return s.putTopology(template, count) })},
		{"update", each(func(n int) error { return s.putTopology(fmt.Sprintln(template, "# version", n), count) })},
		{"list all", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListNodes, &berthv1.ListNodesRequest{Deployment: deployment})
			return expect(len(resp.GetNodes()), count, err)
		})},
		{"list by type", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListNodes, &berthv1.ListNodesRequest{Deployment: deployment, DerivedFrom: "bench.Host"})
			return expect(len(resp.GetNodes()), int(site), err)
		})},
		{"look up a property", each(func(n int) error { return s.lookUp(site, n) })},
		{"scale a stack", each(func(int) error { return s.scaleOutAndIn(10) })},
		{"delete a node", work{
			// Putting the template again brings back the nodes, once all have had their turn.
			before: func(n int) error {
				if n%int(site) == 0 {
					return s.putTopology(template, count)
				}
				return nil
			},
			do: func(n int) error {
				node, _ := site.pick("plugin", n)
				resp, err := s.DeleteNode(ctx, &berthv1.DeleteNodeRequest{Deployment: deployment, Node: node})
				return expect(len(resp.GetNodes()), 1, err)
			},
		}},
	}
}

func chainOperations(tb testing.TB, count int) []operation {
	var chain strings.Builder
	fmt.Fprintf(&chain, topologyTypes+hostNode, "link_0", "bottom")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&chain, layerNode, fmt.Sprint("link_", i), 8080, i, fmt.Sprint("link_", i-1))
	}
	s, top := start(tb, server.Config{}), fmt.Sprint("link_", count-1)
	require.NoError(tb, s.putTopology(chain.String(), count))
	return []operation{
		{"load", onNewServer(func(s *berth) error { return s.putTopology(chain.String(), count) })},
		{"look up a property", each(func(int) error {
			resp, err := s.GetProperty(ctx, &berthv1.GetPropertyRequest{Deployment: deployment, Node: top, Name: "zone"})
			return expect(resp.GetText(), "bottom", err)
		})},
		{"list hosted nodes", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListHostedNodes, &berthv1.ListHostedNodesRequest{Deployment: deployment, Node: "link_0"})
			return expect(len(resp.GetNodes()), count-1, err)
		})},
		{"scale", each(func(n int) error {
			resp, err := s.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: deployment, Node: "link_0", Count: new(int32(1 + n%2))})
			return expect(len(resp.GetNodes()), count, err)
		})},
	}
}

func instanceOperations(tb testing.TB, count int) []operation {
	s := startWithStacks(tb, server.Config{}, 1)
	require.NoError(tb, s.scaleBy(count-1, count))
	return []operation{
		{"list all", each(func(int) error {
			resp, err := client.AllPages(ctx, s.ListInstances, &berthv1.ListInstancesRequest{Deployment: deployment, Node: "app_0"})
			return expect(len(resp.GetInstances()), count, err)
		})},
		{"get an attribute of all", each(func(int) error {
			resp, err := client.AllPages(ctx, s.GetAttribute, &berthv1.GetAttributeRequest{Deployment: deployment, Node: "app_0", Name: "zone"})
			return expect(len(resp.GetInstances()), count, err)
		})},
		{"report an attribute", each(func(n int) error { return s.report("app_0", fmt.Sprint(scatter(n, count)), n, "") })},
	}
}

func questionOperations(tb testing.TB, count int) []operation {
	site := stacksOf(10_000)
	s := startWithStacks(tb, server.Config{}, site)
	return []operation{{"query", each(func(n int) error { return s.query(site, n, count) })}}
}
