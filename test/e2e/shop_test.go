//go:build unix

package e2e_test

import (
	_ "embed"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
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
	must(t, err)
	equal(t, "clusters created", imported.GetCreated(), 4)

	broken := &berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{
		Name: "broken", Overrides: []string{"absent"}, Files: []*berthv1.ConfigFile{{Name: "a.json", Base: textFile("a.json", "{")}},
	}}}
	if _, err := s.Apply(ctx, &berthv1.ApplyRequest{Resources: append(shopResources(), broken)}); err == nil {
		t.Fatal("a broken config set was applied")
	}
	applied, err := s.Apply(ctx, &berthv1.ApplyRequest{Resources: shopResources()})
	must(t, err)
	equal(t, "actions, since the refused apply stored nothing", each(applied.GetResults(), (*berthv1.AppliedResource).GetAction),
		[]string{"created", "created", "created", "created"})

	_, err = s.DeleteCluster(ctx, &berthv1.DeleteClusterRequest{Provider: "gcp", Name: "rome"})
	must(t, err)
	_, err = s.CommitIntent(ctx, &berthv1.CommitIntentRequest{Name: "edge"})
	must(t, err)
	_, err = s.UpdateCluster(ctx, &berthv1.UpdateClusterRequest{Provider: "gcp", Name: "oslo", State: "draining"})
	must(t, err)

	_, err = s.ScaleNode(ctx, scaleOut())
	must(t, err)
	_, err = s.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Remove: []string{"1"}})
	must(t, err)
	_, err = s.UpdateInstance(ctx, &berthv1.UpdateInstanceRequest{
		Deployment: "shop", Node: "vm", Instance: "3", AttributeTexts: map[string]string{"private_address": "10.0.0.3"},
	})
	must(t, err)

	synced, err := s.SyncConfigSet(ctx, &berthv1.SyncConfigSetRequest{Name: "web"})
	must(t, err)
	equal(t, "published", synced.GetPublished(), true)
	_, err = s.PutOverrides(ctx, &berthv1.PutOverridesRequest{Name: "tuning", Documents: cacheSize("3")})
	must(t, err)
}

// checkShop changes nothing, so it can be run again after a restart or a restore.
func (s services) checkShop() {
	s.checkPlacement()
	s.checkTopology()
	s.checkConfig()
	events, err := s.ListEvents(s.t.Context(), &berthv1.ListEventsRequest{Type: "deployment.scaled"})
	must(s.t, err)
	equal(s.t, "events", each(events.GetEvents(), (*berthv1.Event).GetMessage),
		[]string{`scaled node "vm" from 2 to 4`, `scaled node "vm" from 4 to 3`})
}

func (s services) checkPlacement() {
	t, ctx := s.t, s.t.Context()
	names := func(clusters []*berthv1.ClusterRef) []string { return each(clusters, (*berthv1.ClusterRef).GetName) }
	edge, err := s.ListClusters(ctx, &berthv1.ListClustersRequest{Selector: "tier=edge"})
	must(t, err)
	equal(t, "edge clusters", each(edge.GetClusters(), (*berthv1.Cluster).GetName), []string{"paris", "oslo"})
	_, err = s.GetCluster(ctx, &berthv1.GetClusterRequest{Provider: "aws", Name: "pariss"})
	refused(t, err, codes.NotFound, "NOT_FOUND", `"aws/pariss" does not exist`, "did you mean")

	now, err := s.ResolveIntent(ctx, &berthv1.ResolveIntentRequest{Name: "edge"})
	must(t, err)
	equal(t, "selected, with oslo draining", names(now.GetSelected()), []string{"core", "paris"})
	saved, err := s.GetPlacement(ctx, &berthv1.GetPlacementRequest{Name: "edge"})
	must(t, err)
	equal(t, "saved mandatory clusters", names(saved.GetMandatoryClusters()), []string{"core"})
	equal(t, "saved groups", each(saved.GetClusterGroups(), func(g *berthv1.ClusterGroup) []string {
		return append([]string{g.GetGroupNumber()}, names(g.GetOptionalClusters())...)
	}), [][]string{{"1", "paris", "oslo"}})
}

func (s services) checkTopology() {
	t, ctx := s.t, s.t.Context()
	for name, want := range map[string]string{"port": "8443", "zone": "eu-1"} {
		property, err := s.GetProperty(ctx, &berthv1.GetPropertyRequest{Deployment: "shop", Node: "web", Name: name})
		must(t, err)
		equal(t, name, property.GetText(), want)
	}
	hosted, err := s.ListHostedNodes(ctx, &berthv1.ListHostedNodesRequest{Deployment: "shop", Node: "vm"})
	must(t, err)
	equal(t, "hosted nodes", hosted.GetNodes(), []string{"web"})

	retried, err := s.ScaleNode(ctx, scaleOut())
	must(t, err)
	equal(t, "the ids that a retry is told of", retried.GetAdded(), []*berthv1.IdRange{{First: "2", Last: "3"}})
	_, err = s.ScaleNode(ctx, &berthv1.ScaleNodeRequest{Deployment: "shop", Node: "vm", Count: new(int32(6))})
	refused(t, err, codes.FailedPrecondition, "COUNT_OUT_OF_BOUNDS", "maximum of 5")
	instances, err := s.ListInstances(ctx, &berthv1.ListInstancesRequest{Deployment: "shop", Node: "web"})
	must(t, err)
	equal(t, "instances", each(instances.GetInstances(), (*berthv1.Instance).GetId), []string{"0", "2", "3"})

	address, err := s.GetAttribute(ctx, &berthv1.GetAttributeRequest{Deployment: "shop", Node: "web", Name: "private_address"})
	must(t, err)
	equal(t, "addresses, through the host", each(address.GetInstances(), func(i *berthv1.InstanceLookup) string {
		return i.GetLookup().GetText()
	}), []string{"", "", "10.0.0.3"})
}

func (s services) checkConfig() {
	t, ctx := s.t, s.t.Context()
	rendered, err := s.RenderConfig(ctx, &berthv1.RenderConfigRequest{Name: "web"})
	must(t, err)
	equal(t, "rendered", each(rendered.GetFiles(), (*berthv1.RenderedFile).GetText), []string{`{"cache":{"size":3,"ttl":60},"port":80}`})
	published, err := s.GetPublished(ctx, &berthv1.GetPublishedRequest{Name: "web"})
	must(t, err)
	equal(t, "published", each(published.GetFiles(), (*berthv1.RenderedFile).GetText), []string{`{"cache":{"size":2,"ttl":60},"port":80}`})
	status, err := s.GetConfigStatus(ctx, &berthv1.GetConfigStatusRequest{Name: "web"})
	must(t, err)
	equal(t, "needs a reload", status.GetNeedsReload(), true)
	equal(t, "changes", each(status.GetChanges(), (*berthv1.ValueChange).GetPath), []string{"/cache/size"})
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
