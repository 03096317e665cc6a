package format

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
)

func TestBracesAreReadInTheFormatThatFits(t *testing.T) {
	formats := []Format{JSON, YSON, YAML}
	for src, want := range map[string]string{
		`{"port": 80}`:                  "{port: 80}",
		"{port=80}":                     "{port: 80}",
		"{port: 80, args: [-v, a=b]}":   `{port: 80, args: ["-v", "a=b"]}`,
		`{"port": 80, "a=b": null,} # `: `{port: 80, "a=b": null}`,
	} {
		docs, _, err := ReadFirst(formats, "f", src, limits.Default())
		require.NoError(t, err, src)
		assert.Equal(t, want, docs[0].String())
	}
	for src, want := range map[string]string{
		"{port=80, host=a}":    "f:1:9: YSON has no commas",
		"{port=80; host}":      `f:1:15: YSON needs "=" after the key`,
		"{port: 80, port: 81}": "f:1:12: duplicate key",
		`{"a": [1}`:            `f:1:9: JSON needs "," or "]"`,
	} {
		_, _, err := ReadFirst(formats, "f", src, limits.Default())
		assert.ErrorContains(t, err, want, src)
	}
}
