package api

import (
	"iter"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const maxPartBytes = 1 << 20

// parts cuts whole into one or more messages of about 1 MiB, for a stream. Each has all the
// fields that are not lists, and the next items of the lists. An item that is too large by
// itself is cut the same way, so its pieces repeat its number or name.
func parts[M proto.Message](whole M) iter.Seq[M] {
	return func(yield func(M) bool) {
		for part := range cut(whole.ProtoReflect()) {
			if m, _ := part.Interface().(M); !yield(m) {
				return
			}
		}
	}
}

func cut(whole protoreflect.Message) iter.Seq[protoreflect.Message] {
	return func(yield func(protoreflect.Message) bool) {
		part, bytes := withoutLists(whole), 0
		fields := whole.Descriptor().Fields()
		for i := range fields.Len() {
			field := fields.Get(i)
			if !field.IsList() {
				continue
			}
			for item, size := range pieces(field, whole.Get(field).List()) {
				if bytes > 0 && bytes+size > maxPartBytes {
					if !yield(part) {
						return
					}
					part, bytes = withoutLists(whole), 0
				}
				part.Mutable(field).List().Append(item)
				bytes += size + itemOverhead
			}
		}
		yield(part)
	}
}

// pieces yields the items of a list with their sizes, those that are too large in pieces.
func pieces(field protoreflect.FieldDescriptor, list protoreflect.List) iter.Seq2[protoreflect.Value, int] {
	return func(yield func(protoreflect.Value, int) bool) {
		for i := range list.Len() {
			item := list.Get(i)
			if size := sizeOf(field, item); size <= maxPartBytes || field.Message() == nil {
				if !yield(item, size) {
					return
				}
				continue
			}
			for piece := range cut(item.Message()) {
				// Counting a piece as a whole part keeps two pieces of one item apart.
				if !yield(protoreflect.ValueOfMessage(piece), maxPartBytes) {
					return
				}
			}
		}
	}
}

func sizeOf(field protoreflect.FieldDescriptor, item protoreflect.Value) int {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return proto.Size(item.Message().Interface())
	case protoreflect.BytesKind:
		return len(item.Bytes())
	default:
		return len(item.String())
	}
}

func withoutLists(whole protoreflect.Message) protoreflect.Message {
	part := whole.New()
	whole.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if !field.IsList() {
			part.Set(field, v)
		}
		return true
	})
	return part
}
