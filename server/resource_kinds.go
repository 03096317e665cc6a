package server

import (
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/state"
)

// resourceKind is what apply needs to know of a kind of resource.
type resourceKind struct {
	kind   state.Kind
	delete func(tx *state.Tx, name string) error
}

// resourceKinds is ordered so that a kind names only those before it.
var resourceKinds = []resourceKind{
	{state.KindCluster, func(tx *state.Tx, name string) error {
		id, err := placement.ParseClusterID(name)
		if err != nil {
			return err
		}
		return tx.DeleteCluster(id)
	}},
	{state.KindIntent, (*state.Tx).DeleteIntent},
	{state.KindDeployment, (*state.Tx).DeleteDeployment},
	{state.KindOverrides, (*state.Tx).DeleteOverrides},
	{state.KindConfigSet, (*state.Tx).DeleteConfigSet},
	{state.KindApp, (*state.Tx).DeleteApp},
}

// preparedResource is a resource that was parsed and checked by itself.
type preparedResource struct {
	state.Ref
	pos      problem.Pos
	warnings problem.List
	put      func(tx *state.Tx) (state.Outcome, problem.List, error)
}

func (d *deps) prepareResource(m *berthv1.Resource) (r preparedResource, err error) {
	switch m := m.GetKind().(type) {
	case *berthv1.Resource_Cluster:
		cluster, err := prepareCluster(m.Cluster, d.limits)
		if err != nil {
			return r, err
		}
		r.Ref = state.Ref{Kind: state.KindCluster, Name: cluster.ID.String()}
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) {
			return withoutWarnings(tx.PutCluster(cluster, d.limits))
		}
	case *berthv1.Resource_Intent:
		var intent *state.Intent
		r.Ref = state.Ref{Kind: state.KindIntent, Name: m.Intent.GetName()}
		intent, r.warnings, err = prepareIntent(m.Intent, d.limits)
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) { return tx.PutIntent(intent), nil, nil }
	case *berthv1.Resource_Deployment:
		var deployment *state.CompiledDeployment
		r.Ref = state.Ref{Kind: state.KindDeployment, Name: m.Deployment.GetId()}
		deployment, r.warnings, err = d.prepareDeployment(m.Deployment)
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) {
			return tx.PutDeployment(m.Deployment.GetId(), deployment)
		}
	case *berthv1.Resource_Overrides:
		var overrides *state.Overrides
		r.Ref = state.Ref{Kind: state.KindOverrides, Name: m.Overrides.GetName()}
		overrides, r.warnings, err = prepareOverrides(m.Overrides, d.renders, d.limits)
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) {
			return withoutWarnings(tx.PutOverrides(overrides))
		}
	case *berthv1.Resource_ConfigSet:
		var set *state.ConfigSet
		r.Ref = state.Ref{Kind: state.KindConfigSet, Name: m.ConfigSet.GetName()}
		set, r.warnings, err = prepareConfigSet(m.ConfigSet, d.renders, d.limits)
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) { return withoutWarnings(tx.PutConfigSet(set)) }
	case *berthv1.Resource_App:
		var app *plan.App
		r.Ref = state.Ref{Kind: state.KindApp, Name: m.App.GetName()}
		app, err = prepareApp(m.App)
		r.put = func(tx *state.Tx) (state.Outcome, problem.List, error) { return withoutWarnings(tx.PutApp(app)) }
	default:
		err = problem.BadRequest("a resource needs one of cluster, intent, deployment, configSet, overrides and app")
	}
	return r, err
}

func withoutWarnings(outcome state.Outcome, err error) (state.Outcome, problem.List, error) {
	return outcome, nil, err
}
