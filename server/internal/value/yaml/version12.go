package yaml

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// The library parses YAML 1.1. This file rewrites what 1.2 changed into text that the library
// reads as 1.2 means it, with every value left at its line and column.

// lineBreaks11 end a line in YAML 1.1, and are ordinary text in 1.2.
const lineBreaks11 = "\u0085\u2028\u2029"

var (
	// A prologue is the only place where "%" starts a directive. Elsewhere it may be in a scalar.
	prologue  = regexp.MustCompile(`(?m)(?:\A|^\.\.\.(?:[ \t].*)?\n)(?:(?:%.*|[ \t]*(?:#.*)?)\n)*---(?:[ \t]|$)`)
	directive = regexp.MustCompile(`(?m)^%(\S+)(?:[ \t]+1\.(\d+))?`)
)

func indexOfLineBreak11(src string) int {
	for _, r := range lineBreaks11 {
		if i := strings.IndexRune(src, r); i >= 0 {
			return i
		}
	}
	return -1
}

func (c *composer) warnOfLineBreaks11(src string) {
	if i := indexOfLineBreak11(src); i >= 0 {
		c.warn(value.PlaceOf(text.PosAt(c.file, src, i)), "an invisible U+0085, U+2028 or U+2029 is text here, "+
			"but ends the line for Helm; remove it, or write it as an escape in double quotes")
	}
}

// adaptDirectives turns any version 1.x into 1.1, and an unknown directive into a comment.
func (c *composer) adaptDirectives(src string) string {
	if !strings.HasPrefix(src, "%") && !strings.Contains(src, "\n%") {
		return src
	}
	adapted, cursor := []byte(src), text.NewCursor(src)
	for _, span := range prologue.FindAllStringIndex(src, -1) {
		lines, out := src[span[0]:span[1]], adapted[span[0]:span[1]]
		for _, m := range directive.FindAllStringSubmatchIndex(lines, -1) {
			at := c.build.Place(cursor.Seek(span[0] + m[0]))
			switch name := lines[m[2]:m[3]]; {
			case name != "YAML" && name != "TAG":
				out[m[0]] = '#'
				c.warn(at, "YAML has no such directive, so the line is ignored")
			case name == "YAML" && m[4] >= 0:
				minor := lines[m[4]:m[5]]
				copy(out[m[4]:], "1"+strings.Repeat(" ", len(minor)-1))
				if minor != "1" && minor != "2" {
					c.warn(at, "the document is read as YAML 1.2, whatever version it names")
				}
			}
		}
	}
	return string(adapted)
}

var rootBlockHeader = regexp.MustCompile(`\A(?:---\s|\.\.\.\s)?(?:\s|#.*\n|[!&]\S*\s)*[|>][+-]?(?:[ \t].*)?\n`)

// indentRootBlocks indents the text of each document that is one block scalar. Such text needs
// no indentation, but without any the library reads on past the end of the document.
func indentRootBlocks(src string) string {
	var out strings.Builder
	copied, offset, textStart := 0, 0, len(src)
	for line := range strings.Lines(src) {
		if offset == 0 || isDocumentMarker(line) {
			textStart = len(src)
			if header := rootBlockHeader.FindString(src[offset:]); header != "" {
				textStart = offset + len(header)
			}
		} else if offset >= textStart {
			out.WriteString(src[copied:offset] + " ")
			copied = offset
		}
		offset += len(line)
	}
	return out.String() + src[copied:]
}

func isDocumentMarker(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) && (len(line) == 3 || line[3] <= ' ')
}

// surrogatePair also matches an escaped backslash, so that its second half starts no pair.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// masks are the placeholders in a text, which hide characters from the library. Only its parser
// knows which style of scalar each is in, so they are restored in the tree.
type masks struct {
	backslash string // stands for those of a surrogate pair, such as \ud83d\ude80
	restorer  *strings.Replacer
}

// mask hides surrogate pairs and the characters of asText. It returns no masks if there is
// nothing to hide, and false if no placeholder is free.
func mask(src, asText string) (string, *masks, bool) {
	mayHavePairs := strings.Contains(src, `\ud`) || strings.Contains(src, `\uD`)
	if !mayHavePairs && (asText == "" || indexOfLineBreak11(src) < 0) {
		return src, nil, true
	}
	hidden, free := []rune(`\`+asText), unusedNoncharacters(src)
	if len(free) < len(hidden) {
		return "", nil, false
	}
	var pairs []string
	for i, r := range hidden {
		pairs = append(pairs, free[i], string(r))
		if r != '\\' {
			src = strings.ReplaceAll(src, string(r), free[i])
		}
	}
	src = surrogatePair.ReplaceAllStringFunc(src, func(escape string) string {
		return strings.ReplaceAll(escape, `\u`, free[0]+"u")
	})
	return src, &masks{backslash: free[0], restorer: strings.NewReplacer(pairs...)}, true
}

// unusedNoncharacters returns those of the code points that Unicode sets aside for a program's
// own use which src has neither as such nor as an escape.
func unusedNoncharacters(src string) (unused []string) {
	lower := strings.ToLower(src)
	for r := '\uFDD0'; r <= '\uFDEF'; r++ {
		hex := strconv.FormatInt(int64(r), 16)
		if !strings.ContainsRune(src, r) && !strings.Contains(lower, `\u`+hex) && !strings.Contains(lower, `\u0000`+hex) {
			unused = append(unused, string(r))
		}
	}
	return unused
}

func (m *masks) restore(n *goyaml.Node) {
	if n.Style&goyaml.DoubleQuotedStyle != 0 {
		n.Value = m.decodePairs(n.Value)
	}
	n.Value = m.restorer.Replace(n.Value)
	for _, child := range n.Content {
		m.restore(child)
	}
}

func (m *masks) decodePairs(s string) string {
	parts := strings.Split(s, m.backslash+"u")
	for i := 1; i+1 < len(parts); i += 2 {
		high, _ := strconv.ParseUint(parts[i], 16, 16)
		low, _ := strconv.ParseUint(parts[i+1][:4], 16, 16)
		parts[i], parts[i+1] = string(utf16.DecodeRune(rune(high), rune(low))), parts[i+1][4:]
	}
	return strings.Join(parts, "")
}
