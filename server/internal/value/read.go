package value

import (
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// The keys of a map that stands for a value with attributes, in JSON and YAML.
const (
	AttributesKey = "$attributes"
	ValueKey      = "$value"
)

// FoldAttributes turns a map of exactly $attributes and $value into a value with
// attributes. It returns anything else as it is.
func FoldAttributes(v *Value) *Value {
	if v.Len() != 2 {
		return v
	}
	attrs, inner := v.Get(AttributesKey), v.Get(ValueKey)
	if attrs.Kind() != Map || inner == nil || attrs.Attrs() != nil || inner.Attrs() != nil {
		return v
	}
	return inner.WithAttrs(attrs)
}

// UnfoldAttributes is the reverse of FoldAttributes.
func UnfoldAttributes(v *Value) *Value {
	if v.Attrs().Len() == 0 {
		return v
	}
	return NewMap([]Entry{{Key: AttributesKey, Value: v.Attrs()}, {Key: ValueKey, Value: v.WithAttrs(nil)}})
}

// Integer returns digits, which may have a sign, as an Int, or as a Uint if only that
// holds them. It returns nil if neither does.
func (b *Builder) Integer(at Place, text, digits string, base int) *Value {
	if base == 10 {
		if n, err := strconv.Atoi(digits); err == nil { // far quicker on a short number
			return b.Int(at, text, int64(n))
		}
	}
	if n, err := strconv.ParseInt(digits, base, 64); err == nil {
		return b.Int(at, text, n)
	}
	if n, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), base, 64); err == nil {
		return b.Uint(at, text, n)
	}
	return nil
}

// Decimal returns a well-formed decimal number as a Double, or nil if it is too large,
// or so small that it would turn into zero.
func (b *Builder) Decimal(at Place, text, digits string) *Value {
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return nil
	}
	if f == 0 {
		if rest := strings.TrimLeft(digits, "+-0."); rest != "" && rest[0] != 'e' && rest[0] != 'E' {
			return nil
		}
	}
	return b.Double(at, text, f)
}

// FindRepeat returns the first entry whose key was used before, and that earlier entry,
// or two nils.
func FindRepeat(entries []Entry) (repeat, first *Entry) {
	if len(entries) <= largestScannedMap {
		for i := 1; i < len(entries); i++ {
			if j := scan(entries[:i], entries[i].Key); j >= 0 {
				return &entries[i], &entries[j]
			}
		}
		return nil, nil
	}
	seen := make(map[string]struct{}, len(entries))
	for i := range entries {
		if seen[entries[i].Key] = struct{}{}; len(seen) == i {
			return &entries[i], &entries[scan(entries, entries[i].Key)]
		}
	}
	return nil, nil
}

// SyntaxError refuses a document at pos. The message must quote none of its text, which
// may be a secret.
func SyntaxError(pos problem.Pos, format string, args ...any) error {
	return problem.NewAt(problem.Invalid, problem.ReasonSyntax, pos, format, args...)
}

// RepeatedKey refuses a map for having a key twice.
func RepeatedKey(repeat, first problem.Pos) error {
	return SyntaxError(repeat, "duplicate key: the map already has it at line %d, column %d", first.Line, first.Column)
}

// OutOfRange refuses a number that does not fit its type.
func OutOfRange(pos problem.Pos) error {
	return SyntaxError(pos, "the number is out of range for 64 bits; put it in quotes if it is text")
}
