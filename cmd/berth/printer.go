package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// printer writes text for people. Names and values come from users, so it
// escapes every string that it is given: none can move the cursor or forge a line.
type printer struct {
	out     *bufio.Writer
	colored bool
}

func (c *cli) newPrinter(w io.Writer) *printer {
	c.progress.stop()
	colored := isTerminal(w) && c.getenv("NO_COLOR") == "" && c.getenv("TERM") != "dumb"
	return &printer{out: bufio.NewWriter(w), colored: colored}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// safe is text that has been escaped already.
type safe string

// color is a terminal's code for a style.
type color string

const (
	plain  color = ""
	bold   color = "1"
	dim    color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// linef prints one line, with its string arguments escaped.
func (p *printer) linef(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = escape(text)
		}
	}
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p *printer) blank() { p.linef("") }

func (p *printer) paint(style color, text string) safe {
	if !p.colored || style == plain || text == "" {
		return escape(text)
	}
	return "\x1b[" + safe(style) + "m" + escape(text) + "\x1b[0m"
}

// wordColor is the colour of an action, a state or an outcome, the same in every command.
func wordColor(word string) color {
	switch word {
	case "added", "complete", "create", "created", "healthy", "kept", "mandatory", "picked", "ready", "started":
		return green
	case "awaiting_approval", "changed", "cordoned", "format", "moved", "paused", "reload", "unknown", "updated":
		return yellow
	case "applying", "progressing", "scale":
		return cyan
	case "deleted", "draining", "error", "excluded", "failed", "missing", "remove", "removed", "rolled_back", "silent":
		return red
	case "unchanged", "unmatched", "waiting":
		return dim
	}
	return plain
}

// isControl reports whether r steers a terminal, or reorders what it shows.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// escape writes control characters as Go does, so that text stays on one line.
func escape(text string) safe { return escapeBut(text, "") }

// multiline is escape for text whose lines and tabs are meant.
func multiline(text string) safe { return escapeBut(text, "\n\t") }

func escapeBut(text, kept string) safe {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, isControl) {
		return safe(text)
	}
	var escaped strings.Builder
	for _, r := range text {
		if isControl(r) && !strings.ContainsRune(kept, r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return safe(escaped.String())
}
