package server

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// setEveryField fills m from its descriptor, so that a field added later is not overlooked.
func setEveryField(t *testing.T, m protoreflect.Message) {
	t.Helper()
	for i := range m.Descriptor().Fields().Len() {
		switch field := m.Descriptor().Fields().Get(i); {
		case field.Name() == "value":
		case field.IsList():
			m.Mutable(field).List().Append(protoreflect.ValueOfString(""))
			m.Mutable(field).List().Append(protoreflect.ValueOfString("é"))
		case field.Kind() == protoreflect.MessageKind:
			setEveryField(t, m.Mutable(field).Message())
		case field.Kind() == protoreflect.StringKind:
			m.Set(field, protoreflect.ValueOfString(string(field.FullName())))
		case field.Kind() == protoreflect.BoolKind:
			m.Set(field, protoreflect.ValueOfBool(true))
		case field.Kind() == protoreflect.Int32Kind:
			m.Set(field, protoreflect.ValueOfInt32(70_000))
		default:
			t.Fatalf("%s is of a kind that lookupEncoder has never written", field.FullName())
		}
	}
}

func TestLookupEncoderWritesWhatTheLibraryWould(t *testing.T) {
	full := &berthv1.Lookup{}
	setEveryField(t, full.ProtoReflect())
	var encoder lookupEncoder
	for _, m := range []*berthv1.Lookup{full, {Source: &berthv1.Source{}}} {
		for _, m.Value = range []*structpb.Value{
			nil, structpb.NewStringValue("text"), structpb.NewStringValue(""), structpb.NewNullValue(), structpb.NewNumberValue(0),
			structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewBoolValue(false)}}),
		} {
			want, wantErr := proto.MarshalOptions{}.MarshalAppend([]byte("before"), &berthv1.QueryResponse{Answers: []*berthv1.Answer{{Lookup: m}}})
			got, err := encoder.appendAnswer([]byte("before"), m)
			if err != nil || wantErr != nil || !bytes.Equal(got, want) {
				t.Errorf("%v:\n got %q, %v\nwant %q, %v", m, got, err, want, wantErr)
			}
		}
	}
}
