package server_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/memory"
)

// model drives apps that share intents and an override set through random steps, and
// holds each commit and rollback to what a fleet's owner relies on.
type model struct {
	*testing.T
	*rand.Rand
	config server.Config
	*berthtest.Server
	states map[string]string // by cluster; a deleted one is absent
	// edits counts the edits of the shared override set, whose count is in every file.
	edits int
	// committed has, by app, the edits that one of its commits has taken.
	committed map[string]map[string]bool
	succeeded map[string]int
}

var modelApps = []string{"wide", "split", "picked", "also-picked"}

const modelTemplate = `tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    web: {type: tosca.nodes.Compute, capabilities: {scalable: {properties: {min_instances: 0, default_instances: 4, max_instances: 99}}}}
`

func namedText(name, text string) *berthv1.File {
	return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: text}}
}

func (m *model) apply(resources ...*berthv1.Resource) {
	answered(m.Admin.Apply(m.Context(), &berthv1.ApplyRequest{Resources: resources}))(m.T)
}

func (m *model) setUp() {
	m.edit()
	for name, text := range map[string]string{"edge": "allOf: [{selector: tier=edge}]", "two": "anyOf: [{selector: '*'}]\npick: 2"} {
		m.apply(&berthv1.Resource{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{Name: name, File: namedText("intent.yaml", text)}}})
	}
	m.apply(&berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{Name: "web", Overrides: []string{"shared"},
		Files: []*berthv1.ConfigFile{{Base: namedText("web.yaml", "edit: 0\ntier: ${cluster.labels.tier}\n"), Interpolate: true}},
	}}})
	for i, app := range modelApps {
		m.committed[app] = map[string]bool{}
		m.apply(
			&berthv1.Resource{Kind: &berthv1.Resource_Deployment{Deployment: &berthv1.Deployment{Id: app, Template: modelTemplate}}},
			&berthv1.Resource{Kind: &berthv1.Resource_App{App: &berthv1.App{Name: app, Deployment: app, Components: []*berthv1.Component{{
				Node: "web", Intent: []string{"edge", "two"}[i/2], Instances: []string{"duplicate", "divide"}[i%2], ConfigSets: []string{"web"},
			}}}}})
	}
	for range 10 {
		m.relabel()
	}
}

func (m *model) edit() {
	m.edits++
	m.apply(shopOverrides("shared", "", map[string]string{"web.yaml": fmt.Sprintf("edit: %d", m.edits)}))
}

func (m *model) anyCluster() string { return "c" + strconv.Itoa(m.IntN(8)) }

// relabel also brings back a cluster that was deleted. Like a folder, it gives no state.
func (m *model) relabel() {
	name := m.anyCluster()
	m.apply(&berthv1.Resource{Kind: &berthv1.Resource_Cluster{Cluster: &berthv1.Cluster{
		Name: name, Labels: map[string]string{"tier": []string{"edge", "edge", "core"}[m.IntN(3)]},
	}}})
	m.states[name] = cmp.Or(m.states[name], "ready")
}

func (m *model) setState() {
	if name := m.anyCluster(); m.states[name] != "" {
		m.states[name] = []string{"ready", "ready", "cordoned", "draining"}[m.IntN(4)]
		answered(m.Inventory.UpdateCluster(m.Context(), &berthv1.UpdateClusterRequest{Name: name, State: m.states[name]}))(m.T)
	}
}

func (m *model) deleteCluster() {
	if name := m.anyCluster(); m.states[name] != "" {
		answered(m.Inventory.DeleteCluster(m.Context(), &berthv1.DeleteClusterRequest{Name: name}))(m.T)
		delete(m.states, name)
	}
}

func (m *model) scale() {
	answered(m.Topology.ScaleNode(m.Context(), &berthv1.ScaleNodeRequest{
		Deployment: modelApps[m.IntN(len(modelApps))], Node: "web", Count: new(m.Int32N(9)),
	}))(m.T)
}

func (m *model) restart() {
	before := m.views()
	require.NoError(m, m.Close())
	m.Server = berthtest.Start(m.T, m.config)
	require.Equal(m, before, m.views(), "a restart changed something")
}

// appView is what an app is served, and the id of its plan or why it has none.
type appView struct {
	hashes    map[string]string
	instances map[string]int32
	edits     map[string]bool
	plan      string
}

