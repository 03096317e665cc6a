// Package yson reads YTsaurus's YSON, text and binary, and writes it as the YTsaurus
// operator does.
//
// It imports value, text and limits.
package yson

import (
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Read reads one document. Its bytes are taken as they are, since a string may hold any,
// unless they make sense only as UTF-16 or UTF-32.
func Read[D text.Data](file string, data D, l limits.Limits) (*value.Value, error) {
	v, err := readText(file, strings.TrimPrefix(string(data), text.BOM), l)
	if err == nil || !text.IsWide(string(data)) {
		return v, err
	}
	src, decodeErr := text.Decode(file, data)
	if decodeErr != nil {
		return nil, decodeErr
	}
	return readText(file, src, l)
}

func readText(file, src string, l limits.Limits) (*value.Value, error) {
	if value.MayExceed(l, src, ";[{<") {
		if _, err := read(file, src, l, value.Discard); err != nil {
			return nil, err
		}
	}
	return read(file, src, l, value.BatchFor(len(src)))
}

func read(file, src string, l limits.Limits, batch int) (*value.Value, error) {
	r := reader{
		src:     src,
		cursor:  text.NewCursor(src),
		build:   value.NewBuilder(file, batch),
		budget:  value.Budget{Limits: &l},
		items:   value.NewStack[*value.Value](batch),
		entries: value.NewStack[value.Entry](batch),
	}
	v, err := r.value()
	if r.peek(); err == nil && r.at < len(src) {
		err = r.expected("the end of the file after the document")
	}
	if err != nil {
		return nil, text.WithHint(src, err)
	}
	return v, nil
}

type reader struct {
	src     string
	at      int
	cursor  text.Cursor
	build   *value.Builder
	budget  value.Budget
	items   value.Stack[*value.Value]
	entries value.Stack[value.Entry]
}

func (r *reader) place() value.Place { return r.build.Place(r.cursor.Seek(r.at)) }

func fail(at value.Place, message string) error { return value.SyntaxError(at.Pos(), "%s", message) }

func (r *reader) expected(what string) error {
	switch rest := r.src[r.at:]; {
	case rest == "":
		return fail(r.place(), "the file ends where YSON needs "+what)
	case rest[0] == ',':
		return fail(r.place(), `YSON has no commas: ";" ends an item`)
	case strings.HasPrefix(rest, "// "), strings.HasPrefix(rest, "/*"):
		return fail(r.place(), "YSON has no comments")
	default:
		return fail(r.place(), "YSON needs "+what+" here")
	}
}

// peek skips blanks and returns the next byte, or zero at the end.
func (r *reader) peek() byte {
	for ; r.at < len(r.src); r.at++ {
		if c := r.src[r.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (r *reader) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.at++
	return true
}

func (r *reader) value() (*value.Value, error) {
	if r.peek() != '<' {
		return r.content()
	}
	attrs, err := r.mapping(r.place(), '>')
	if err != nil {
		return nil, err
	}
	v, err := r.content()
	if err != nil || attrs.Len() == 0 {
		return v, err
	}
	return v.WithAttrs(attrs), nil
}

func (r *reader) content() (*value.Value, error) {
	c := r.peek()
	at := r.place()
	if err := r.budget.Count(at, 1); err != nil {
		return nil, err
	}
	switch c {
	case '{':
		return r.mapping(at, '}')
	case '[':
		return r.list(at)
	default:
		return r.scalar(at, c)
	}
}

// children reads from an opening bracket to its closer, calling child for each item.
func (r *reader) children(at value.Place, closer byte, child func() error) error {
	if err := r.budget.Enter(at); err != nil {
		return err
	}
	defer r.budget.Leave()
	for r.at++; !r.take(closer); {
		if err := child(); err != nil {
			return err
		}
		if !r.take(';') && r.peek() != closer {
			return r.expected(`";" or "` + string(closer) + `"`)
		}
	}
	return nil
}

func (r *reader) list(at value.Place) (*value.Value, error) {
	r.items.Open()
	if err := r.children(at, ']', r.item); err != nil {
		return nil, err
	}
	return r.build.List(at, r.items.Close()), nil
}

func (r *reader) item() error {
	v, err := r.value()
	r.items.Push(v)
	return err
}

func (r *reader) mapping(at value.Place, closer byte) (*value.Value, error) {
	r.entries.Open()
	if err := r.children(at, closer, r.entry); err != nil {
		return nil, err
	}
	entries := r.entries.Close()
	if repeat, first := value.FindRepeat(entries); repeat != nil {
		return nil, value.RepeatedKey(repeat.Pos(), first.Pos())
	}
	return r.build.Map(at, entries), nil
}

func (r *reader) entry() error {
	c := r.peek()
	if !startsString(c) {
		return r.expected("a key, in quotes unless it is a plain word, or a closing bracket")
	}
	at := r.place()
	key, err := r.string(at, c)
	if err != nil {
		return err
	}
	if !r.take('=') {
		return r.expected(`"=" after the key`)
	}
	v, err := r.value()
	r.entries.Push(value.Entry{Key: key, Value: v, Place: at})
	return err
}
