package api

import (
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/app"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/resource/intent"
)

// NewCatalog returns the kinds of resource that the API has.
func NewCatalog(env resource.Env) *resource.Catalog {
	return &resource.Catalog{Env: env, Kinds: []*resource.Kind{
		cluster.Kind, intent.Kind, deployment.Kind, config.OverridesKind, config.SetKind, app.Kind,
	}}
}

// prepareResources parses and compiles resources, and reports the problems of all at once.
func (d *deps) prepareResources(messages []*berthv1.Resource) (*resource.Batch, error) {
	batch := d.NewBatch()
	for _, m := range messages {
		item, err := d.prepareResource(m)
		if err := batch.Add(problem.Pos{File: m.GetFile(), Line: int(m.GetLine())}, item, err); err != nil {
			return nil, err
		}
	}
	return batch, batch.Close()
}

func (d *deps) prepareResource(m *berthv1.Resource) (resource.Item, error) {
	switch m := m.GetKind().(type) {
	case *berthv1.Resource_Cluster:
		return d.clusterItem(m.Cluster)
	case *berthv1.Resource_Intent:
		return d.intentItem(m.Intent)
	case *berthv1.Resource_Deployment:
		return d.deploymentItem(m.Deployment)
	case *berthv1.Resource_Overrides:
		return d.overridesItem(m.Overrides)
	case *berthv1.Resource_ConfigSet:
		return d.configSetItem(m.ConfigSet)
	case *berthv1.Resource_App:
		return d.appItem(m.App, app.Given{Follow: m.App.Follow, Protect: m.App.Protect})
	default:
		return resource.Item{}, problem.BadRequest("a resource needs one of cluster, intent, deployment, configSet, overrides and app")
	}
}
