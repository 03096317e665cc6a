package tosca

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

var textFunctions = []*function{
	{name: "concat", max: Unbounded, apply: concat},
	{name: "join", min: 1, max: 2, apply: join},
	{name: "token", min: 3, max: 3, apply: token},
	{name: "length", min: 1, max: 1, byType: true, apply: length},
	{name: "matches", min: 2, max: 2, apply: matches},
	{name: "has_prefix", min: 2, max: 2, apply: hasRun(strings.HasPrefix, func(int) (int, int) { return 0, 0 })},
	{name: "has_suffix", min: 2, max: 2, apply: hasRun(strings.HasSuffix, func(spare int) (int, int) { return spare, spare })},
	{name: "contains", min: 2, max: 2, apply: hasRun(strings.Contains, func(spare int) (int, int) { return 0, spare })},
}

func isList(v *value.Value) bool { return v.Kind() == value.List }

func allLists(values []*value.Value) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v *value.Value) bool { return !isList(v) })
}

// concat joins text, or makes one list of several.
func concat(c call) (*value.Value, error) {
	if !allLists(c.args) {
		return joined(c.args, "", c.limits)
	}
	var items []*value.Value
	for _, list := range c.args {
		if len(items)+list.Len() > c.limits.Values {
			return nil, fmt.Errorf("the list would have more than %d items", c.limits.Values)
		}
		items = append(items, list.Items()...)
	}
	return value.NewList(items), nil
}

func join(c call) (*value.Value, error) {
	if !isList(c.args[0]) {
		return nil, needs("a list", c.args[0])
	}
	delimiter := ""
	if len(c.args) > 1 {
		if !c.args[1].IsScalar() {
			return nil, needs("a delimiter", c.args[1])
		}
		delimiter = c.args[1].Text()
	}
	return joined(c.args[0].Items(), delimiter, c.limits)
}

// joined gives scalars as they were written, and a list or map as JSON.
func joined(parts []*value.Value, delimiter string, lim limits.Limits) (*value.Value, error) {
	texts, size := make([]string, len(parts)), 0
	for i, part := range parts {
		if part.IsNull() {
			return nil, nil
		}
		if texts[i] = part.Text(); !part.IsScalar() {
			encoded, err := json.WriteInOrder(part)
			if err != nil {
				return nil, err
			}
			texts[i] = strings.TrimSpace(string(encoded))
		}
		if size += len(texts[i]) + len(delimiter); size > lim.UnpackedBytes {
			return nil, limits.UnpackedBytes.Exceeded(problem.Pos{}, "bytes of text", lim.UnpackedBytes)
		}
	}
	return value.NewString(strings.Join(texts, delimiter)), nil
}

// token splits at the separator if the text holds it whole, and else at each of its characters.
func token(c call) (*value.Value, error) {
	text, separator, index := textOf(c.args[0]), textOf(c.args[1]), asInteger(c.args[2])
	switch {
	case !c.args[0].IsScalar():
		return nil, needs("text", c.args[0])
	case separator == "":
		return nil, needs("a separator", c.args[1])
	case index.Kind() != value.Int:
		return nil, needs("an index", c.args[2])
	}
	tokens := strings.SplitSeq(text, separator)
	if !strings.Contains(text, separator) && text != "" {
		separates := map[rune]bool{}
		for _, r := range separator {
			separates[r] = true
		}
		tokens = strings.FieldsFuncSeq(text, func(r rune) bool { return separates[r] })
	}
	count := int64(0)
	for t := range tokens {
		if count == index.Int() {
			return value.NewString(t), nil
		}
		count++
	}
	return nil, fmt.Errorf("there is no token %d: the text has %d, counted from 0", index.Int(), count)
}

func length(c call) (*value.Value, error) {
	v := c.args[0]
	if data, err := decodeBytes(v); c.schema.base() == bytesType && err == nil {
		return value.NewInt(int64(len(data))), nil
	}
	if v.IsScalar() {
		return value.NewInt(int64(utf8.RuneCountInString(v.Text()))), nil
	}
	return value.NewInt(int64(v.Len())), nil
}

func matches(c call) (*value.Value, error) {
	pattern, _, err := compilePattern(textOf(c.args[1]))
	if err != nil {
		return nil, err
	}
	return matcher(pattern).apply(c)
}

// matcher is `matches` for a pattern that is known in advance.
func matcher(pattern *regexp.Regexp) *function {
	return &function{name: "matches", apply: func(c call) (*value.Value, error) {
		if !c.args[0].IsScalar() {
			return nil, needs("text", c.args[0])
		}
		return value.NewBool(pattern.MatchString(c.args[0].Text())), nil
	}}
}

// hasRun makes a test for text within text, or a run of items within a list. starts gives
// the first and last place where the run may start, from how much longer the list is.
func hasRun(inText func(text, part string) bool, starts func(spare int) (int, int)) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		whole, part := c.args[0], c.args[1]
		if whole.IsScalar() && part.IsScalar() {
			return value.NewBool(inText(whole.Text(), part.Text())), nil
		}
		if !isList(whole) {
			return nil, needs("text or a list", whole)
		}
		items, run := whole.Items(), itemsOf(part)
		if len(items)*len(run)/stepsPerValue > c.limits.Values {
			return nil, errors.New("the lists are too long to search one for the other")
		}
		same := func(a, b *value.Value) bool { return equal(a, b, c.schema.ofEntries()) }
		for at, last := starts(len(items) - len(run)); len(run) <= len(items) && at <= last; at++ {
			if slices.EqualFunc(items[at:at+len(run)], run, same) {
				return value.NewBool(true), nil
			}
		}
		return value.NewBool(false), nil
	}
}
