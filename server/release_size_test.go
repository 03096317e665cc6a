package server_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/prototest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
)

// countingStore counts the bytes that are written to it.
type countingStore struct {
	storage.Store
	bytes atomic.Int64
}

func (s *countingStore) Commit(ctx context.Context, txn storage.Txn) (storage.Revision, error) {
	for _, put := range txn.Puts {
		s.bytes.Add(int64(len(put.Key) + len(put.Value)))
	}
	return s.Store.Commit(ctx, txn)
}

func TestACommitStoresOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	store, random := &countingStore{Store: memory.New()}, rand.NewChaCha8([32]byte{})
	s := newShop(t, server.Config{Store: store})
	withCertificate := func(i int) *berthv1.Resource {
		certificate := make([]byte, 750)
		_, _ = random.Read(certificate)
		return &berthv1.Resource{Kind: &berthv1.Resource_Cluster{Cluster: &berthv1.Cluster{
			Name: strconv.Itoa(i), Labels: map[string]string{"tier": "edge"},
			Vars: answered(structpb.NewStruct(map[string]any{"certificate": hex.EncodeToString(certificate)}))(t),
		}}}
	}
	withVersion := func(version int) *berthv1.Resource {
		text := fmt.Sprintf("site: ${cluster.name}\ncertificate: ${cluster.vars.certificate}\nimage: registry.example/shop\nversion: %d\n", version)
		return &berthv1.Resource{Kind: &berthv1.Resource_ConfigSet{ConfigSet: &berthv1.ConfigSet{
			Name: "web", Files: []*berthv1.ConfigFile{{Base: namedText("web.yaml", text), Interpolate: true}},
		}}}
	}
	resources := []*berthv1.Resource{
		withVersion(1),
		{Kind: &berthv1.Resource_Intent{Intent: &berthv1.Intent{Name: "edge", File: namedText("edge.yaml", "allOf: [{selector: tier=edge}]")}}},
		{Kind: &berthv1.Resource_App{App: &berthv1.App{Name: "shop", Components: []*berthv1.Component{{Name: "web", Intent: "edge", ConfigSets: []string{"web"}}}}}},
	}
	for i := range 1000 {
		resources = append(resources, withCertificate(i))
	}
	s.apply(resources...)
	s.commit()
	berthtest.Eventually(t, "the log is folded, so that no checkpoint is counted", func() bool {
		return answered(store.Get(t.Context(), "checkpoint"))(t).Revision != 0
	})
	first := s.targets("default/7")
	commitBytes := func(reloads int32, changes ...*berthv1.Resource) int64 {
		s.apply(changes...)
		before := store.bytes.Load()
		require.Equal(t, reloads, s.commit().GetSummary().GetReload())
		stored := store.bytes.Load() - before
		t.Logf("a commit that reloads %d targets stores %d bytes", reloads, stored)
		return stored
	}
	assert.Less(t, commitBytes(2, withCertificate(7), withCertificate(8)), int64(32<<10), "two new certificates")
	assert.Less(t, commitBytes(1000, withVersion(2)), int64(200<<10), "a new version around 1,500,000 bytes of certificates")

	answered(s.Planner.RollbackApp(t.Context(), &berthv1.RollbackAppRequest{Name: "shop", Release: 1}))(t)
	prototest.Equal(t, first.GetTargets()[0], s.targets("default/7").GetTargets()[0])
}

func TestWhatNoReleaseNeedsIsDeleted(t *testing.T) {
	t.Parallel()
	s := committedShop(t, server.Config{})
	records := func(table string) int {
		_, metrics := s.REST(t, http.MethodGet, "/metrics", "")
		_, rest, _ := strings.Cut(metrics, fmt.Sprintf("berth_records{table=%q} ", table))
		count, _, _ := strings.Cut(rest, "\n")
		return answered(strconv.Atoi(count))(t)
	}
	// With the first commit that makes 130 releases, of which 31 to 130 are kept.
	for i := range 129 {
		s.apply(shopEurope(fmt.Sprintf("currency: %s%d", strings.Repeat("C", 300), i)), shopEdge("aws", "virginia", fmt.Sprint("us", i), 2))
		s.commit()
	}
	pieces := records("file-pieces")
	assert.Equal(t, 100, records("releases"))
	assert.Equal(t, 99, records("replaced-targets"))
	berthtest.Eventually(t, "the copies that only dropped releases used are gone", func() bool {
		// One other override set and three other clusters never changed.
		return records("frozen-override-sets") == 101 && records("cluster-versions") == 103
	})
	answered(s.Planner.RollbackApp(t.Context(), &berthv1.RollbackAppRequest{Name: "shop", Release: 31}))(t)
	assert.Contains(t, s.targets("aws/dublin").GetTargets()[0].GetFiles()[0].GetFile().GetText(), "C29\n")
	assert.Contains(t, s.targets("aws/virginia").GetTargets()[0].GetFiles()[0].GetFile().GetText(), "us29.cdn")
	assert.Less(t, pieces, 110, "each release has one piece of its own")

	answered(s.Planner.DeleteApp(t.Context(), &berthv1.DeleteAppRequest{Name: "shop"}))(t)
	berthtest.Eventually(t, "nothing of the app is left", func() bool {
		return records("frozen-override-sets")+records("frozen-deployments")+records("cluster-versions")+records("file-pieces") == 0
	})
}
