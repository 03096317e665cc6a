package rest

import (
	"bytes"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/proto"
)

// withLabelMap rewrites a body whose labels are a list of ONAP's bare labels, each a key
// with an empty value. It reports false for any other body. All else stays as it was
// written, for the strict decoder to judge.
func withLabelMap(text []byte, m proto.Message) ([]byte, bool) {
	const key = "labels"
	if field := m.ProtoReflect().Descriptor().Fields().ByName(key); field == nil || !field.IsMap() {
		return nil, false
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	written, end := findMember(text, key)
	var bare []string
	if json.Unmarshal(written, &bare) != nil || bare == nil {
		return nil, false
	}
	labels := map[string]string{}
	for _, label := range bare {
		labels[label] = ""
	}
	encoded, _ := json.Marshal(labels) // Strings always encode.
	return slices.Concat(text[:end-len(written)], encoded, text[end:]), true
}

// findMember returns the value of key in a JSON object, or nil, and the offset at which it ends.
func findMember(object []byte, key string) (written json.RawMessage, end int) {
	d := json.NewDecoder(bytes.NewReader(object))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil, 0
	}
	for d.More() {
		name, err := d.Token()
		if err != nil || d.Decode(&written) != nil {
			break
		}
		if name == key {
			return written, int(d.InputOffset())
		}
	}
	return nil, 0
}
