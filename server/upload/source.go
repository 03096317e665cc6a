package upload

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

func isPath(v *value.Value) bool { return v.IsScalar() && !strings.Contains(v.Text(), "\n") }

// source reads a field that gives a file: a path, text of several lines, or a map.
func (m *fields) source(key string) *berthv1.File { return m.asSource(m.take(key), key) }

func (m *fields) asSource(v *value.Value, what string) *berthv1.File {
	switch {
	case v == nil:
		return nil
	case isPath(v):
		return m.readFile(v)
	case v.IsScalar(), v.IsNull():
		return fileOf("", []byte(v.Text()))
	}
	inner := m.file.fields(v, what)
	defer inner.finish()
	name, path, text, encoded := inner.text("name"), inner.take("path"), inner.take("text"), inner.take("base64")
	if text == nil || path != nil || encoded != nil { // empty text is a file too
		inner.needs("path", "text", "base64")
	}
	switch {
	case path != nil:
		file := m.readFile(path)
		file.Name = cmp.Or(name, file.GetName())
		return file
	case encoded != nil:
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(inner.asText(encoded, "base64")), ""))
		if err != nil {
			m.fail(encoded, "this is not base64")
		}
		return fileOf(name, data)
	default:
		return fileOf(name, []byte(inner.asText(text, "text")))
	}
}

func fileOf(name string, data []byte) *berthv1.File {
	if utf8.Valid(data) {
		return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: string(data)}}
	}
	return &berthv1.File{Name: name, Content: &berthv1.File_Data{Data: data}}
}

func contentOf(file *berthv1.File) []byte {
	if data := file.GetData(); data != nil {
		return data
	}
	return []byte(file.GetText())
}

// locate returns where a path in this file leads. Either slash separates, on any system.
func (f *resourceFile) locate(written string) string {
	path := filepath.FromSlash(strings.ReplaceAll(written, `\`, "/"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f.path), path)
	}
	f.sources = append(f.sources, identity(path))
	return path
}

// uploadName names a file alike from any working directory, so that applying a folder
// again changes nothing.
func (f *resourceFile) uploadName(path string) string {
	if relative, err := filepath.Rel(f.root, path); err == nil {
		path = relative
	}
	return strings.ToValidUTF8(filepath.ToSlash(path), "?")
}

func (m *fields) readFile(v *value.Value) *berthv1.File {
	path := m.file.locate(m.asText(v, "a path"))
	data, err := os.ReadFile(path)
	if err != nil {
		m.failToRead(v, err)
	}
	return fileOf(m.file.uploadName(path), data)
}

func (m *fields) failToRead(v *value.Value, err error) {
	cause, ok := errors.AsType[*fs.PathError](err)
	switch {
	case strings.ContainsAny(v.Text(), "{=") || strings.Contains(v.Text(), ": "):
		m.fail(v, `one line of text is a path, and this names no file; for the content itself, write {text: ...} or start a block with "|"`)
	case ok:
		m.fail(v, "cannot read %s: %v", cause.Path, cause.Err)
	default:
		m.fail(v, "%v", err)
	}
}

// Blank lines put an excerpt on its own lines. They would make a long file's upload
// quadratic, so further down, lines count from the excerpt's start.
const mostPadding = 2000

// excerpt returns v, a document or one of its fields, as a file of its own in which the
// server finds everything at the line and column where the user wrote it.
func (m *fields) excerpt(v *value.Value, label string) *berthv1.File {
	name, start := m.file.uploadName(m.file.path), v.Pos().Line
	text := m.file.cut(v, m.lineAfter(v))
	docs, _, err := yaml.Read(name, []byte(text), readRules)
	switch {
	case err != nil || len(docs) != 1 || !value.Equal(docs[0], v): // it shares lines or anchors with the rest
		return fileOf(name+"["+label+"]", m.asYAML(v))
	case start > mostPadding:
		return fileOf(name+"["+label+"]", []byte(text))
	default:
		return fileOf(name, []byte(strings.Repeat("\n", start-1)+text))
	}
}

// lineAfter returns the line of the field that follows v, or zero.
func (m *fields) lineAfter(v *value.Value) int {
	entries := m.value.Entries()
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Value == v {
			return entries[i].Pos().Line
		}
	}
	return 0
}

// cut returns the text from v to the given line, or to the first that is indented less or
// ends the document.
func (f *resourceFile) cut(v *value.Value, endLine int) string {
	pos := v.Pos()
	if pos.Line > len(f.lines) || pos.Column > len(f.lines[pos.Line-1]) || pos.Column > mostPadding {
		return ""
	}
	first := f.lines[pos.Line-1]
	margin := len(first) - len(strings.TrimLeft(first, " -"))
	lines := []string{strings.Repeat(" ", pos.Column-1) + first[pos.Column-1:]}
	for i := pos.Line; i < len(f.lines) && i+1 != endLine; i++ {
		line := f.lines[i]
		content := strings.TrimLeft(line, " ")
		outdented := len(line)-len(content) < margin && content != "\n" && !strings.HasPrefix(content, "#")
		if outdented || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...") {
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "")
}

func (m *fields) asYAML(v *value.Value) []byte {
	out, err := yaml.WriteForPeople(v)
	if err != nil {
		m.fail(v, "%v", err)
	}
	return out
}
