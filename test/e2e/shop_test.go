//go:build unix

package e2e_test

import (
	_ "embed"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/prototest"
)

//go:embed testdata/shop.yaml
var shopTopology string

const (
	shopClusters = "provider,name,tier\naws,core,core\naws,paris,edge\ngcp,oslo,edge\ngcp,rome,edge\n"
	shopIntent   = "allOf:\n  - {provider: aws, cluster: core}\nanyOf:\n  - selector: tier=edge\n"
	shopBase     = `{"port":80,"cache":{"size":1,"ttl":60}}`
)

func textFile(name, text string) *berthv1.File {
	return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: text}}
}

func cacheSize(size string) map[string]*berthv1.File {
	return map[string]*berthv1.File{"web.json": textFile("", `{"cache":{"size":`+size+`}}`)}
}

func shopResources() []*berthv1.Resource {
	return []*berthv1.Resource{
		{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{Name: "edge", File: textFile("edge.yaml", shopIntent)}}},
		{Kind: &berthv1.Resource_Deployment{Deployment: &berthv1.Deployment{
			Id: "shop", Template: shopTopology, InputTexts: map[string]string{"port": "8443"},
		}}},
		{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{
			Name: "web", Overrides: []string{"tuning"}, Files: []*berthv1.ConfigFile{{Name: "web.json", Base: textFile("web.json", shopBase)}},
		}}},
		{Kind: &berthv1.Resource_Overrides{Overrides: &berthv1.Overrides{Name: "tuning", Documents: cacheSize("2")}}},
	}
}

func scaleOut() *berthv1.ScaleNodeRequest {
	return &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Delta: new(int32(2)), RequestId: "scale-out"}
}

// setUpShop writes through every service, and leaves what checkShop expects.
func (s services) setUpShop() {
	t, ctx := s.t, s.t.Context()
	imported, err := s.ImportClusters(ctx, &berthv1.ImportClustersRequest{Document: shopClusters, Format: "csv"})
	require.NoError(t, err)
	assert.Equal(t, int32(4), imported.GetCreated(), "clusters created")

	broken := &berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{
		Name: "broken", Overrides: []string{"absent"}, Files: []*berthv1.ConfigFile{{Name: "a.json", Base: textFile("a.json", "{")}},
	}}}
	_, err = s.Apply(ctx, &berthv1.ApplyRequest{Resources: append(shopResources(), broken)})
	require.Error(t, err, "a broken config set was applied")
	applied, err := s.Apply(ctx, &berthv1.ApplyRequest{Resources: shopResources()})
	require.NoError(t, err)
	assert.Equal(t, []string{"created", "created", "created", "created"}, each(applied.GetResults(), (*berthv1.AppliedResource).GetAction), "actions, since the refused apply stored nothing")

	_, err = s.DeleteCluster(ctx, &berthv1.DeleteClusterRequest{Provider: "gcp", Name: "rome"})
	require.NoError(t, err)
	_, err = s.CommitIntent(ctx, &berthv1.CommitIntentRequest{Name: "edge"})
	require.NoError(t, err)
	_, err = s.UpdateCluster(ctx, &berthv1.UpdateClusterRequest{Provider: "gcp", Name: "oslo", State: "draining"})
	require.NoError(t, err)

	_, err = s.ScaleNode(ctx, scaleOut())
	require.NoError(t, err)
	_, err = s.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Remove: []string{"1"}})
	require.NoError(t, err)
	_, err = s.UpdateInstance(ctx, &berthv1.UpdateInstanceRequest{
		Deployment: "shop", Node: "vm", Instance: "3", AttributeTexts: map[string]string{"private_address": "10.0.0.3"},
	})
	require.NoError(t, err)

	synced, err := s.SyncConfigSet(ctx, &berthv1.SyncConfigSetRequest{Name: "web"})
	require.NoError(t, err)
	assert.True(t, synced.GetPublished(), "published")
	_, err = s.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "tuning", Documents: cacheSize("3")})
	require.NoError(t, err)
}

// checkShop changes nothing, so it can be run again after a restart or a restore.
func (s services) checkShop() {
	s.checkPlacement()
	s.checkTopology()
	s.checkConfig()
	events, err := s.ListEvents(s.t.Context(), &berthv1.ListEventsRequest{Type: "deployment.scaled"})
	require.NoError(s.t, err)
	assert.Equal(s.t, []string{`scaled node "vm" from 2 to 4`, `scaled node "vm" from 4 to 3`}, each(events.GetEvents(), (*berthv1.Event).GetMessage), "events")

}

