package server

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// lookupEncoder writes the commonest answer of Query by hand, since the protobuf library
// takes nearly as long over it as finding it does. A test holds the two to the same bytes.
type lookupEncoder struct{ lookup, part []byte }

// appendAnswer appends a QueryResponse whose only answer is m, which must be valid UTF-8.
func (e *lookupEncoder) appendAnswer(out []byte, m *berthv1.Lookup) (_ []byte, err error) {
	e.lookup = e.lookup[:0]
	if m.GetFound() {
		e.lookup = appendNumber(e.lookup, 1, 1)
	}
	if m.GetValue() != nil {
		if e.part, err = appendJSONValue(e.part[:0], m.GetValue()); err != nil {
			return nil, err
		}
		e.lookup = appendMessage(e.lookup, 2, e.part)
	}
	e.lookup = appendText(e.lookup, 3, m.GetText())
	e.part = appendSource(e.part[:0], m.GetSource())
	e.lookup = appendMessage(e.lookup, 4, e.part)
	e.part = appendMessage(e.part[:0], 2, e.lookup)
	return appendMessage(out, 1, e.part), nil
}

func appendJSONValue(out []byte, v *structpb.Value) ([]byte, error) {
	if text := v.GetStringValue(); text != "" {
		return appendText(out, 3, text), nil
	}
	return proto.MarshalOptions{}.MarshalAppend(out, v)
}

func appendSource(out []byte, m *berthv1.Source) []byte {
	out = appendText(out, 1, m.GetKind())
	out = appendText(out, 2, m.GetNode())
	out = appendText(out, 3, m.GetType())
	out = appendText(out, 4, m.GetInstance())
	out = appendText(out, 5, m.GetDeployment())
	out = appendText(out, 6, m.GetFile())
	if m.GetLine() != 0 {
		out = appendNumber(out, 7, uint64(m.GetLine()))
	}
	for _, host := range m.GetHosts() {
		out = protowire.AppendString(protowire.AppendTag(out, 8, protowire.BytesType), host)
	}
	out = appendText(out, 9, m.GetReason())
	out = appendText(out, 10, m.GetInput())
	return appendText(out, 11, m.GetFunction())
}

func appendText(out []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return out
	}
	return protowire.AppendString(protowire.AppendTag(out, field, protowire.BytesType), text)
}

func appendNumber(out []byte, field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), n)
}

func appendMessage(out []byte, field protowire.Number, encoded []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), encoded)
}
