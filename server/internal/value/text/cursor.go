package text

import "unicode/utf8"

// Cursor turns rising byte offsets into lines and columns, in linear time overall.
type Cursor struct {
	src                  string
	offset, line, column int
}

// NewCursor returns a cursor at the start of src.
func NewCursor(src string) Cursor { return Cursor{src: src, line: 1, column: 1} }

// Seek moves on to offset, and returns its line and its column in characters.
// It never moves back.
func (c *Cursor) Seek(offset int) (line, column int) {
	for ; c.offset < offset; c.offset++ {
		if b := c.src[c.offset]; b == '\n' {
			c.line, c.column = c.line+1, 1
		} else if utf8.RuneStart(b) {
			c.column++
		}
	}
	return c.line, c.column
}
