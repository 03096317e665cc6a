package server_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// appliedChanges gives what an apply did, but for what it left unchanged.
func appliedChanges(resp *berthv1.ApplyResponse) (changes []string) {
	for _, r := range resp.GetResults() {
		if r.GetAction() != "unchanged" {
			changes = append(changes, r.GetAction()+" "+r.GetKind()+" "+r.GetName())
		}
	}
	return changes
}

func (s *shop) applySet(set string, prune bool, resources ...*berthv1.Resource) []string {
	s.t.Helper()
	return appliedChanges(answered(s.Admin.Apply(s.t.Context(), &berthv1.ApplyRequest{Set: set, Prune: prune, Resources: resources}))(s.t))
}

func (s *shop) events() *berthv1.ListEventsResponse {
	s.t.Helper()
	return answered(s.Events.ListEvents(s.t.Context(), &berthv1.ListEventsRequest{}))(s.t)
}

func TestApplyIsOneCommitWithAnEventForEachResource(t *testing.T) {
	s := newShop(t, server.Config{})
	dry := answered(s.Admin.Apply(t.Context(), &berthv1.ApplyRequest{Resources: s.resources, DryRun: true}))(t)
	require.Len(t, appliedChanges(dry), len(s.resources))
	assert.Zero(t, s.events().GetRevision())
	slices.Reverse(s.resources)
	applied := s.apply(s.resources...)
	assert.Equal(t, int64(1), applied.GetRevision())
	require.Len(t, appliedChanges(applied), len(s.resources))
	assert.Empty(t, applied.GetWarnings())
	assert.Empty(t, appliedChanges(s.apply(s.resources...)))
	events := s.events().GetEvents()
	require.Len(t, events, len(s.resources)+1)
	for i, result := range applied.GetResults() {
		assert.Equal(t, strings.ToLower(result.GetKind())+".created", events[i].GetType())
		assert.Equal(t, result.GetName(), events[i].GetName())
		assert.Equal(t, int64(1), events[i].GetRevision())
	}
	assert.Equal(t, "13", events[len(s.resources)].GetDetails()["created"])
}

func TestApplyStoresAllOrNothing(t *testing.T) {
	s := newShop(t, server.Config{})
	refused := func(resources []*berthv1.Resource) error {
		_, err := s.Admin.Apply(t.Context(), &berthv1.ApplyRequest{Resources: resources})
		return err
	}
	withoutIntents := slices.DeleteFunc(slices.Clone(s.resources), func(r *berthv1.Resource) bool { return r.GetIntent() != nil })
	berthtest.WantError(t, refused(withoutIntents), codes.FailedPrecondition, "NOT_FOUND", `app.yaml:1: app "shop": intent "edge" does not exist`)

	twice := shopEdge("aws", "dublin", "eu", 1)
	twice.File, twice.Line = "more.yaml", 7
	faults := append(slices.Clone(s.resources), twice, shopOverrides("broken", "", map[string]string{"a.json": "{"}), &berthv1.Resource{})
	berthtest.WantError(t, refused(faults), codes.InvalidArgument, "INVALID_RESOURCES",
		`more.yaml:7: Cluster "aws/dublin" is given twice`, "clusters.yaml:11", "a.json", "a resource needs one of")
	assert.Zero(t, s.events().GetRevision())
}

func TestPruneDeletesOnlyWhatItsSetStored(t *testing.T) {
	s := newShop(t, server.Config{})
	moved, remade, dropped := shopEdge("a", "moved", "eu", 1), shopEdge("a", "remade", "eu", 1), shopEdge("a", "dropped", "eu", 1)
	s.applySet("shop", false, append(slices.Clone(s.resources), moved, remade, dropped)...)
	s.applySet("other", false, moved)
	answered(s.Inventory.DeleteCluster(t.Context(), &berthv1.DeleteClusterRequest{Provider: "a", Name: "remade"}))(t)
	s.apply(remade)
	assert.Equal(t, []string{"deleted Cluster a/dropped"}, s.applySet("shop", true, s.resources...))

	stillUsed := slices.DeleteFunc(slices.Clone(s.resources), func(r *berthv1.Resource) bool { return r.GetOverrides() != nil })
	_, err := s.Admin.Apply(t.Context(), &berthv1.ApplyRequest{Set: "shop", Prune: true, Resources: stillUsed})
	berthtest.WantError(t, err, codes.FailedPrecondition, "RESOURCE_IN_USE", `ConfigSet "web"`)
	_, err = s.Admin.Apply(t.Context(), &berthv1.ApplyRequest{Prune: true})
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_REQUEST", "needs a set")

	assert.Len(t, s.applySet("shop", true), len(s.resources))
	assert.Empty(t, s.applySet("shop", true))
}

func TestRestoreNeedsForceAndEndsWatches(t *testing.T) {
	source, target := committedShop(t, server.Config{}), newShop(t, server.Config{})
	var file bytes.Buffer
	answered(source.client().BackupTo(t.Context(), &file, &berthv1.BackupRequest{}))(t)
	restore := func(data []byte, force bool) (*berthv1.RestoreResponse, error) {
		return target.client().RestoreFrom(t.Context(), bytes.NewReader(data), &berthv1.RestoreRequest{Force: force, RequestId: "once"})
	}
	watch := target.watchTargets("", target.apply(shopEdge("a", "replaced", "eu", 1)).GetRevision())

	_, err := restore(file.Bytes(), false)
	berthtest.WantError(t, err, codes.FailedPrecondition, "STORE_NOT_EMPTY", "--force")
	_, err = restore(file.Bytes()[:file.Len()-1], true)
	berthtest.WantError(t, err, codes.InvalidArgument, "INVALID_BACKUP", "nothing was restored")
	first := answered(restore(file.Bytes(), true))(t)
	retried := answered(restore(file.Bytes(), true))(t)
	assert.Equal(t, first.GetRevision(), retried.GetRevision())
	_, err = watch.Recv()
	berthtest.WantError(t, err, codes.OutOfRange, "REVISION_TOO_OLD", "restore")
	plan := target.plan(&berthv1.PlanAppRequest{})
	assert.Equal(t, int32(5), plan.GetSummary().GetUnchanged())
	assert.Empty(t, plan.GetGroups())
}
