package format

import (
	stdjson "encoding/json"
	"strings"
	"testing"

	gotoml "github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
	"github.com/berth-io/berth/server/internal/value/text"
)

// fuzzReader checks that f gives a placed error or a value that survives being written. It then
// passes the text and the outcome to compare, which holds them against another parser.
func fuzzReader(fuzz *testing.F, f Format, compare func(t *testing.T, src []byte, docs []*value.Value, err error)) {
	for src := range scenarios(fuzz, "read.yaml").Get(string(f)).Keys() {
		fuzz.Add([]byte(src))
	}
	fuzz.Fuzz(func(t *testing.T, data []byte) {
		docs, _, err := f.Read("f", data, limits.Default())
		if err != nil {
			require.NotZero(t, problem.Of(err)[0].Pos.Column, "the error has no place: %v", err)
		}
		for _, doc := range docs {
			back := mustRead(t, YSON, mustWrite(t, YSON, doc))
			require.True(t, value.Equal(back, doc), "%v comes back as %v", doc, back)
		}
		if compare != nil {
			src, _ := text.Decode("f", data)
			compare(t, []byte(src), docs, err)
		}
	})
}

func FuzzYSON(f *testing.F) { fuzzReader(f, YSON, nil) }

func FuzzJSON(f *testing.F) {
	fuzzReader(f, JSON, func(t *testing.T, src []byte, docs []*value.Value, err error) {
		if problem.ClassOf(err) == problem.Invalid && stdjson.Valid(src) {
			require.Regexp(t, "duplicate key|out of range|surrogate pair", err.Error(), "valid JSON is refused")
		}
		if len(docs) == 0 {
			return
		}
		// Outside configuration files, $attributes is a key like any other.
		doc, err := json.Read("f", src, json.Options{Limits: limits.Default()})
		require.NoError(t, err)
		require.JSONEq(t, string(src), string(mustWrite(t, JSON, doc)))
	})
}

func FuzzTOML(f *testing.F) {
	fuzzReader(f, TOML, func(t *testing.T, src []byte, docs []*value.Value, _ error) {
		// Berth also reads integers above int64.
		err := gotoml.Unmarshal(src, new(any))
		if len(docs) > 0 && err != nil && !strings.Contains(err.Error(), "too large") {
			require.ErrorContains(t, err, "out of range", "%q is read, but is not valid", src)
		}
	})
}
