package api

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// fingerprint hashes scope and what m says, leaving out the top-level fields named in skip.
//
// Marshalled bytes may differ from one build to the next. This hash does not, so replicas
// of different versions agree on it. It detects mistakes; it does not resist forgery.
func fingerprint(scope string, m proto.Message, skip ...protoreflect.Name) uint64 {
	var h hasher
	h.digest.Reset()
	h.text(scope)
	h.message(m.ProtoReflect(), skip)
	return h.digest.Sum64()
}

type hasher struct{ digest xxhash.Digest }

func (h *hasher) number(n uint64) {
	var buf [8]byte
	binary.LittleEndian.PutUint64(buf[:], n)
	_, _ = h.digest.Write(buf[:])
}

func (h *hasher) text(s string) {
	h.number(uint64(len(s)))
	_, _ = h.digest.WriteString(s)
}

func (h *hasher) message(m protoreflect.Message, skip []protoreflect.Name) {
	set := make([]protoreflect.FieldDescriptor, 0, 8)
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); m.Has(field) && !slices.Contains(skip, field.Name()) {
			set = append(set, field)
		}
	}
	slices.SortFunc(set, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	h.number(uint64(len(set)))
	for _, field := range set {
		h.number(uint64(field.Number()))
		switch v := m.Get(field); {
		case field.IsMap():
			h.entries(field, v.Map())
		case field.IsList():
			h.items(field, v.List())
		default:
			h.single(field, v)
		}
	}
}

func (h *hasher) items(field protoreflect.FieldDescriptor, list protoreflect.List) {
	h.number(uint64(list.Len()))
	for i := range list.Len() {
		h.single(field, list.Get(i))
	}
}

// entries adds up the hashes of the entries, so that their order does not count.
func (h *hasher) entries(field protoreflect.FieldDescriptor, entries protoreflect.Map) {
	var sum uint64
	var entry hasher
	entries.Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
		entry.digest.Reset()
		entry.single(field.MapKey(), key.Value())
		entry.single(field.MapValue(), v)
		sum += entry.digest.Sum64()
		return true
	})
	h.number(sum)
}

func (h *hasher) single(field protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		h.message(v.Message(), nil)
	case protoreflect.BytesKind:
		h.number(uint64(len(v.Bytes())))
		_, _ = h.digest.Write(v.Bytes())
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		h.number(math.Float64bits(v.Float()))
	default: // a string, or an integer, boolean or enum number as text
		h.text(v.String())
	}
}
