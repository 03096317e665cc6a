package render

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// Source is a document as it was given.
type Source struct {
	Name string // for messages; its extension may also tell the format
	Data string // any bytes
}

// document is a source, the limits to read it under, and a hash of both.
type document struct {
	Source
	limits limits.Limits
	id     func() string
}

func newDocument(source Source, lim limits.Limits) *document {
	return &document{Source: source, limits: lim, id: sync.OnceValue(func() string {
		return digest(source.Name, source.Data, fmt.Sprint(lim))
	})}
}

// These stand for text in braces, which is read in the first format that it is valid in.
const (
	jsonOrYSON     format.Format = "JSON or YSON"
	jsonYSONOrYAML format.Format = "JSON, YSON or YAML"
)

func (d *document) read(f format.Format) ([]*value.Value, problem.List, error) {
	candidates := []format.Format{format.JSON, format.YSON}
	switch f {
	case jsonOrYSON:
	case jsonYSONOrYAML:
		candidates = append(candidates, format.YAML)
	default:
		return f.ReadString(d.Name, d.Data, d.limits)
	}
	values, warnings, err := format.ReadFirst(candidates, d.Name, d.Data, d.limits)
	if problem.ClassOf(err) == problem.Invalid {
		err = withHint(err, fmt.Sprintf(`text that starts with "{" must be %s here`, f))
	}
	return values, warnings, err
}

func withHint(err error, hint string) error {
	cause, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	first := problem.Of(err)[0]
	return problem.NewAt(cause.Class, cause.Reason, first.Pos, "%s (%s)", first.Message, hint)
}

// content returns the text from its first visible character, in any Unicode encoding.
func (d *document) content() string {
	data := d.Data
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff"} {
		data = strings.TrimPrefix(data, mark)
	}
	return strings.TrimLeft(data, " \t\r\n\x00")
}

func (d *document) isBlank() bool { return d.content() == "" }

func (d *document) startsWithBrace() bool { return strings.HasPrefix(d.content(), "{") }

// isText is false for binary YSON and for UTF-16, which no output format allows.
func (d *document) isText() bool {
	const lastBinaryMarker = 6
	for i := range len(d.Data) {
		if d.Data[i] <= lastBinaryMarker {
			return false
		}
	}
	return true
}

func (d *document) pos() problem.Pos { return problem.Pos{File: d.Name} }

// readableFormat returns the format that name's extension stands for, if it can be read.
func readableFormat(name string) (format.Format, bool) {
	f, ok := format.OfFile(name)
	return f, ok && f.Readable()
}

// parsed is the outcome of reading a document: a base's value, or an override's patches.
type parsed struct {
	value    *value.Value
	patches  []*patch
	warnings problem.List
	err      error
	size     int
}

func (p *parsed) memory() int { return p.size }

// parseBase reads a base, which is one document.
func (c *Cache) parseBase(d *document, f format.Format) *parsed {
	return cached(c, func() string { return digest("base", d.id(), string(f)) }, func() *parsed {
		values, warnings, err := d.read(f)
		p := &parsed{warnings: warnings, err: err, size: c.estimateMemory(d, values)}
		if err == nil {
			p.value, p.err = onlyDocument(d, f, values)
		}
		if p.err == nil && d.isBlank() {
			p.warnings.Add(d.pos(), "the base is blank; if that is meant, put a comment in it")
		}
		return p
	})
}

func onlyDocument(d *document, f format.Format, values []*value.Value) (*value.Value, error) {
	switch {
	case len(values) == 1:
		return values[0], nil
	case len(values) > 1:
		return nil, problem.NewAt(problem.Invalid, ReasonBadBase, values[1].Pos(),
			"a base is one document, and a second one starts here")
	case f == format.YAML || f == format.TOML:
		return value.NewMap(nil).At(value.PlaceOf(d.pos())), nil
	default:
		return nil, problem.NewAt(problem.Invalid, ReasonBadBase, d.pos(),
			"the base is blank; write {} for one that has no keys")
	}
}

// parseOverride reads an override, whose documents apply in order.
func (c *Cache) parseOverride(d *document, f format.Format) *parsed {
	return cached(c, func() string { return digest("override", d.id(), string(f)) }, func() *parsed {
		values, warnings, err := d.read(f)
		// Patches take about as much room as the values that they keep.
		p := &parsed{warnings: warnings, err: err, size: 2 * c.estimateMemory(d, values)}
		if err == nil {
			p.patches, p.err = compilePatches(values)
		}
		for _, v := range values {
			findFalseDirectives(v, &p.warnings)
		}
		return p
	})
}
