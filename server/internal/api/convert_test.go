package api

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/internal/prototest"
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
		prototest.Equal(t, want, valueToProto(v), "%v", v)
	}
}

func TestDeepValuesFitEveryClient(t *testing.T) {
	deep := value.NewInt(1)
	for range 200 {
		deep = value.NewMap([]value.Entry{{Key: "k", Value: deep}})
	}
	encoded, err := proto.Marshal(valueToProto(deep))
	require.NoError(t, err)
	assert.NoError(t, proto.UnmarshalOptions{RecursionLimit: 95}.Unmarshal(encoded, &structpb.Value{}))
	back, err := structFromProto("vars", structToProto(deep))
	require.NoError(t, err)
	assert.True(t, value.Equal(back, deep), "a struct did not come back whole")
}

func TestValuesFromARequest(t *testing.T) {
	in, err := structpb.NewValue(map[string]any{"b": []any{1, 1.5, 1e300, nil}, "a": true, "c": "007"})
	require.NoError(t, err)
	got, err := valueFromProto("inputs", in)
	require.NoError(t, err)
	assert.Equal(t, "a", got.Entries()[0].Key)
	assert.Equal(t, value.Int, got.Get("b").Items()[0].Kind())
	prototest.Equal(t, in, valueToProto(got))
	_, err = valueFromProto("inputs", structpb.NewNumberValue(9007199254740993))
	assert.Equal(t, problem.Invalid, problem.ClassOf(err), "an integer that has lost a digit")
}

func TestFilesTravelAsTextWhenTheyCan(t *testing.T) {
	for content, asText := range map[string]bool{"héllo": true, "\xff\xfe": false} {
		f := fileToProto("f", content)
		assert.Equal(t, asText, f.GetText() != "", "%q", content)
		assert.Equal(t, []byte(content), fileContent(f), "%q", content)
	}
}
