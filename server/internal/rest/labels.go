package rest

import (
	"encoding/json"

	"google.golang.org/protobuf/proto"
)

// withLabelMap rewrites a body whose labels are a list of ONAP's bare labels, each a key
// with an empty value. It reports false for any other body.
func withLabelMap(text []byte, m proto.Message) ([]byte, bool) {
	const key = "labels"
	var fields map[string]json.RawMessage
	var bare []string
	if field := m.ProtoReflect().Descriptor().Fields().ByName(key); field == nil || !field.IsMap() ||
		json.Unmarshal(text, &fields) != nil || json.Unmarshal(fields[key], &bare) != nil || bare == nil {
		return nil, false
	}
	labels := map[string]string{}
	for _, label := range bare {
		labels[label] = ""
	}
	fields[key], _ = json.Marshal(labels) // Strings always encode.
	text, err := json.Marshal(fields)
	return text, err == nil
}
