package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/prototest"
	"github.com/berth-io/berth/server/internal/problem"
)

func TestPagesHoldEveryItemOnce(t *testing.T) {
	for _, c := range []struct{ items, itemBytes, pageSize, pages int }{
		{0, 10, 0, 1},
		{6, 10, 3, 2}, // A full last page has no token.
		{7, 10, 3, 3},
		{defaultPageSize + 1, 10, 0, 2},
		{maxPageSize + 1, 10, 1 << 30, 2},
		{6, 1 << 20, 100, 3},
		{2, 5 << 20, 100, 2},
	} {
		keys := make([]string, c.items)
		for i := range keys {
			keys[i] = fmt.Sprintf("key\xff%06d", i)
		}
		req := &berthv1.ListClustersRequest{PageSize: int32(c.pageSize)}
		got := []string{}
		pages := 0
		for ; pages == 0 || req.PageToken != ""; pages++ {
			page, err := newPager(req)
			require.NoError(t, err)
			for _, key := range keys {
				if key > page.after && page.take(key, c.itemBytes) {
					got = append(got, key)
				}
			}
			req.PageToken, req.AllowStale = page.nextToken(), !req.AllowStale
		}
		assert.Equal(t, keys, got, "%+v", c)
		assert.Equal(t, c.pages, pages, "%+v", c)
	}
}

func TestAPageTokenBelongsToItsList(t *testing.T) {
	page, err := newPager(&berthv1.ListClustersRequest{Selector: "a=b", PageSize: 1})
	require.NoError(t, err)
	require.True(t, page.take("a", 1))
	require.False(t, page.take("b", 1), "a page of one should take one")
	for _, req := range []listRequest{
		&berthv1.ListClustersRequest{Selector: "a=c", PageToken: page.nextToken()},
		&berthv1.ListIntentsRequest{PageToken: page.nextToken()},
		&berthv1.ListClustersRequest{Selector: "a=b", PageToken: "2"},
		&berthv1.ListClustersRequest{PageSize: -1},
	} {
		_, err := newPager(req)
		assert.Equal(t, problem.Invalid, problem.ClassOf(err), "%v", req)
	}
}

func TestPartsJoinToTheWhole(t *testing.T) {
	clusters := func(n int) (refs []*berthv1.ClusterRef) {
		for i := range n {
			refs = append(refs, &berthv1.ClusterRef{Provider: strings.Repeat("p", 1000), Name: fmt.Sprint(i)})
		}
		return refs
	}
	for _, n := range []int{0, 3, 2500} {
		whole := &berthv1.ResolveIntentResponse{
			MandatoryClusters: clusters(n), Selected: clusters(n), Revision: 7,
			ClusterGroups: []*berthv1.ClusterGroup{
				{GroupNumber: "1", OptionalClusters: clusters(2)},
				{GroupNumber: "2", OptionalClusters: clusters(n)},
				{GroupNumber: "3", OptionalClusters: clusters(n)},
			},
		}
		joined := &berthv1.ResolveIntentResponse{}
		for part := range parts(whole) {
			assert.LessOrEqual(t, proto.Size(part), 2*maxPartBytes)
			assert.Equal(t, int64(7), part.GetRevision())
			if last := len(joined.ClusterGroups) - 1; last >= 0 && len(part.ClusterGroups) > 0 &&
				joined.ClusterGroups[last].GroupNumber == part.ClusterGroups[0].GroupNumber {
				proto.Merge(joined.ClusterGroups[last], part.ClusterGroups[0])
				part.ClusterGroups = part.ClusterGroups[1:]
			}
			proto.Merge(joined, part)
		}
		prototest.Equal(t, whole, joined, "with %d clusters", n)
	}
}
