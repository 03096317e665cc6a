package tosca

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
)

func TestPureFunctions(t *testing.T) {
	for call, want := range map[string]string{
		`$concat: [a, 1.10, true]`:                         `"a1.10true"`,
		`$concat: [[a], [b, c]]`:                           `["a", "b", "c"]`,
		`$concat: [a, null]`:                               ``,
		`$join: [[a, 2]]`:                                  `"a2"`,
		`$join: [a, b]`:                                    `error: a list is needed`,
		`$token: ["a,,b", ",", 2]`:                         `"b"`,
		`$token: [a-*-b, -*-, 1]`:                          `"b"`,
		`$length: [größe]`:                                 `5`,
		`$and: [true, {$not: [false]}]`:                    `true`,
		`$or: [false, false]`:                              `false`,
		`$or: [null, true]`:                                `true`,
		`$and: [true, 3]`:                                  `error: true or false is needed`,
		`$xor: [true, true]`:                               `false`,
		`$equal: [{a: [1]}, {a: [1.0]}]`:                   `true`,
		`$equal: ["1", 1]`:                                 `false`,
		`$greater_than: [1 GB, 999 MB]`:                    `true`,
		`$less_than: [9007199254740992, 9007199254740993]`: `true`,
		`$less_or_equal: [b, a]`:                           `false`,
		`$less_than: [1, a]`:                               `error: cannot be compared`,
		`$less_than: [.nan, 1]`:                            `false`,
		`$greater_or_equal: [1, .nan]`:                     `false`,
		`$in_range: [.nan, [UNBOUNDED, 1]]`:                `false`,
		`$matches: [abc, "^.{1,2048}$"]`:                   `true`,
		`$valid_values: [2, [1, 2]]`:                       `true`,
		`$matches: [abc, b]`:                               `true`,
		`$has_prefix: [[a, b], [b]]`:                       `false`,
		`$has_suffix: [[a, b], [b]]`:                       `true`,
		`$contains: [[a, b, c], [b, c]]`:                   `true`,
		`$contains: [[a], [a, b]]`:                         `false`,
		`$has_entry: [{k: v}, v]`:                          `true`,
		`$has_key: [{k: v}, v]`:                            `false`,
		`$has_all_entries: [[1, 2], [2.0, 3]]`:             `false`,
		`$has_any_entry: [[1, 2], [2.0, 3]]`:               `true`,
		`$has_all_keys: [{1: a, b: c}, [1, b]]`:            `true`,
		`$has_any_key: [{a: b}, []]`:                       `false`,
		`$union: [[b, a, b], [c, a]]`:                      `["b", "a", "c"]`,
		`$intersection: [[b, a, b], [c, a]]`:               `["a"]`,
		`$sum: [1, 2, 3]`:                                  `6`,
		`$sum: [1, 0.5]`:                                   `1.5`,
		`$sum: [1 GB, 500 MB]`:                             `"1.5 GB"`,
		`$sum: [1 GB, 1]`:                                  `error: some arguments have a unit`,
		`$sum: [1 GB, 1 s]`:                                `error: cannot be converted`,
		`$sum: [9223372036854775807, 1]`:                   `error: too large`,
		`$difference: [0.3 s, 100 ms]`:                     `"0.2 s"`,
		`$product: [2 GiB, 3]`:                             `"6 GiB"`,
		`$product: [2 GiB, 3 GiB]`:                         `error: without a unit`,
		`$quotient: [7, 2]`:                                `3.5`,
		`$quotient: [7, 0]`:                                `error: the divisor is zero`,
		`$remainder: [7, 2]`:                               `1`,
		`$round: [3.5]`:                                    `3`,
		`$round: [3.53]`:                                   `4`,
		`$floor: [-1.5]`:                                   `-2`,
		`$ceil: [1.1]`:                                     `2`,
		`$ceil: [.nan]`:                                    `error: too large`,
	} {
		text := v20 + "node_types: {N: {}}\nservice_template: {node_templates: {n: {type: N, properties: {p: {" + call + "}}}}}"
		template, _, err := Load(textBundle(text), limits.Default())
		if message, refused := strings.CutPrefix(want, "error: "); refused {
			assert.ErrorContains(t, err, message, call)
		} else if assert.NoError(t, err, call) {
			assert.Equal(t, want, facts(template)["n.p"], call)
		}
	}
}

func TestVersionsInOrder(t *testing.T) {
	rising := []string{"1", "1.2.3.alpha-9", "1.2.3.alpha-10", "1.2.3.beta", "1.2.3", "1.9", "1.10", "10.0"}
	for i, a := range rising {
		for j, b := range rising {
			order, err := compareVersions(a, b)
			require.NoError(t, err, "%s against %s", a, b)
			assert.Equal(t, i < j, order < 0, "%s against %s", a, b)
			assert.Equal(t, i > j, order > 0, "%s against %s", a, b)
		}
	}
}

func TestLargeRepetitionsKeepTheirBounds(t *testing.T) {
	for _, c := range []struct {
		pattern, unit string
		least, most   int
	}{
		{`.{1,2048}`, "x", 1, 2048},
		{`[a-c\]{]{1200}`, "{", 1200, 1200},
		{`(?:ab|\(){1001,1100}?`, "ab", 1001, 1100},
		{`\p{L}{1500,}`, "é", 1500, Unbounded},
		{`([a-z]{1,63}\.){2,127}`, "abc.", 2, 127},
	} {
		pattern, split, err := compilePattern("^(?:" + c.pattern + ")$")
		require.NoError(t, err, c.pattern)
		assert.True(t, split, c.pattern)
		for _, n := range []int{c.least - 1, c.least, min(c.most, 2500), min(c.most, 2500) + 1} {
			assert.Equal(t, c.least <= n && n <= c.most, pattern.MatchString(strings.Repeat(c.unit, n)), "%s on %d", c.pattern, n)
		}
	}
}
