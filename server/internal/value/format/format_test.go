package format

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

var readable = []Format{YSON, JSON, YAML, TOML}

func mustRead(t testing.TB, f Format, data []byte) *value.Value {
	t.Helper()
	docs, _, err := f.Read("f", data, limits.Default())
	require.NoError(t, err, "reading %s %q", f, data)
	require.Len(t, docs, 1, "reading %s %q", f, data)
	return docs[0]
}

func mustWrite(t testing.TB, f Format, v *value.Value) []byte {
	t.Helper()
	data, err := f.Write(v)
	require.NoError(t, err, "writing %v", v)
	return data
}

func scenarios(t testing.TB, name string) *value.Value {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return mustRead(t, YAML, data)
}

func TestRead(t *testing.T) {
	for _, group := range scenarios(t, "read.yaml").Entries() {
		for _, c := range group.Value.Entries() {
			docs, _, err := Format(group.Key).Read("f", []byte(c.Key), limits.Default())
			if want := c.Value.Text(); err != nil {
				assert.Regexp(t, "^"+regexp.QuoteMeta(want), err.Error(), c.Pos())
				assert.NotContains(t, err.Error(), "hunter2", c.Pos())
			} else {
				assert.Equal(t, want, docs[0].String(), c.Pos())
			}
		}
	}
}

func TestWrite(t *testing.T) {
	for _, group := range scenarios(t, "write.yaml").Entries() {
		for _, c := range group.Value.Entries() {
			got, err := Format(c.Key).Write(mustRead(t, YSON, []byte(group.Key)))
			if err != nil {
				got = []byte(err.Error())
			}
			assert.Equal(t, c.Value.Text(), string(got), c.Pos())
		}
	}
}

func TestKeysAndValuesKnowTheirPlaces(t *testing.T) {
	for f, src := range map[Format]string{
		YSON: "{a={\n\"é\"= [ 7]}}", JSON: "{\"a\":{\n\"é\": [ 7]}}", YAML: "a: {\n\"é\": [ 7]}", TOML: "[a]\n\"é\"= [ 7]",
	} {
		e := mustRead(t, f, []byte(src)).Get("a").Entries()[0]
		assert.Equal(t, "f:2:1 f:2:8", fmt.Sprint(e.Pos(), e.Value.Items()[0].Pos()), f)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	want := mustRead(t, YSON, []byte(`{a={b="é\n"};c=[1]}`))
	for _, f := range readable {
		for _, clean := range []string{string(mustWrite(t, f, want)), " \n"} {
			windows := strings.ReplaceAll(clean, "\n", "\r\n")
			saved := []string{windows, text.BOM + clean}
			for _, e := range unicode.All {
				encoded, err := e.NewEncoder().String(windows)
				require.NoError(t, err)
				saved = append(saved, encoded)
			}
			for _, data := range saved {
				docs, _, err := f.Read("f", []byte(data), limits.Default())
				require.NoError(t, err, "%s %q", f, data)
				if clean == " \n" {
					assert.Empty(t, docs, "%s %q", f, data)
					continue
				}
				require.Len(t, docs, 1, "%s %q", f, data)
				assert.True(t, value.Equal(docs[0], want), "%s %q is read as %v", f, data, docs[0])
			}
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	v := mustRead(t, YSON, []byte("{a={b=[[1;2]]};c=[{d=1};{}]}")) // 10 values, 4 deep
	for _, f := range readable {
		for _, c := range []struct{ values, depth int }{{10, 4}, {9, 4}, {10, 3}} {
			l := limits.Default()
			l.Values, l.Depth = c.values, c.depth
			_, _, err := f.Read("f", mustWrite(t, f, v), l)
			if c.values == 10 && c.depth == 4 {
				assert.NoError(t, err, f)
			} else {
				assert.Equal(t, problem.Exhausted, problem.ClassOf(err), "%s with %+v: %v", f, c, err)
			}
		}
	}
}

func TestNestingBombs(t *testing.T) {
	for src, f := range map[string]Format{
		strings.Repeat("[", 1<<20): JSON, strings.Repeat("<a=", 1<<20): YSON,
		"a=" + strings.Repeat("[", 1<<20): TOML, strings.Repeat("a.", 1<<20) + "a=1": TOML,
	} {
		_, _, err := f.Read("f", []byte(src), limits.Default())
		assert.Equal(t, problem.Exhausted, problem.ClassOf(err), "%s %.9s...: %v", f, src, err)
	}
}

func TestNames(t *testing.T) {
	for file, want := range map[string]Format{"a.b/c.YML": YAML, ".env": Env, "x.properties": Properties, "json": "", "a.conf": ""} {
		got, ok := OfFile(file)
		assert.Equal(t, want, got, file)
		assert.Equal(t, want != "", ok, file)
	}
	_, err := Named("tmol")
	assert.ErrorContains(t, err, `did you mean "toml"`)
}

func TestTooManyValuesAreRefusedWithoutBeingBuilt(t *testing.T) {
	l := limits.Default()
	l.Values = 200_000
	many := func(item string) string { return strings.Repeat(item, l.Values) }
	for src, f := range map[string]Format{
		"[" + many("1,") + "1]": JSON, "[" + many("{};") + "]": YSON, "a = [" + many("1,") + "]": TOML,
		many("- 1\n"): YAML, "&anchor\n" + many("- 1\n"): YAML,
	} {
		var err error
		allocations := testing.AllocsPerRun(1, func() {
			_, _, err = f.ReadString("f", src, l)
		})
		assert.Equal(t, problem.Exhausted, problem.ClassOf(err), "%s %.9q: %v", f, src, err)
		assert.LessOrEqual(t, allocations, 100.0, "%s %.9q", f, src)
	}
}

func TestPunctuationInTextCountsForNothing(t *testing.T) {
	l := limits.Default()
	l.Values, l.Depth = 3, 1
	noise := strings.Repeat("[{a.b=c, d: e;<", 100_000)
	for src, f := range map[string]Format{
		`{"a": "\"` + noise + `"}`: JSON, `{a="\"` + noise + `"}`: YSON, "a: '" + noise + "'": YAML,
		`a = """"\"` + noise + `""""` + "\nb = '" + noise + `\' # ` + noise: TOML,
	} {
		_, _, err := f.ReadString("f", src, l)
		assert.NoError(t, err, f)
	}
}
