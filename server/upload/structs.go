package upload

import (
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/server/internal/value"
)

// Up to here, a double holds every integer.
const largestExactInteger = 1 << 53

// toProto converts inputs. A number that a double would respell, such as 1.10, goes as its
// text, which the input's type interprets.
func toProto(v *value.Value) *structpb.Value {
	switch v.Kind() {
	case value.Map:
		fields := make(map[string]*structpb.Value, v.Len())
		for _, e := range v.Entries() {
			fields[e.Key] = toProto(e.Value)
		}
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	case value.List:
		list := &structpb.ListValue{}
		for _, item := range v.Items() {
			list.Values = append(list.Values, toProto(item))
		}
		return structpb.NewListValue(list)
	case value.Null:
		return structpb.NewNullValue()
	case value.Bool:
		return structpb.NewBoolValue(v.Bool())
	case value.Int, value.Double:
		f := float64(v.Int()) + v.Double()
		if !math.IsNaN(f) && !math.IsInf(f, 0) && fromNumber(f).Text() == v.Text() {
			return structpb.NewNumberValue(f)
		}
	default:
	}
	return structpb.NewStringValue(v.Text())
}

func fromStruct(s *structpb.Struct) *value.Value { return mapOf(s.GetFields(), fromProto) }

func fromProto(v *structpb.Value) *value.Value {
	switch k := v.GetKind().(type) {
	case *structpb.Value_StructValue:
		return fromStruct(k.StructValue)
	case *structpb.Value_ListValue:
		return listOf(k.ListValue.GetValues(), fromProto)
	case *structpb.Value_StringValue:
		return value.NewString(k.StringValue)
	case *structpb.Value_BoolValue:
		return value.NewBool(k.BoolValue)
	case *structpb.Value_NumberValue:
		return fromNumber(k.NumberValue)
	default:
		return value.NewNull()
	}
}

func fromNumber(f float64) *value.Value {
	if f == math.Trunc(f) && math.Abs(f) <= largestExactInteger {
		return value.NewInt(int64(f))
	}
	return value.NewDouble(f)
}

func listOf[T any](items []T, convert func(T) *value.Value) *value.Value {
	values := make([]*value.Value, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return value.NewList(values)
}

func mapOf[T any](m map[string]T, convert func(T) *value.Value) *value.Value {
	entries := make([]value.Entry, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, value.Entry{Key: key, Value: convert(m[key])})
	}
	return value.NewMap(entries)
}
