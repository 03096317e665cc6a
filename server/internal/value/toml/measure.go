package toml

import (
	"strings"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// measure refuses text that is sure to pass a limit. The parser builds a whole array or
// dotted key before any of it can be counted, so this looks at the punctuation first.
func (r *reader) measure(src string) error {
	var m sizeEstimate
	for i := 0; i < len(src); i = tokenEnd(src, i) {
		m.add(src[i])
		if depth := len(m.open) + m.dots; m.values > r.budget.Limits.Values || depth > r.budget.Limits.Depth {
			at := value.PlaceOf(text.PosAt(r.file, src, i))
			if err := r.budget.Reach(at, depth); err != nil {
				return err
			}
			return r.budget.Count(at, m.values)
		}
	}
	return nil
}

// sizeEstimate never counts more values or levels than a valid document has.
type sizeEstimate struct {
	values     int
	dots       int    // in the present key or number
	open       []byte // brackets within the present value
	inValue    bool
	awaitsItem bool
}

func (m *sizeEstimate) add(c byte) {
	if c == ' ' || c == '\t' || c == '#' || c == '\n' && len(m.open) > 0 {
		return
	}
	if m.awaitsItem && c != ']' {
		m.values++
	}
	switch c {
	case '.':
		m.dots++
	case '\n':
		m.inValue, m.dots = false, 0
	case '=':
		m.values, m.inValue, m.dots = m.values+1, true, 0
	case '[', '{':
		if m.inValue {
			m.open = append(m.open, c)
		}
	case ']', '}':
		m.open = m.open[:max(len(m.open)-1, 0)]
	case ',':
		m.dots = 0
	}
	m.awaitsItem = (c == '[' || c == ',') && len(m.open) > 0 && m.open[len(m.open)-1] == '['
}

// tokenEnd steps over a comment, a string or else one byte.
func tokenEnd(src string, i int) int {
	switch c := src[i]; c {
	case '#':
		if n := strings.IndexByte(src[i:], '\n'); n >= 0 {
			return i + n
		}
		return len(src)
	case '"', '\'':
		quotes := src[i : i+1]
		if i+2 < len(src) && src[i+1] == c && src[i+2] == c {
			quotes = src[i : i+3]
		}
		for i += len(quotes); i < len(src) && !strings.HasPrefix(src[i:], quotes); i++ {
			if c == '"' && src[i] == '\\' {
				i++
			}
		}
		for len(quotes) > 1 && i+1 < len(src) && strings.HasPrefix(src[i+1:], quotes) {
			i++ // the text may end in quotes of its own
		}
		return i + len(quotes)
	default:
		return i + 1
	}
}
