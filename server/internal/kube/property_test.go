package kube

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

var awkwardTexts = []string{"", "yes", "n", "0644", "1e3", "12:30", "~", "---", "a\n---\nb", "a\n\n", " a\nb", "# Namespace: x\n", "é: {"}

func randomValue(r *rand.Rand, depth int) *value.Value {
	switch kind := r.IntN(5); {
	case kind == 0:
		return value.NewInt(r.Int64N(5))
	case kind <= 2 || depth == 0:
		return value.NewString(awkwardTexts[r.IntN(len(awkwardTexts))])
	case kind == 3:
		items := make([]*value.Value, r.IntN(4))
		for i := range items {
			items[i] = randomValue(r, depth-1)
		}
		return value.NewList(items)
	}
	v := value.NewMap(nil)
	for range r.IntN(4) {
		v = With(v, randomValue(r, depth-1), awkwardTexts[r.IntN(len(awkwardTexts))])
	}
	return v
}

func objectWith(name string, spec *value.Value) *Object {
	v := With(With(nil, spec, "spec"), value.NewString(name), "metadata", "name")
	return NewObject(With(With(v, value.NewString("A"), "kind"), value.NewString("v1"), "apiVersion"))
}

func TestAStreamReadsBackInAnyOrderAndAsKubectlReadsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		s := Stream{Namespace: "shop"}
		for i := range 1 + r.IntN(4) {
			s.Objects = append(s.Objects, objectWith(fmt.Sprint("o", i), randomValue(r, 3)))
		}
		content, err := s.Write()
		require.NoError(t, err)
		_, documents := split(content)
		for i, o := range s.Objects {
			want, err := json.Write(o.Value)
			require.NoError(t, err)
			got, err := k8syaml.YAMLToJSON([]byte(documents[i]))
			require.NoError(t, err)
			require.JSONEq(t, string(want), string(got))
		}
		r.Shuffle(len(s.Objects), func(i, j int) { s.Objects[i], s.Objects[j] = s.Objects[j], s.Objects[i] })
		shuffled, err := s.Write()
		require.NoError(t, err)
		require.Equal(t, content, shuffled)
		_, read, err := ReadDifferent("", content)
		require.NoError(t, err)
		require.Empty(t, Diff(s, read, nil), content)
	}
}

func TestOneItemPutInOrTakenOutIsOneChange(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		items := make([]*value.Value, r.IntN(8))
		for i := range items {
			items[i] = randomValue(r, 1)
		}
		more := slices.Insert(slices.Clone(items), r.IntN(len(items)+1), randomValue(r, 1))
		short := Stream{Objects: []*Object{objectWith("a", value.NewList(items))}}
		long := Stream{Objects: []*Object{objectWith("a", value.NewList(more))}}
		grown, shrunk := Diff(short, long, nil), Diff(long, short, nil)
		require.Len(t, grown, 1)
		require.Len(t, shrunk, 1)
		require.True(t, grown[0].Added && shrunk[0].Removed)
	}
}
