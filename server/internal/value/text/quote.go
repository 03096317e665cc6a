package text

import "unicode/utf8"

// Quoter writes strings in double quotes, with the escapes that JSON, TOML and YAML share.
type Quoter struct {
	plain [256]bool // the bytes that stand for themselves, which only ASCII can be sure to
	also  func(rune) bool
}

// NewQuoter returns a Quoter that escapes quotes, backslashes, the characters below a
// space, and those for which also is true. All of those must be below U+10000.
func NewQuoter(also func(rune) bool) *Quoter {
	q := &Quoter{also: also}
	for c := ' '; c < utf8.RuneSelf; c++ {
		q.plain[c] = c != '"' && c != '\\' && !also(c)
	}
	return q
}

// Append appends s in quotes, and reports whether it is valid UTF-8.
func (q *Quoter) Append(out []byte, s string) ([]byte, bool) {
	for i := range len(s) {
		if !q.plain[s[i]] {
			return q.appendEscaped(out, s)
		}
	}
	return append(append(append(out, '"'), s...), '"'), true
}

func (q *Quoter) appendEscaped(out []byte, s string) ([]byte, bool) {
	out = append(out, '"')
	copied := 0
	for i := 0; i < len(s); {
		if q.plain[s[i]] {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 {
			return out, false
		}
		if r < utf8.RuneSelf || q.also(r) {
			out = appendEscape(append(out, s[copied:i]...), r)
			copied = i + size
		}
		i += size
	}
	return append(append(out, s[copied:]...), '"'), true
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(out []byte, r rune) []byte {
	if int(r) < len(shortEscapes) && shortEscapes[r] != 0 {
		return append(out, '\\', shortEscapes[r])
	}
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
