package topology

import (
	"math/rand/v2"
	"slices"
	"testing"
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
		if !slices.Equal(got, IDsOf(want...)) {
			t.Fatalf("%s = %v, want %v", what, got, want)
		}
	}
	for range 2000 {
		a, b := draw(), draw()
		x, y := IDsOf(a...), IDsOf(b...)
		inB := func(id ID) bool { return slices.Contains(b, id) }
		if got := slices.Collect(x.All()); !slices.Equal(got, a) || x.Len() != len(a) {
			t.Fatalf("%v holds %v and counts %d, want %v", x, got, x.Len(), a)
		}
		same("union", x.Union(y), slices.Concat(a, b))
		same("difference", x.Minus(y), slices.DeleteFunc(slices.Clone(a), inB))
		same("intersection", x.Intersect(y), slices.DeleteFunc(slices.Clone(a), func(id ID) bool { return !inB(id) }))
		n := random.IntN(45)
		same("last", x.Last(n), a[max(0, len(a)-n):])
		position, contains := slices.BinarySearch(a, ID(n))
		same("from", IDsOf(slices.Collect(x.From(ID(n)))...), a[position:])
		if x.Contains(ID(n)) != contains || x.Position(ID(n)) != position {
			t.Fatalf("%v: id %d is at %d, want %d", x, n, x.Position(ID(n)), position)
		}
		if id, ok := x.At(n); ok != (n < len(a)) || ok && id != a[n] {
			t.Fatalf("%v: At(%d) = %d, %v", x, n, id, ok)
		}
	}
}

func TestParseIDTakesOnlyTheCanonicalForm(t *testing.T) {
	for text, want := range map[string]bool{"0": true, "17": true, "07": false, "+7": false, "-1": false, "": false, "a": false} {
		if _, ok := ParseID(text); ok != want {
			t.Errorf("ParseID(%q) = %v, want %v", text, ok, want)
		}
	}
}
