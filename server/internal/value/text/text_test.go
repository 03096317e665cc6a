package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	xencoding "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	encodings := append([]xencoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	}, append(unicode.All, utf32.All...)...)
	for _, want := range []string{"a: é😀\uFFFD\n\nb\n", "é", "1", ""} {
		for _, e := range encodings {
			for _, ending := range []string{"\n", "\r\n", "\r"} {
				data, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
				require.NoError(t, err)
				got, err := Decode("f", data)
				require.NoError(t, err, "%v, %q", e, data)
				assert.Equal(t, want, got, "%v, %q", e, data)
			}
		}
	}
}

func TestDamageIsPlaced(t *testing.T) {
	for data, want := range map[string]string{
		"a\r\né\uFFFD\xe9x":             "f:2:3: the text is not valid UTF-8",
		"\xff\xfea\x00\n\x00b":          "f:2:1: the file starts as UTF-16",
		"a\x00\x00\xd8b\x00":            "f:1:2: the file starts as UTF-16",
		"\x00\x00\x00a\x00\x11\x00\x00": "f:1:2: the file starts as UTF-16 or UTF-32",
	} {
		_, err := Decode("f", []byte(data))
		require.Error(t, err, "%q", data)
		assert.Regexp(t, "^"+want, err.Error())
	}
}
