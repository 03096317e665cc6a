package server

import (
	"bytes"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

func TestValuesThatADoubleCannotHoldAreStrings(t *testing.T) {
	for v, want := range map[*value.Value]*structpb.Value{
		value.NewInt(1 << 53):         structpb.NewNumberValue(1 << 53),
		value.NewInt(1<<53 + 1):       structpb.NewStringValue("9007199254740993"),
		value.NewInt(math.MinInt64):   structpb.NewStringValue("-9223372036854775808"),
		value.NewUint(math.MaxUint64): structpb.NewStringValue("18446744073709551615"),
		value.NewDouble(math.NaN()):   structpb.NewStringValue(value.NewDouble(math.NaN()).Canonical()),
		value.NewString("a\xffb"):     structpb.NewStringValue("a\uFFFDb"),
		value.NewNull():               structpb.NewNullValue(),
	} {
		if got := valueToProto(v); !proto.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", v, got, want)
		}
	}
}

func TestDeepValuesFitEveryClient(t *testing.T) {
	deep := value.NewInt(1)
	for range 200 {
		deep = value.NewMap([]value.Entry{{Key: "k", Value: deep}})
	}
	encoded, err := proto.Marshal(valueToProto(deep))
	if err == nil {
		err = proto.UnmarshalOptions{RecursionLimit: 95}.Unmarshal(encoded, &structpb.Value{})
	}
	if err != nil {
		t.Error(err)
	}
	if back, err := structFromProto("vars", structToProto(deep)); err != nil || !value.Equal(back, deep) {
		t.Errorf("a struct did not come back whole: %v", err)
	}
}

func TestValuesFromARequest(t *testing.T) {
	in, err := structpb.NewValue(map[string]any{"b": []any{1, 1.5, 1e300, nil}, "a": true, "c": "007"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := valueFromProto("inputs", in)
	if err != nil || got.Entries()[0].Key != "a" || got.Get("b").Items()[0].Kind() != value.Int || !proto.Equal(valueToProto(got), in) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := valueFromProto("inputs", structpb.NewNumberValue(9007199254740993)); problem.ClassOf(err) != problem.Invalid {
		t.Errorf("an integer that has lost a digit: %v", err)
	}
}

func TestFilesTravelAsTextWhenTheyCan(t *testing.T) {
	for content, asText := range map[string]bool{"héllo": true, "\xff\xfe": false} {
		f := fileToProto("f", content)
		if (f.GetText() != "") != asText || !bytes.Equal(fileContent(f), []byte(content)) {
			t.Errorf("%q: %v", content, f)
		}
	}
}
