package topology

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// The reasons for which a conversion is refused.
const (
	ReasonValueMissing   problem.Reason = "MANDATORY_VALUE_MISSING"
	ReasonNotConvertible problem.Reason = "VALUE_NOT_CONVERTIBLE"
)

// Conversion is a form in which a caller wants a value.
type Conversion string

// The conversions.
const (
	AsIs         Conversion = ""
	AsString     Conversion = "string"
	AsBool       Conversion = "bool"
	AsStringList Conversion = "string_list"
	AsKeyValues  Conversion = "key_values"
)

// Convert returns the value that was found for q on n, in another form. What is absent or
// empty becomes that form's zero value, unless it is mandatory.
func (as Conversion) Convert(n *Node, q Query, found Lookup, mandatory bool) (*value.Value, error) {
	v := found.Value
	refuse := func(reason problem.Reason, fault string) error {
		what := function{kind: "property", capability: q.Capability, name: strings.Join(append([]string{q.Name}, q.Keys...), ".")}
		return problem.NewAt(problem.Precondition, reason, found.Source.Pos(), "%s %s", what.describe(site{node: n}), fault)
	}
	var fault string
	switch as {
	case AsIs:
	case AsString:
		v = value.NewString(Text(v))
	case AsBool:
		v, fault = asBool(v)
	case AsStringList:
		v, fault = asStringList(v)
	case AsKeyValues:
		v, fault = asKeyValues(v)
	default:
		return nil, problem.BadRequest("as is %q, but must be string, bool, string_list or key_values", string(as))
	}
	switch {
	case mandatory && found.Source.Waits != "":
		return nil, refuse(ReasonValueMissing, "is mandatory, but has no value: "+found.Source.Waits)
	case mandatory && isBlank(found.Value):
		return nil, refuse(ReasonValueMissing, "is mandatory, but has no value")
	case fault != "":
		return nil, refuse(ReasonNotConvertible, fault)
	}
	return v, nil
}

// Text returns a scalar as it was written, and a list or a map as JSON.
func Text(v *value.Value) string {
	if v.IsNull() {
		return ""
	}
	if v.IsScalar() {
		return v.Text()
	}
	text, err := json.WriteInOrder(v)
	if err != nil {
		return v.String() // JSON has no infinity; YAML's flow style is the nearest that has
	}
	return string(text)
}

func isBlank(v *value.Value) bool { return v.IsNull() || v.Kind() == value.String && v.Text() == "" }

func asBool(v *value.Value) (converted *value.Value, fault string) {
	if isBlank(v) {
		return value.NewBool(false), ""
	}
	if v.Kind() == value.Bool {
		return v, ""
	}
	truth, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(v.Text())))
	if err != nil {
		return nil, "is not a boolean: it must be true or false"
	}
	return value.NewBool(truth), ""
}

func itemTexts(list *value.Value) (texts []string) {
	for _, item := range list.Items() {
		texts = append(texts, Text(item))
	}
	return texts
}

// itemsOf returns the items of a list, or of text that commas divide.
func itemsOf(v *value.Value) []string {
	items := itemTexts(v)
	if v.IsScalar() && strings.TrimSpace(v.Text()) != "" {
		for item := range strings.SplitSeq(v.Text(), ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func asStringList(v *value.Value) (converted *value.Value, fault string) {
	if v.Kind() == value.Map {
		return nil, "is a map, not a list or text"
	}
	var items []*value.Value
	for _, item := range itemsOf(v) {
		items = append(items, value.NewString(item))
	}
	return value.NewList(items), ""
}

func asKeyValues(v *value.Value) (converted *value.Value, fault string) {
	var pairs value.MapBuilder
	for _, entry := range v.Entries() {
		pairs.Set(value.Entry{Key: entry.Key, Value: value.NewString(Text(entry.Value))})
	}
	for i, item := range itemsOf(v) {
		key, text, ok := strings.Cut(item, "=")
		if !ok {
			return nil, fmt.Sprintf("is not a list of KEY=VALUE: item %d has no \"=\"", i+1)
		}
		pairs.Set(value.Entry{Key: strings.TrimSpace(key), Value: value.NewString(strings.TrimSpace(text))})
	}
	return value.NewMap(pairs.Entries()), ""
}