func (s services) checkPlacement() {
	t, ctx := s.t, s.t.Context()
	names := func(clusters []*berthv1.ClusterRef) []string { return each(clusters, (*berthv1.ClusterRef).GetName) }
	edge, err := s.ListClusters(ctx, &berthv1.ListClustersRequest{Selector: "tier=edge"})
	require.NoError(t, err)
	assert.Equal(t, []string{"paris", "oslo"}, each(edge.GetClusters(), (*berthv1.Cluster).GetName), "edge clusters")
	_, err = s.GetCluster(ctx, &berthv1.GetClusterRequest{Provider: "aws", Name: "pariss"})
	refused(t, err, codes.NotFound, "NOT_FOUND", `"aws/pariss" does not exist`, "did you mean")

	now, err := s.ResolveIntent(ctx, &berthv1.ResolveIntentRequest{Name: "edge"})
	require.NoError(t, err)
	assert.Equal(t, []string{"core", "paris"}, names(now.GetSelected()), "selected, with oslo draining")
	saved, err := s.GetPlacement(ctx, &berthv1.GetPlacementRequest{Name: "edge"})
	require.NoError(t, err)
	assert.Equal(t, []string{"core"}, names(saved.GetMandatoryClusters()), "saved mandatory clusters")
	assert.Equal(t, [][]string{{"1", "paris", "oslo"}}, each(saved.GetClusterGroups(), func(g *berthv1.ClusterGroup) []string {
		return append([]string{g.GetGroupNumber()}, names(g.GetOptionalClusters())...)
	}), "saved groups")

}

func (s services) checkTopology() {
	t, ctx := s.t, s.t.Context()
	for name, want := range map[string]string{"port": "8443", "zone": "eu-1"} {
		property, err := s.GetProperty(ctx, &berthv1.GetPropertyRequest{Deployment: "shop", Node: "web", Name: name})
		require.NoError(t, err)
		assert.Equal(t, want, property.GetText(), name)
	}
	hosted, err := s.ListHostedNodes(ctx, &berthv1.ListHostedNodesRequest{Deployment: "shop", Node: "vm"})
	require.NoError(t, err)
	assert.Equal(t, []string{"web"}, hosted.GetNodes(), "hosted nodes")

	retried, err := s.ScaleNode(ctx, scaleOut())
	require.NoError(t, err)
	require.Len(t, retried.GetAdded(), 1, "the ids that a retry is told of")
	prototest.Equal(t, &berthv1.IdRange{First: "2", Last: "3"}, retried.GetAdded()[0], "the ids that a retry is told of")
	_, err = s.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Count: new(int32(6))})
	refused(t, err, codes.FailedPrecondition, "COUNT_OUT_OF_BOUNDS", "maximum of 5")
	instances, err := s.ListInstances(ctx, &berthv1.ListInstancesRequest{Deployment: "shop", Node: "web"})
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "2", "3"}, each(instances.GetInstances(), (*berthv1.Instance).GetId), "instances")

	address, err := s.GetAttribute(ctx, &berthv1.GetAttributeRequest{Deployment: "shop", Node: "web", Name: "private_address"})
	require.NoError(t, err)
	assert.Equal(t, []string{"", "", "10.0.0.3"}, each(address.GetInstances(), func(i *berthv1.InstanceLookup) string {
		return i.GetLookup().GetText()
	}), "addresses, through the host")

}

func (s services) checkConfig() {
	t, ctx := s.t, s.t.Context()
	rendered, err := s.RenderConfig(ctx, &berthv1.RenderConfigRequest{Name: "web"})
	require.NoError(t, err)
	assert.Equal(t, []string{`{"cache":{"size":3,"ttl":60},"port":80}`}, each(rendered.GetFiles(), (*berthv1.RenderedFile).GetText), "rendered")
	published, err := s.GetPublished(ctx, &berthv1.GetPublishedRequest{Name: "web"})
	require.NoError(t, err)
	assert.Equal(t, []string{`{"cache":{"size":2,"ttl":60},"port":80}`}, each(published.GetFiles(), (*berthv1.RenderedFile).GetText), "published")
	status, err := s.GetConfigStatus(ctx, &berthv1.GetConfigStatusRequest{Name: "web"})
	require.NoError(t, err)
	assert.True(t, status.GetNeedsReload(), "needs a reload")
	assert.Equal(t, []string{"/cache/size"}, each(status.GetChanges(), (*berthv1.ValueChange).GetPath), "changes")
	_, err = s.DeleteOverrides(ctx, &berthv1.DeleteOverridesRequest{Name: "tuning"})
	refused(t, err, codes.FailedPrecondition, "RESOURCE_IN_USE", "web")
}

func each[T, R any](items []T, get func(T) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = get(item)
	}
	return results
}
