package topology

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIDsAgreeWithPlainLists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (list []ID) {
		density := random.Float64()
		for id := range ID(40) {
			if random.Float64() < density {
				list = append(list, id)
			}
		}
		return list
	}
	same := func(what string, got IDs, want []ID) {
		t.Helper()
		require.Equal(t, IDsOf(want...), got, what)
	}
	for range 2000 {
		a, b := draw(), draw()
		x, y := IDsOf(a...), IDsOf(b...)
		inB := func(id ID) bool { return slices.Contains(b, id) }
		got := slices.Collect(x.All())
		require.Equal(t, a, got)
		require.Equal(t, len(a), x.Len())
		same("union", x.Union(y), slices.Concat(a, b))
		same("difference", x.Minus(y), slices.DeleteFunc(slices.Clone(a), inB))
		same("intersection", x.Intersect(y), slices.DeleteFunc(slices.Clone(a), func(id ID) bool { return !inB(id) }))
		n := random.IntN(45)
		same("last", x.Last(n), a[max(0, len(a)-n):])
		position, contains := slices.BinarySearch(a, ID(n))
		same("from", IDsOf(slices.Collect(x.From(ID(n)))...), a[position:])
		require.Equal(t, contains, x.Contains(ID(n)), "%v", x)
		require.Equal(t, position, x.Position(ID(n)), "%v", x)
		id, ok := x.At(n)
		require.Equal(t, n < len(a), ok, "%v", x)
		if ok {
			require.Equal(t, a[n], id, "%v", x)
		}
	}
}

func TestParseIDTakesOnlyTheCanonicalForm(t *testing.T) {
	for text, want := range map[string]bool{"0": true, "17": true, "07": false, "+7": false, "-1": false, "": false, "a": false} {
		_, ok := ParseID(text)
		assert.Equal(t, want, ok, "ParseID(%q)", text)
	}
}
