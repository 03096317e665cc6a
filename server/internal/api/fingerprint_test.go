package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"
)

func fromJSON(t *testing.T, text string) *structpb.Value {
	t.Helper()
	var v structpb.Value
	require.NoError(t, protojson.Unmarshal([]byte(text), &v))
	return &v
}

func TestFingerprintsFollowContent(t *testing.T) {
	seen := map[uint64]string{}
	for _, text := range []string{
		`null`, `0`, `""`, `"0"`, `[]`, `{}`, `[[]]`, `["ab","c"]`, `["a","bc"]`, `["c","ab"]`,
		`{"a":1,"b":2}`, `{"a":2,"b":1}`, `{"a":{"b":1}}`, `true`, `false`,
	} {
		sum := fingerprint("scope", fromJSON(t, text))
		assert.NotContains(t, seen, sum, "%s has the fingerprint of %s", text, seen[sum])
		assert.NotEqual(t, fingerprint("other", fromJSON(t, text)), sum, text)
		seen[sum] = text
	}
	// Fingerprints are stored, and are in page tokens, so every version must give this one.
	const want = 0xdc5246dfc179ea52
	assert.Equal(t, uint64(want), fingerprint("scope", fromJSON(t, `{"b":[1.5,null,true],"a":"x","c":{}}`)))
}
