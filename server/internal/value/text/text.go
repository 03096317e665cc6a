// Package text turns a file, as editors and shells save it, into plain UTF-8, and holds
// the string escapes that several formats share.
//
// It imports only problem.
package text

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/problem"
)

// BOM is the byte order mark, in UTF-8.
const BOM = "\uFEFF"

// Data is a file's content. Given as a string of clean UTF-8, it is never copied.
type Data interface{ string | []byte }

// Decode returns data as valid UTF-8 with no byte order mark and with "\n" for every line
// ending. It reads UTF-8, and UTF-16 and UTF-32 of either byte order, with or without a mark.
func Decode[D Data](file string, data D) (string, error) {
	s, whole := string(data), true
	if e := detect(data); e.width > 1 {
		s, whole = e.decode([]byte(data))
	}
	s = strings.TrimLeft(s, BOM)
	if strings.IndexByte(s, '\r') >= 0 {
		s = strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
	}
	if !whole {
		return "", refuse(PosAt(file, s, len(s)), "the file starts as UTF-16 or UTF-32, but is cut short or damaged here")
	}
	if !utf8.ValidString(s) {
		return "", refuse(PosAt(file, s, firstInvalid(s)), "the text is not valid UTF-8; save the file with that encoding")
	}
	return s, nil
}

// IsWide reports whether data starts as UTF-16 or UTF-32 text does.
func IsWide[D Data](data D) bool { return detect(data).width > 1 }

// PosAt returns the line and column, in characters, of a byte offset in s.
func PosAt(file, s string, offset int) problem.Pos {
	before := s[:offset]
	return problem.Pos{
		File:   file,
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
	}
}

func refuse(pos problem.Pos, message string) error {
	return problem.NewAt(problem.Invalid, problem.ReasonSyntax, pos, "%s", message)
}

func firstInvalid(s string) int {
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return len(s)
}

type encoding struct {
	width int
	order binary.ByteOrder
}

// detect goes by the byte order mark, or else by the zero bytes around a first character
// that is ASCII or Latin-1, as YAML and JSON prescribe.
func detect[D Data](content D) encoding {
	const mark = 0xFEFF
	data := []byte(content[:min(len(content), 4)])
	for _, width := range []int{4, 2} {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			if e := (encoding{width, order}); len(data) >= width {
				if first := e.unit(data); first == mark || first > 0 && first <= 0xFF {
					return e
				}
			}
		}
	}
	return encoding{width: 1}
}

func (e encoding) unit(data []byte) rune {
	if e.width == 2 {
		return rune(e.order.Uint16(data))
	}
	return rune(e.order.Uint32(data))
}

// decode returns the text up to the first fault, and whether that is all of it.
func (e encoding) decode(data []byte) (string, bool) {
	var out bytes.Buffer
	out.Grow(len(data) / e.width)
	for len(data) >= e.width {
		r, size := e.unit(data), e.width
		if e.width == 2 && utf16.IsSurrogate(r) && len(data) >= 4 {
			if pair := utf16.DecodeRune(r, e.unit(data[2:])); pair != utf8.RuneError {
				r, size = pair, 4
			}
		}
		if !utf8.ValidRune(r) {
			break
		}
		out.WriteRune(r)
		data = data[size:]
	}
	return out.String(), len(data) == 0
}