func (m *model) views() map[string]appView {
	views := map[string]appView{}
	for _, app := range modelApps {
		plan, err := m.Planner.PlanApp(m.Context(), &berthv1.PlanAppRequest{Name: app})
		views[app] = appView{map[string]string{}, map[string]int32{}, map[string]bool{}, plan.GetPlanId() + berthtest.Reason(err)}
	}
	for _, t := range answered(m.Planner.ListTargets(m.Context(), &berthv1.ListTargetsRequest{}))(m.T).GetTargets() {
		view, cluster := views[t.GetApp()], t.GetCluster().GetName()
		edit, _, _ := strings.Cut(t.GetFiles()[0].GetFile().GetText(), "\n")
		view.hashes[cluster], view.instances[cluster], view.edits[edit] = t.GetHash(), t.GetInstanceCount(), true
	}
	return views
}

// release runs one way of changing an app's targets, and checks what it did.
func (m *model) release(how string, change func(app, planID string) error) func() {
	return func() {
		app, before := modelApps[m.IntN(len(modelApps))], m.views()
		err := change(app, before[app].plan)
		after := m.views()
		if err != nil {
			require.Contains(m, []string{"INTENT_UNSATISFIABLE", "CANNOT_PLAN", "NOT_FOUND", "RELEASE_WITHOUT_RESOURCES"}, berthtest.Reason(err), "%v", err)
			require.Equal(m, before, after, "a refused %s changed something", how)
			return
		}
		m.succeeded[how]++
		for cluster, instances := range after[app].instances {
			require.Contains(m, []string{"ready", "cordoned"}, m.states[cluster], "a %s of %s serves %s", how, app, cluster)
			if m.states[cluster] == "cordoned" {
				require.Contains(m, before[app].instances, cluster, "a %s gave %s to a cordoned cluster", how, app)
				require.LessOrEqual(m, instances, before[app].instances[cluster], "a %s scaled %s on a cordoned cluster", how, app)
			}
		}
		require.Subset(m, m.committed[app], after[app].edits, "a %s of %s serves an edit that nobody committed", how, app)
		delete(before, app)
		delete(after, app)
		require.Equal(m, before, after, "a %s of %s changed another app", how, app)
	}
}

func (m *model) commit(app, planID string) error {
	_, err := m.Planner.CommitApp(m.Context(), &berthv1.CommitAppRequest{Name: app, PlanId: planID})
	if err == nil {
		m.committed[app][fmt.Sprintf("edit: %d", m.edits)] = true
	}
	return err
}

func (m *model) rollBack(app, _ string) error {
	_, err := m.Planner.RollbackApp(m.Context(), &berthv1.RollbackAppRequest{Name: app})
	return err
}

func (m *model) placeAgain(app, _ string) error {
	plan, err := m.Planner.PlanApp(m.Context(), &berthv1.PlanAppRequest{Name: app, ClustersOnly: true})
	if err == nil {
		_, err = m.Planner.CommitApp(m.Context(), &berthv1.CommitAppRequest{Name: app, PlanId: plan.GetReleaseHash(), ClustersOnly: true})
	}
	return err
}

func TestReleasesAreSafeUnderRandomSteps(t *testing.T) {
	t.Parallel()
	succeeded := map[string]int{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				T: t, Rand: rand.New(rand.NewPCG(seed, 12)), config: server.Config{Store: memory.New()},
				states: map[string]string{}, committed: map[string]map[string]bool{}, succeeded: succeeded,
			}
			m.Server = berthtest.Start(t, m.config)
			m.setUp()
			commit, rollBack, placeAgain := m.release("commit", m.commit), m.release("rollback", m.rollBack), m.release("placement", m.placeAgain)
			steps := []func(){m.edit, m.scale, m.relabel, m.relabel, m.setState, m.setState, commit, commit, rollBack, placeAgain}
			for range 600 {
				switch n := m.IntN(100); {
				case n == 0:
					m.restart()
				case n < 4:
					m.deleteCluster()
				default:
					steps[m.IntN(len(steps))]()
				}
			}
		})
	}
	for _, how := range []string{"commit", "rollback", "placement"} {
		assert.Greater(t, succeeded[how], 100, "too few of %s succeeded to have tested it", how)
	}
}
