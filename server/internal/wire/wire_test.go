package wire

import (
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

var small = limits.Limits{RequestBytes: 1000, Depth: 3, Values: 5}

func fromJSON(t testing.TB, text string) *structpb.Value {
	t.Helper()
	var v structpb.Value
	if err := protojson.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return &v
}

func receive(encoded []byte, into proto.Message) error {
	_, err := Receive(func(v any) error { return NewCodec(small).Unmarshal(mem.BufferSlice{mem.SliceBuffer(encoded)}, v) }, into)
	return err
}

func says(err error, want string) bool {
	return (err == nil) == (want == "") && (err == nil || strings.Contains(err.Error(), want))
}

func TestCodecHoldsRequestsToTheLimits(t *testing.T) {
	for text, want := range map[string]string{
		`[1,2,3,4,5]`:                        "",
		`[1,2,3,4,5,6]`:                      "--max-values",
		`{"a":[1,2,3],"b":{"c":1}}`:          "--max-values",
		`[[[]]]`:                             "",
		`[[[[]]]]`:                           "--max-depth",
		`{"a":{"b":{"c":{}}}}`:               "--max-depth",
		`"` + strings.Repeat("x", 997) + `"`: "",
		`"` + strings.Repeat("x", 998) + `"`: "--max-request-bytes",
	} {
		sent, got := fromJSON(t, text), &structpb.Value{}
		encoded, _ := proto.Marshal(sent)
		if err := receive(encoded, got); !says(err, want) || err == nil && !proto.Equal(got, sent) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
	if err := receive([]byte("\x1a\x01\xff"), &structpb.Value{}); problem.ClassOf(err) != problem.Invalid || !says(err, "UTF-8") {
		t.Errorf("a string that is not UTF-8: %v", err)
	}
}

func TestJSONIsMeasuredBeforeItIsDecoded(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFF[1]":                   "",
		`[",,,,,,\",,,,,,[[[[\\", 1]`: "",
		`["\\",1,2,3,4,5,6`:           "--max-values",
		strings.Repeat("[", 20):       "--max-depth",
		`[1] [2]`:                     "line 1:5",
		"{\n" + `"a":1, "a":2}`:       "line 2:8",
	} {
		if err := DecodeJSON([]byte(text), &structpb.Value{}, small); !says(err, want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestFingerprintsFollowContent(t *testing.T) {
	seen := map[uint64]string{}
	for _, text := range []string{
		`null`, `0`, `""`, `"0"`, `[]`, `{}`, `[[]]`, `["ab","c"]`, `["a","bc"]`, `["c","ab"]`,
		`{"a":1,"b":2}`, `{"a":2,"b":1}`, `{"a":{"b":1}}`, `true`, `false`,
	} {
		sum := Fingerprint("scope", fromJSON(t, text))
		if other, ok := seen[sum]; ok || sum == Fingerprint("other", fromJSON(t, text)) {
			t.Errorf("%s has the fingerprint of %q, or of another scope", text, other)
		}
		seen[sum] = text
	}
	// Fingerprints are stored, and are in page tokens, so every version must give this one.
	const want = 0xdc5246dfc179ea52
	if got := Fingerprint("scope", fromJSON(t, `{"b":[1.5,null,true],"a":"x","c":{}}`)); got != want {
		t.Errorf("got %#x", got)
	}
}

func FuzzReceive(f *testing.F) {
	seed, _ := proto.Marshal(fromJSON(f, `{"a":[1,{"b":"c"}]}`))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var got, want structpb.Value
		err := receive(encoded, &got)
		if problem.ClassOf(err) != problem.Exhausted && (err == nil) != (proto.Unmarshal(encoded, &want) == nil) {
			t.Errorf("the codec and protobuf disagree: %v", err)
		}
	})
}
