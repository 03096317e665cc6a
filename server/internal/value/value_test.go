package value

import (
	"math"
	"strconv"
	"testing"

	"github.com/berth-io/berth/server/internal/problem"
)

func mapOf(keys ...string) *Value {
	var m MapBuilder
	for _, key := range keys {
		m.Set(Entry{Key: key, Value: NewString(key)})
	}
	return NewMap(m.Entries())
}

func TestAbsentValueAnswersEveryQuestion(t *testing.T) {
	v := NewInt(1).Get("a").Get("b")
	if v.Kind() != Absent || !v.IsNull() || v.IsScalar() || v.Len() != 0 || v.Text() != "" || v.Attrs() != nil ||
		v.Bool() || v.Int() != 0 || v.Quoted() || v.Pos() != (problem.Pos{}) {
		t.Errorf("got %v", v)
	}
}

func TestMapsOfEverySize(t *testing.T) {
	var keys []string
	for size := 1; size <= 2*largestScannedMap; size++ {
		keys = append(keys, strconv.Itoa(size))
		m := mapOf(append(keys, keys...)...)
		for i, key := range keys {
			if m.Find(key) != i || m.Get(key).Text() != key {
				t.Fatalf("%v: key %s is at %d", m, key, m.Find(key))
			}
		}
		if repeat, _ := FindRepeat(m.Entries()); repeat != nil || m.Len() != size || m.Get("other") != nil {
			t.Fatalf("got %v from %d keys", m, size)
		}
		entries := append(m.Entries(), Entry{Key: "1"})
		if repeat, first := FindRepeat(entries); repeat != &entries[size] || first != &entries[0] {
			t.Fatalf("the repeat among %d keys is missed", size)
		}
	}
}

func TestEqual(t *testing.T) {
	distinct := []*Value{
		nil, NewNull(), NewBool(false), NewInt(0), NewUint(0), NewDouble(0), NewDouble(math.Copysign(0, -1)),
		NewDouble(math.NaN()), NewString(""), NewString("0"), NewList(nil), NewList([]*Value{NewNull()}),
		NewList([]*Value{NewInt(0)}), mapOf(), mapOf("a"), mapOf("b"), mapOf("a", "b"),
		NewInt(0).WithAttrs(mapOf("a")), NewInt(0).WithAttrs(mapOf("b")),
	}
	for i, a := range distinct {
		for j, b := range distinct {
			if Equal(a, b) != (i == j) {
				t.Errorf("Equal(%v, %v) = %t", a, b, i != j)
			}
		}
	}
	build := NewBuilder("f", 1)
	for _, pair := range [][2]*Value{
		{mapOf("a", "b"), mapOf("b", "a")},
		{NewDouble(math.NaN()), NewDouble(-math.NaN())},
		{NewInt(7), build.Int(build.Place(1, 2), "007", 7)},
		{NewInt(7), NewInt(7).WithAttrs(mapOf())},
	} {
		if !Equal(pair[0], pair[1]) {
			t.Errorf("%v and %v differ", pair[0], pair[1])
		}
	}
}

func TestSortKeysLeavesItsInput(t *testing.T) {
	v := NewList([]*Value{mapOf("b", "a").WithAttrs(mapOf("y", "x"))})
	sorted := SortKeys(v)
	if got, want := sorted.String()+v.String(), `[<x: "x", y: "y">{a: "a", b: "b"}][<y: "y", x: "x">{b: "b", a: "a"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPath(t *testing.T) {
	hosts := Path{}.Key("db").Key("hosts").Index(0)
	label, attr := hosts.Key("a.b/c"), hosts.Attr("append")
	for got, want := range map[string]string{
		Path{}.String(): ".", label.String(): `db.hosts[0]."a.b/c"`, attr.String(): "db.hosts[0].@append",
		label.Pointer(): "/db/hosts/0/a.b~1c", attr.Pointer(): "/db/hosts/0/@append",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
