package flat

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/berth-io/berth/server/internal/value"
)

// WriteProperties returns Java properties, in ASCII, with names such as db.hosts[0].
func WriteProperties(v *value.Value) ([]byte, error) { return write(v, "properties", properties{}) }

type properties struct{}

func (properties) appendName(out []byte, path value.Path) []byte {
	for i, step := range path {
		if step.Kind == value.IndexStep {
			out = fmt.Appendf(out, "[%d]", step.Index)
			continue
		}
		if i > 0 {
			out = append(out, '.')
		}
		out = appendEscaped(out, step.Key, " =:#!")
	}
	return out
}

func (properties) appendString(out []byte, v *value.Value) ([]byte, *value.Unwritable) {
	if strings.HasPrefix(v.Text(), " ") {
		out = append(out, '\\')
	}
	return appendEscaped(out, v.Text(), ""), nil
}

// appendEscaped appends s in printable ASCII, with a backslash before each of special.
func appendEscaped(out []byte, s, special string) []byte {
	for _, r := range s {
		switch i := strings.IndexRune("\\\n\r\t\f", r); {
		case i >= 0:
			out = append(out, '\\', `\nrtf`[i])
		case r < ' ' || r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04X`, unit)
			}
		case strings.ContainsRune(special, r):
			out = append(out, '\\', byte(r))
		default:
			out = append(out, byte(r))
		}
	}
	return out
}
