package helm

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// MergeValues merges documents as `helm -f a -f b` does: maps by key, and anything else by
// taking the later. A null stays, so that it can remove one of the chart's own values.
func MergeValues(documents ...*value.Value) *value.Value {
	var merged value.MapBuilder
	for _, document := range documents {
		for _, e := range document.Entries() {
			if e.Typed {
				e.Key, e.Typed = kube.Meaning(e.Key), false
			}
			if e.Value.Kind() == value.Map {
				var earlier *value.Value
				if found := merged.Find(e.Key); found != nil {
					earlier = found.Value
				}
				e.Value = MergeValues(earlier, e.Value).At(e.Value.Place())
			}
			merged.Set(e)
		}
	}
	return value.NewMap(merged.Entries())
}

// toHelm returns v as Helm would have read it from a file, in which every number is a float.
func toHelm(v *value.Value) any {
	switch v.Kind() {
	case value.Bool:
		return v.Bool()
	case value.Int:
		return float64(v.Int())
	case value.Uint:
		return float64(v.Uint())
	case value.Double:
		return v.Double()
	case value.String:
		return v.Text()
	case value.List:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = toHelm(item)
		}
		return items
	case value.Map:
		return toTable(v)
	default:
		return nil
	}
}

func toTable(v *value.Value) map[string]any {
	table := make(map[string]any, v.Len())
	for _, e := range v.Entries() {
		if e.Typed {
			e.Key = kube.Meaning(e.Key)
		}
		table[e.Key] = toHelm(e.Value)
	}
	return table
}

func fromHelm(v any) *value.Value {
	switch v := v.(type) {
	case bool:
		return value.NewBool(v)
	case float64:
		if whole := int64(v); float64(whole) == v {
			return value.NewInt(whole)
		}
		return value.NewDouble(v)
	case string:
		return value.NewString(v)
	case []any:
		items := make([]*value.Value, len(v))
		for i, item := range v {
			items[i] = fromHelm(item)
		}
		return value.NewList(items)
	case map[string]any:
		entries := make([]value.Entry, 0, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			entries = append(entries, value.Entry{Key: key, Value: fromHelm(v[key])})
		}
		return value.NewMap(entries)
	default:
		return value.NewNull()
	}
}

// quotedValue matches the validator's messages that quote a value, which may be bound for a Secret.
var quotedValue = regexp.MustCompile(`(?s): '(?:\\.|[^'\\])*' (does not match pattern .*|is not valid [\w-]+).*`)

// checkSchemas holds the final values of a chart and of each dependency to their schemas.
// Given has what was written for that chart elsewhere than in its own values.yaml.
func (c *Chart) checkSchemas(of *chart.Chart, final map[string]any, given ...*value.Value) error {
	p := c.partOf(of)
	given = append([]*value.Value{p.values}, given...)
	if p.schema != nil && p.schema(fromHelm(final)) != nil {
		// Finding the places is slow, and only a failure needs them.
		err := p.schema(kube.PlaceLike(fromHelm(final), value.PlaceOf(p.pos), given...))
		if refusal, ok := err.(*problem.Error); ok { //nolint:errorlint // it is changed in place, so it must not be wrapped
			for i, fault := range refusal.Problems {
				refusal.Problems[i].Message = quotedValue.ReplaceAllString(fault.Message, ": the value $1")
			}
		}
		return err
	}
	for _, dependency := range of.Dependencies() {
		var below []*value.Value
		for _, v := range given {
			below = append(below, v.Get(dependency.Name()))
		}
		if table, ok := final[dependency.Name()].(map[string]any); ok {
			if err := c.checkSchemas(dependency, table, below...); err != nil {
				return err
			}
		}
	}
	return nil
}

var secretKey = regexp.MustCompile(`(?i)pass|secret|token|key|credential|auth`)

// SecretPaths returns the keys that lead to each value whose key suggests a secret.
func SecretPaths(values *value.Value) (paths [][]string) {
	for field := range kube.Leaves(values) {
		if secretKey.MatchString(field.Path) {
			paths = append(paths, field.Tokens())
		}
	}
	return paths
}

// secretsIn returns the values to keep out of an error. Which of them were bound for a
// Secret is not known when rendering fails, so only short ones under harmless keys may show.
func secretsIn(values *value.Value) kube.Secrets {
	const longestShown = 5
	secrets := kube.Secrets{}
	for field, leaf := range kube.Leaves(values) {
		for _, v := range append([]*value.Value{leaf}, leaf.Items()...) {
			if v.IsScalar() && v.Kind() != value.Bool && (len(v.Text()) > longestShown || secretKey.MatchString(field.Path)) {
				secrets.Add(v.Text(), "<the value of "+strings.ToValidUTF8(field.Path, "")+">")
			}
		}
	}
	return secrets
}
