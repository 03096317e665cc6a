package format

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	burntsushi "github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	goyaml "go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// generator makes random values that a format can hold.
type generator struct {
	*rand.Rand
	format Format
}

var awkwardText = []string{
	"", " ", "a", "Key_1", "no", "Y", "null", "~", "true", "1", "007", "1.10", "1e3", "0x1F", "12:30", "2024-01-02",
	".inf", "<<", "=", "-", "- ", ": ", ":", " #", "/a:b", "'", `"`, `\`, "\n", "\n", "\r\n", "\t", "\x00", "\x1b", "\x7f",
	"$(touch pwned)", "`id`", "${HOME}", "</script>&", "é", "日本語", "😀", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFD",
	"__proto__", "{", "]", "*a", "&a", "!t", "%", "---", "...", strings.Repeat("long ", 300),
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) text() string {
	var s string
	for range 1 + g.IntN(3)*g.IntN(3) {
		s += pick(g, awkwardText...)
	}
	if g.format == YSON && g.IntN(5) == 0 {
		s += "\xff7"
	}
	return s
}

func (g generator) scalar() *value.Value {
	switch kind := g.IntN(9); {
	case kind == 0 && g.format != TOML:
		return value.NewNull()
	case kind == 1:
		return value.NewBool(g.IntN(2) == 0)
	case kind == 2:
		return value.NewInt(pick(g, 0, -1, 1234567, 1<<53+1, math.MinInt64, math.MaxInt64, g.Int64()))
	case kind == 3 && g.format == YSON:
		return value.NewUint(pick(g, 0, g.Uint64()))
	case kind == 3 && g.format != TOML:
		return value.NewUint(g.Uint64() | 1<<63)
	case kind == 4:
		return value.NewDouble(g.double())
	default:
		return value.NewString(g.text())
	}
}

func (g generator) double() float64 {
	for {
		f := pick(g, 5, 0.1, 1e6, 1e-7, 1e21, math.Copysign(0, -1), math.MaxFloat64, math.SmallestNonzeroFloat64,
			math.NaN(), math.Inf(-1), g.NormFloat64(), math.Float64frombits(g.Uint64()))
		// From JSON, a whole double with no exponent reads back as an integer.
		lost := math.IsNaN(f) || math.IsInf(f, 0) || f == math.Trunc(f) && math.Abs(f) < 1e21
		if !lost || g.format != JSON {
			return f
		}
	}
}

func (g generator) mapping(depth int) *value.Value {
	var m value.MapBuilder
	for range g.IntN(5) {
		m.Set(value.Entry{Key: g.text(), Value: g.value(depth - 1)})
	}
	return value.NewMap(m.Entries())
}

func (g generator) value(depth int) *value.Value {
	v := g.scalar()
	switch kind := g.IntN(5); {
	case depth <= 0:
		return v
	case kind == 0:
		v = g.mapping(depth)
	case kind <= 2:
		items := make([]*value.Value, g.IntN(4))
		for i := range items {
			if items[i] = g.value(depth - 1); kind == 2 {
				items[i] = g.mapping(depth - 1)
			}
		}
		v = value.NewList(items)
	}
	if g.format != TOML && g.IntN(8) == 0 {
		return v.WithAttrs(g.mapping(1))
	}
	return v
}

// documents returns the same maps on every run, none of them empty.
func documents(f Format, count int) []*value.Value {
	g := generator{rand.New(rand.NewPCG(5, 8)), f}
	var docs []*value.Value
	for len(docs) < count {
		if doc := g.mapping(4); doc.Len() > 0 {
			docs = append(docs, doc)
		}
	}
	return docs
}

// native converts v to what Go's decoders give.
func native(v *value.Value) any {
	switch v = value.UnfoldAttributes(v); v.Kind() {
	case value.Map:
		m := map[string]any{}
		for _, e := range v.Entries() {
			m[e.Key] = native(e.Value)
		}
		return m
	case value.List:
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, native(item))
		}
		return items
	default:
		return map[value.Kind]any{
			value.Bool: v.Bool(), value.Int: v.Int(), value.Uint: v.Uint(), value.Double: v.Double(), value.String: v.Text(),
		}[v.Kind()]
	}
}

func TestWritingAndReadingGivesTheSameValue(t *testing.T) {
	for _, f := range readable {
		for _, doc := range documents(f, 500) {
			data := mustWrite(t, f, doc)
			back := mustRead(t, f, data)
			require.True(t, value.Equal(back, doc), "%s: %v\ncomes back from\n%s\nas %v", f, doc, data, back)
			if f == YSON {
				require.Equal(t, string(data), string(mustWrite(t, f, back)))
			}
		}
	}
}

func TestYAMLForPeopleReadsBackTheSame(t *testing.T) {
	for _, doc := range documents(YAML, 1000) {
		data, err := yaml.WriteForPeople(doc)
		require.NoError(t, err)
		back := mustRead(t, YAML, data)
		require.True(t, value.Equal(back, doc), "%v\ncomes back from\n%s\nas %v", doc, data, back)
	}
}

// The YTsaurus operator writes with these libraries.
func TestBytesEqualThoseOfGoEncoders(t *testing.T) {
	for f, marshal := range map[Format]func(any) ([]byte, error){JSON: stdjson.Marshal, TOML: burntsushi.Marshal} {
		for _, doc := range documents(f, 500) {
			want, err := marshal(native(doc))
			require.NoError(t, err, f)
			require.Equal(t, string(want), string(mustWrite(t, f, doc)), f)
		}
	}
}

// alike hides which Go types a decoder chose for integers and arrays of tables.
func alike(decoded any) any {
	switch v := decoded.(type) {
	case int:
		return int64(v)
	case map[string]any:
		for key, item := range v {
			v[key] = alike(item)
		}
	case []any:
		for i, item := range v {
			v[i] = alike(item)
		}
	case []map[string]any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = alike(item)
		}
		return items
	}
	return decoded
}

func TestOtherParsersReadTheSameValue(t *testing.T) {
	for f, unmarshal := range map[Format]func([]byte, any) error{YAML: goyaml.Unmarshal, TOML: burntsushi.Unmarshal} {
		for _, doc := range documents(f, 500) {
			data := mustWrite(t, f, doc)
			if f == TOML && bytes.Contains(data, []byte(`"" = [`)) {
				continue // BurntSushi/toml drops items of an array under an empty key
			}
			var got map[string]any
			require.NoError(t, unmarshal(data, &got), "%s:\n%s", f, data)
			require.Empty(t, cmp.Diff(native(doc), alike(got), cmpopts.EquateNaNs()), f)
		}
	}
}

func BenchmarkReadAndWriteJSON(b *testing.B) {
	services := map[string]any{}
	for i := range 520 {
		services[fmt.Sprint("service_", i)] = map[string]any{
			"host": fmt.Sprintf("node-%d.cluster.example", i), "port": 8000 + i, "secure": i%2 == 0, "ratio": float64(i) / 8,
			"tags": []string{"edge", "eu"}, "limits": map[string]any{"cpu": 4, "memory": 1 << 30, "queue": map[string]int{"size": i, "timeout_ms": 250}},
		}
	}
	data, err := stdjson.Marshal(services)
	require.NoError(b, err)
	b.Run("berth", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		src := string(data)
		for b.Loop() {
			docs, _, err := JSON.ReadString("f", src, limits.Default())
			require.NoError(b, err)
			mustWrite(b, JSON, docs[0])
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			var m map[string]any
			require.NoError(b, stdjson.Unmarshal(data, &m))
			_, err := stdjson.Marshal(m)
			require.NoError(b, err)
		}
	})
}
