package db

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fvbommel/sortorder"
	"github.com/stretchr/testify/require"
)

func randomKeyParts(random *rand.Rand, alphabet string) []string {
	parts := make([]string, 1+random.IntN(3))
	for i := range parts {
		for range random.IntN(4) {
			parts[i] += string(alphabet[random.IntN(len(alphabet))])
		}
	}
	return parts
}

func TestKeysSortNaturallyPartByPart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		a, b := randomKeyParts(random, "0012a-"), randomKeyParts(random, "0012a-")
		want := slices.CompareFunc(a, b, sortorder.NaturalCompare)
		got := compareKeys(Key(a...), Key(b...))
		require.Equal(t, want, cmp.Compare(got, 0), "%q against %q", a, b)
	}
}

func TestKeysKeepAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 10_000 {
		parts := randomKeyParts(random, "\x00\x01\x02a/")
		key := Key(parts...)
		require.Equal(t, parts, SplitKey(key))
		require.Equal(t, len(parts) > 1, strings.HasPrefix(key, Under(parts[0])), "whether %q lies under its first part", parts)
	}
}
