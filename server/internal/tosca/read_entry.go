package tosca

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/text"
)

var metaFiles = []string{"TOSCA-Metadata/TOSCA.meta", "TOSCA.meta"}

// findEntry returns the file that a TOSCA.meta names, or else the only YAML file at the root.
func findEntry(folder Folder) (string, error) {
	var indented *metaField
	for _, meta := range metaFiles {
		fields, err := readMeta(folder, meta)
		if err != nil {
			return "", err
		}
		for _, field := range fields {
			switch {
			case !strings.EqualFold(field.key, "Entry-Definitions") || strings.Join(field.parts, "") == "":
			case !field.continues:
				return field.file(folder)
			case indented == nil:
				indented = &field
			}
		}
	}
	var atRoot []string
	for _, name := range folder.Names() {
		if IsYAML(name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, ".") {
			atRoot = append(atRoot, name)
		}
	}
	const noMeta = "no TOSCA-Metadata/TOSCA.meta gives Entry-Definitions"
	switch {
	case len(atRoot) == 1:
		return atRoot[0], nil
	case indented != nil: // nothing else names an entry, so the indentation was a slip
		return indented.file(folder)
	case len(atRoot) == 0:
		return "", refusal("", "the entry file is unknown: %s, and there is no YAML file at the root", noMeta)
	default:
		return "", refusal("", "the entry file is unknown: %s, and there are %d YAML files at the root (%s)",
			noMeta, len(atRoot), shortened(strings.Join(atRoot, ", ")))
	}
}

// metaField is a `key: value` line of a TOSCA.meta.
type metaField struct {
	pos       problem.Pos
	key       string
	parts     []string // of the value, one for each of its lines
	continues bool     // the line is indented, and so is really a part of the field before it
}

func readMeta(folder Folder, meta string) ([]metaField, error) {
	data, err := folder.Read(meta)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	content, err := text.Decode(meta, data)
	var fields []metaField
	open, margin, number := -1, 0, 0 // the field that an indented line continues, and its own indentation
	for line := range strings.Lines(content) {
		number++
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			open = -1
			continue
		}
		indent := strings.Index(line, trimmed)
		key, written, _ := strings.Cut(trimmed, ":")
		field := metaField{
			pos: problem.Pos{File: meta, Line: number, Column: 1}, key: strings.TrimSpace(key),
			parts: []string{strings.TrimSpace(written)}, continues: open >= 0 && indent > margin,
		}
		if field.continues {
			fields[open].parts = append(fields[open].parts, trimmed)
		} else {
			open, margin = len(fields), indent
		}
		fields = append(fields, field)
	}
	return fields, err
}

// file returns the file that the field names. Tools that wrap long lines break them inside a
// word, as a JAR manifest does, and people break them at a space.
func (f metaField) file(folder Folder) (string, error) {
	name := func(written string) string {
		return strings.TrimPrefix(path.Clean(slashed(strings.Trim(written, ` "'`))), "/")
	}
	whole := strings.Join(f.parts, "")
	for _, written := range []string{whole, strings.Join(f.parts, " "), f.parts[0]} {
		if slices.Contains(folder.Names(), name(written)) {
			return name(written), nil
		}
	}
	return "", problem.NewAt(problem.Invalid, ReasonInvalidTemplate, f.pos, "Entry-Definitions names %q, which does not exist%s",
		strings.Trim(whole, `"'`), problem.DidYouMean(name(whole), slices.Values(folder.Names())))
}
