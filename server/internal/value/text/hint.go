package text

import (
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// NoBreakSpace looks like a space, but is not one in any format. Web pages are full of it.
const NoBreakSpace = "\u00a0"

// WithHint adds to a syntax error in src what pasting has left near it, if anything has.
// Errors quote no text, and these causes are hard to see in an editor.
func WithHint(src string, err error) error {
	if problem.ClassOf(err) != problem.Invalid {
		return err
	}
	first := problem.Of(err)[0]
	line, above := Line(src, first.Pos.Line), contentAbove(src, first.Pos.Line)
	switch {
	case strings.HasPrefix(line, "```"):
		first.Message += "; remove the Markdown code fence"
	case strings.Contains(line, NoBreakSpace), strings.Contains(above, ":"+NoBreakSpace):
		first.Message += "; there is a no-break space (U+00A0) on or above this line, which is not a space"
	case strings.ContainsAny(line, "“”"):
		first.Message += "; this line has typographic quotes, which are not quotes"
	case (isSlashComment(line) || isSlashComment(above)) && !strings.Contains(first.Message, "comment"):
		first.Message += `; "//" starts no comment here`
	default:
		return err
	}
	return refuse(first.Pos, first.Message)
}

// contentAbove returns the last line before the numbered one that is not blank or a comment.
func contentAbove(src string, number int) (above string) {
	for line := range strings.Lines(src) {
		if number--; number <= 0 {
			break
		}
		if rest := strings.TrimLeft(line, " \t\r\n"); rest != "" && rest[0] != '#' {
			above = line
		}
	}
	return above
}

func isSlashComment(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), "//") }

// Line returns a line of src by its number, or nothing.
func Line(src string, number int) string {
	for line := range strings.Lines(src) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}
