package yson

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/value"
)

// Write returns v as text, an item to a line, with keys in their order. YSON holds any value.
func Write(v *value.Value) []byte { return Append(nil, v) }

// Append is Write to the end of out.
func Append(out []byte, v *value.Value) []byte { return appendValue(out, v, 0) }

func appendValue(out []byte, v *value.Value, depth int) []byte {
	if attrs := v.Attrs(); attrs.Len() > 0 {
		out = appendEntries(append(out, '<'), attrs, depth)
		out = appendLine(append(out, '>'), depth)
	}
	switch v.Kind() {
	case value.Map:
		return append(appendEntries(append(out, '{'), v, depth), '}')
	case value.List:
		out = append(out, '[')
		for _, item := range v.Items() {
			out = append(appendValue(appendLine(out, depth+1), item, depth+1), ';')
		}
		return append(appendLine(out, depth), ']')
	case value.String:
		return appendString(out, v.Text())
	case value.Bool:
		return strconv.AppendBool(append(out, '%'), v.Bool())
	case value.Int:
		return strconv.AppendInt(out, v.Int(), 10)
	case value.Uint:
		return append(strconv.AppendUint(out, v.Uint(), 10), 'u')
	case value.Double:
		return appendDouble(out, v.Double())
	default:
		return append(out, '#')
	}
}

func appendEntries(out []byte, v *value.Value, depth int) []byte {
	for _, e := range v.Entries() {
		out = append(appendString(appendLine(out, depth+1), e.Key), '=')
		out = append(appendValue(out, e.Value, depth+1), ';')
	}
	return appendLine(out, depth)
}

func appendLine(out []byte, depth int) []byte {
	out = append(out, '\n')
	for range depth {
		out = append(out, "    "...)
	}
	return out
}

func appendDouble(out []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "%nan"...)
	case math.IsInf(f, 1):
		return append(out, "%inf"...)
	case math.IsInf(f, -1):
		return append(out, "%-inf"...)
	}
	fixed := strconv.FormatFloat(f, 'f', 6, 64)
	if back, err := strconv.ParseFloat(fixed, 64); err == nil && back == f {
		return append(out, fixed...)
	}
	return value.AppendShortDouble(out, f)
}

func isBare(s string) bool {
	for i := range len(s) {
		if !isLetter(s[i]) && (i == 0 || !isDigit(s[i])) {
			return false
		}
	}
	return s != ""
}

func appendString(out []byte, s string) []byte {
	if isBare(s) {
		return append(out, s...)
	}
	out = append(out, '"')
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if i := strings.IndexByte("\"\\\n\r\t", s[0]); i >= 0 {
			out = append(out, '\\', `"\nrt`[i])
		} else if c := s[0]; c < ' ' || c == 0x7F || r == utf8.RuneError && size == 1 {
			out = append(out, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return append(out, '"')
}
