package format

import (
	stdjson "encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	gotoml "github.com/pelletier/go-toml/v2"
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
	if err != nil || len(docs) != 1 {
		t.Fatalf("reading %s %q: %d documents, %v", f, data, len(docs), err)
	}
	return docs[0]
}

func mustWrite(t testing.TB, f Format, v *value.Value) []byte {
	t.Helper()
	data, err := f.Write(v)
	if err != nil {
		t.Fatalf("writing %v: %v", v, err)
	}
	return data
}

func scenarios(t testing.TB, name string) *value.Value {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return mustRead(t, YAML, data)
}

func TestRead(t *testing.T) {
	for _, group := range scenarios(t, "read.yaml").Entries() {
		for _, c := range group.Value.Entries() {
			docs, _, err := Format(group.Key).Read("f", []byte(c.Key), limits.Default())
			switch want := c.Value.Text(); {
			case err != nil && (!strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2")):
				t.Errorf("line %d: got %v, want %s", c.Pos().Line, err, want)
			case err == nil && docs[0].String() != want:
				t.Errorf("line %d: got %v, want %s", c.Pos().Line, docs[0], want)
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
			if string(got) != c.Value.Text() {
				t.Errorf("line %d:\n got %q\nwant %q", c.Pos().Line, got, c.Value.Text())
			}
		}
	}
}

func TestKeysAndValuesKnowTheirPlaces(t *testing.T) {
	for f, src := range map[Format]string{
		YSON: "{a={\n\"é\"= [ 7]}}", JSON: "{\"a\":{\n\"é\": [ 7]}}", YAML: "a: {\n\"é\": [ 7]}", TOML: "[a]\n\"é\"= [ 7]",
	} {
		e := mustRead(t, f, []byte(src)).Get("a").Entries()[0]
		if got := fmt.Sprint(e.Pos(), e.Value.Items()[0].Pos()); got != "f:2:1 f:2:8" {
			t.Errorf("%s: got %s", f, got)
		}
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
				if err != nil {
					t.Fatal(err)
				}
				saved = append(saved, encoded)
			}
			for _, data := range saved {
				docs, _, err := f.Read("f", []byte(data), limits.Default())
				if blank := clean == " \n"; err != nil || blank != (len(docs) == 0) || !blank && !value.Equal(docs[0], want) {
					t.Errorf("%s %q: got %v, %v", f, data, docs, err)
				}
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
			if within := c.values == 10 && c.depth == 4; within && err != nil || !within && problem.ClassOf(err) != problem.Exhausted {
				t.Errorf("%s with %+v: got %v", f, c, err)
			}
		}
	}
}

func TestNestingBombs(t *testing.T) {
	for src, f := range map[string]Format{
		strings.Repeat("[", 1<<20): JSON, strings.Repeat("<a=", 1<<20): YSON,
		"a=" + strings.Repeat("[", 1<<20): TOML, strings.Repeat("a.", 1<<20) + "a=1": TOML,
	} {
		if _, _, err := f.Read("f", []byte(src), limits.Default()); problem.ClassOf(err) != problem.Exhausted {
			t.Errorf("%s %.9s...: got %v", f, src, err)
		}
	}
}

func TestNames(t *testing.T) {
	for file, want := range map[string]Format{"a.b/c.YML": YAML, ".env": Env, "x.properties": Properties, "json": "", "a.conf": ""} {
		if got, ok := OfFile(file); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t", file, got, ok)
		}
	}
	if _, err := Named("tmol"); err == nil || !strings.Contains(err.Error(), `did you mean "toml"`) {
		t.Errorf("got %v", err)
	}
}

// fuzzReader checks that f gives a placed error or a value that survives being written,
// and that it reads nothing which another parser does not find valid.
func fuzzReader(fuzz *testing.F, f Format, valid func([]byte) bool) {
	for src := range scenarios(fuzz, "read.yaml").Get(string(f)).Keys() {
		fuzz.Add([]byte(src))
	}
	fuzz.Fuzz(func(t *testing.T, data []byte) {
		docs, _, err := f.Read("f", data, limits.Default())
		if err != nil && problem.Of(err)[0].Pos.Column == 0 {
			t.Fatalf("the error has no place: %v", err)
		}
		for _, doc := range docs {
			if back := mustRead(t, YSON, mustWrite(t, YSON, doc)); !value.Equal(back, doc) {
				t.Fatalf("%v comes back as %v", doc, back)
			}
		}
		if src, _ := text.Decode("f", data); len(docs) > 0 && !valid([]byte(src)) {
			t.Fatalf("%q is read, but is not valid", src)
		}
	})
}

func FuzzYSON(f *testing.F) { fuzzReader(f, YSON, func([]byte) bool { return true }) }

func FuzzJSON(f *testing.F) { fuzzReader(f, JSON, stdjson.Valid) }

func FuzzTOML(f *testing.F) {
	fuzzReader(f, TOML, func(data []byte) bool {
		// Berth also reads integers above int64.
		err := gotoml.Unmarshal(data, new(any))
		return err == nil || strings.Contains(err.Error(), "too large") || strings.Contains(err.Error(), "out of range")
	})
}

func TestTooManyValuesAreRefusedWithoutBeingBuilt(t *testing.T) {
	l := limits.Default()
	l.Values = 200_000
	many := func(item string) string { return strings.Repeat(item, l.Values) }
	for src, f := range map[string]Format{
		"[" + many("1,") + "1]": JSON, "[" + many("{};") + "]": YSON, "a = [" + many("1,") + "]": TOML,
		many("- 1\n"): YAML, "&anchor\n" + many("- 1\n"): YAML,
	} {
		allocations := testing.AllocsPerRun(1, func() {
			if _, _, err := f.ReadString("f", src, l); problem.ClassOf(err) != problem.Exhausted {
				t.Errorf("%s %.9q: got %v", f, src, err)
			}
		})
		if allocations > 100 {
			t.Errorf("%s %.9q: %v allocations", f, src, allocations)
		}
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
		if _, _, err := f.ReadString("f", src, l); err != nil {
			t.Errorf("%s: %v", f, err)
		}
	}
}
