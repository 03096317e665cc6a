package release

import (
	"slices"
	"strings"
)

// base is a text that others are stored as edits to.
//
// A compressor with a dictionary would do as well for one file. Edits keep a cluster's own
// values apart, so that a certificate is stored once however often the text around it changes.
type base struct {
	id, text string
	// offsets has where each token first stands.
	offsets map[string]int
}

// A shorter token is not worth looking for elsewhere in the base.
const shortestMoved = 8

func newBase(text string) *base {
	b := &base{id: digest([]byte(text)), text: text, offsets: map[string]int{}}
	for at := 0; at < len(text); {
		token := firstToken(text[at:])
		if _, seen := b.offsets[token]; !seen && len(token) >= shortestMoved {
			b.offsets[token] = at
		}
		at += len(token)
	}
	return b
}

// firstToken returns a line, or an item of a file that is all on one line.
func firstToken(text string) string {
	if end := strings.IndexAny(text, "\n,;"); end >= 0 {
		return text[:end+1]
	}
	return text
}

// edits returns what turns the base into text, in the form of stored.TargetFile.
func (b *base) edits(text string) (edits []uint32, insertions string) {
	var inserted strings.Builder
	for done := 0; done < len(text); {
		start, offset := 0, 0
		if len(edits) > 0 || commonPrefix(text, b.text) == 0 {
			start, offset = b.nextMatch(text, done)
		}
		for start > done && offset > 0 && text[start-1] == b.text[offset-1] {
			start, offset = start-1, offset-1
		}
		length := commonPrefix(text[start:], b.text[offset:])
		inserted.WriteString(text[done:start])
		edits = append(edits, uint32(start-done), uint32(offset), uint32(length))
		done = start + length
	}
	return edits, inserted.String()
}

// nextMatch finds the first token of text, from a place on, that the base has too. With none,
// it returns the ends of both.
func (b *base) nextMatch(text string, from int) (start, offset int) {
	for start = from; start < len(text); {
		token := firstToken(text[start:])
		if offset, ok := b.offsets[token]; ok {
			return start, offset
		}
		start += len(token)
	}
	return len(text), len(b.text)
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// applyEdits undoes edits. It reports whether they fit the base and the insertions.
func applyEdits(base string, edits []uint32, insertions string) (string, bool) {
	var parts []string
	for edit := range slices.Chunk(edits, 3) {
		if len(edit) < 3 || int(edit[0]) > len(insertions) || int(edit[1])+int(edit[2]) > len(base) {
			return "", false
		}
		if edit[0] > 0 {
			parts, insertions = append(parts, insertions[:edit[0]]), insertions[edit[0]:]
		}
		parts = append(parts, base[edit[1]:][:edit[2]])
	}
	return strings.Join(parts, ""), true
}
