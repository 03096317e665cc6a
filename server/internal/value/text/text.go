// Package text turns a file, as editors and shells save it, into plain UTF-8, and holds
// the string escapes that several formats share.
//
// It imports only problem.
package text

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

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
	if e := wideEncoding(s); e != nil {
		// A decoder never fails. It writes U+FFFD for damage, which then encodes to other bytes.
		decoded, _ := e.NewDecoder().String(s)
		encoded, _ := e.NewEncoder().String(decoded)
		s, whole = decoded, encoded == s
	}
	s = strings.TrimLeft(s, BOM)
	if strings.IndexByte(s, '\r') >= 0 {
		s = strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
	}
	if !whole {
		return "", refuse(PosAt(file, s, strings.IndexRune(s, utf8.RuneError)), "the file starts as UTF-16 or UTF-32, but is cut short or damaged here")
	}
	if !utf8.ValidString(s) {
		return "", refuse(PosAt(file, s, firstInvalid(s)), "the text is not valid UTF-8; save the file with that encoding")
	}
	return s, nil
}

// IsWide reports whether data starts as UTF-16 or UTF-32 text does.
func IsWide(data string) bool { return wideEncoding(data) != nil }

// wideEncoding follows the table in section 5.2 of YAML 1.2, and returns nil for UTF-8.
func wideEncoding(s string) encoding.Encoding {
	switch {
	case strings.HasPrefix(s, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case len(s) >= 4 && s[2:4] == "\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case len(s) >= 2 && (s[0] == 0 || s[:2] == "\xfe\xff"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case len(s) >= 2 && (s[1] == 0 || s[:2] == "\xff\xfe"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}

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
