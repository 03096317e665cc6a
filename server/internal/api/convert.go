package api

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

const (
	// A double holds every integer up to this one.
	maxExactInteger = 1 << 53
	// Python and TypeScript decode 100 nested messages, and a map takes three.
	maxPortableDepth = 30
)

// validText makes s fit for a string field: one that is not UTF-8 fails its whole message.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func problemsToProto(list problem.List) []*berthv1.Problem {
	out := make([]*berthv1.Problem, len(list))
	for i, p := range list {
		out[i] = rpcerror.Problem(p)
	}
	return out
}

// fileContent returns what f holds, whether it came as text or as bytes.
func fileContent(f *berthv1.File) []byte {
	if data := f.GetData(); data != nil {
		return data
	}
	return []byte(f.GetText())
}

// fileString is fileContent with no copy of text.
func fileString(f *berthv1.File) string { return f.GetText() + string(f.GetData()) }

// fileToProto sends content as text if it is UTF-8, and otherwise as bytes.
func fileToProto(name, content string) *berthv1.File {
	if utf8.ValidString(content) {
		return &berthv1.File{Name: validText(name), Content: &berthv1.File_Text{Text: content}}
	}
	return &berthv1.File{Name: validText(name), Content: &berthv1.File_Data{Data: []byte(content)}}
}

// valueToProto is for an answer that also has the exact text of v. What some client could
// not take is a string: an integer beyond 2^53, NaN, an infinity, or very deep nesting.
func valueToProto(v *value.Value) *structpb.Value {
	if v == nil {
		return nil
	}
	return nestedToProto(v, maxPortableDepth)
}

// structToProto is for a map that a caller may send back, so it keeps every level.
func structToProto(v *value.Value) *structpb.Struct {
	if v.Kind() != value.Map {
		return nil
	}
	return nestedToProto(v, math.MaxInt).GetStructValue()
}

func nestedToProto(v *value.Value, levels int) *structpb.Value {
	switch kind := v.Kind(); {
	case kind != value.List && kind != value.Map:
		return scalarToProto(v)
	case levels == 0:
		return structpb.NewStringValue(validText(v.String()))
	case kind == value.List:
		items := make([]*structpb.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = nestedToProto(item, levels-1)
		}
		return structpb.NewListValue(&structpb.ListValue{Values: items})
	default:
		fields := make(map[string]*structpb.Value, v.Len())
		for _, e := range v.Entries() {
			fields[validText(e.Key)] = nestedToProto(e.Value, levels-1)
		}
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
}

func scalarToProto(v *value.Value) *structpb.Value {
	switch kind := v.Kind(); {
	case v.IsNull():
		return structpb.NewNullValue()
	case kind == value.Bool:
		return structpb.NewBoolValue(v.Bool())
	case kind == value.Int && -maxExactInteger <= v.Int() && v.Int() <= maxExactInteger:
		return structpb.NewNumberValue(float64(v.Int()))
	case kind == value.Uint && v.Uint() <= maxExactInteger:
		return structpb.NewNumberValue(float64(v.Uint()))
	case kind == value.Double && !math.IsNaN(v.Double()) && !math.IsInf(v.Double(), 0):
		return structpb.NewNumberValue(v.Double())
	default:
		return structpb.NewStringValue(validText(v.Canonical()))
	}
}

// valueFromProto reads the request field named field; nil stays nil. Whole numbers become
// integers, and keys are sorted. The codec has already held v to the limits.
func valueFromProto(field string, v *structpb.Value) (*value.Value, error) {
	if v == nil {
		return nil, nil
	}
	switch kind := v.GetKind().(type) {
	case *structpb.Value_BoolValue:
		return value.NewBool(kind.BoolValue), nil
	case *structpb.Value_NumberValue:
		return numberFromProto(field, kind.NumberValue)
	case *structpb.Value_StringValue:
		return value.NewString(kind.StringValue), nil
	case *structpb.Value_ListValue:
		return listFromProto(field, kind.ListValue)
	case *structpb.Value_StructValue:
		return structFromProto(field, kind.StructValue)
	default:
		return value.NewNull(), nil
	}
}

func numberFromProto(field string, f float64) (*value.Value, error) {
	switch size := math.Abs(f); {
	case size >= maxExactInteger && size <= math.MaxUint64:
		return nil, problem.BadRequest("%s holds an integer of 2^53 or more, which loses digits as a JSON number; send it as a string", field)
	case size < maxExactInteger && f == math.Trunc(f):
		return value.NewInt(int64(f)), nil
	default:
		return value.NewDouble(f), nil
	}
}

func listFromProto(field string, list *structpb.ListValue) (_ *value.Value, err error) {
	items := make([]*value.Value, len(list.GetValues()))
	for i, item := range list.GetValues() {
		if items[i], err = valueFromProto(field, item); err != nil {
			return nil, err
		}
	}
	return value.NewList(items), nil
}

// structFromProto is valueFromProto for a map.
func structFromProto(field string, s *structpb.Struct) (_ *value.Value, err error) {
	if s == nil {
		return nil, nil
	}
	entries := make([]value.Entry, len(s.GetFields()))
	for i, key := range slices.Sorted(maps.Keys(s.GetFields())) {
		entries[i].Key = key
		if entries[i].Value, err = valueFromProto(field, s.GetFields()[key]); err != nil {
			return nil, err
		}
	}
	return value.NewMap(entries), nil
}
