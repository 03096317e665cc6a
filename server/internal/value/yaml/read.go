// Package yaml reads YAML with the 1.2 core schema, within limits, and writes YAML that
// readers of 1.1 and 1.2 agree on.
//
// It imports value, json, text, limits and problem.
package yaml

import (
	"cmp"
	"path"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Options says how to read.
type Options struct {
	// Limits bounds the whole file, with aliases counted as expanded.
	Limits limits.Limits
	// Config applies the rules for configuration files: a map of $attributes and $value is
	// a value with attributes, a number out of range is an error rather than a string, and
	// what Helm would read differently raises a warning.
	Config bool
	// Lenient accepts what TOSCA tools do: a repeated key is a warning and the last one
	// wins, unknown tags are ignored, and a key may be a list or a map.
	Lenient bool
}

// Read returns the documents that are not empty, and warnings. It takes any encoding that
// text.Decode knows. A value that an alias repeats is shared, and placed at its anchor.
func Read[D text.Data](file string, data D, o Options) ([]*value.Value, problem.List, error) {
	src, err := text.Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	docs, warnings, err := readText(file, src, o)
	if problem.ClassOf(err) == problem.Invalid {
		// All JSON is YAML 1.2, but the library refuses some, such as a key of over 1,024 characters.
		if doc, err := json.ReadText(file, src, json.Options{Limits: o.Limits, Config: o.Config}); err == nil {
			return []*value.Value{doc}, nil, nil
		}
	}
	return docs, warnings, err
}

// ReadAny is Read for a file that is as likely to be JSON, whose errors it then gives.
// A file whose name ends in .json must be JSON.
func ReadAny[D text.Data](file string, data D, o Options) ([]*value.Value, problem.List, error) {
	src, err := text.Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	namedJSON := strings.EqualFold(path.Ext(file), ".json")
	if start := strings.TrimLeft(src, " \t\n"); start == "" || start[0] != '{' && start[0] != '[' {
		docs, warnings, err := readText(file, src, o)
		if namedJSON && problem.ClassOf(err) == problem.Invalid {
			_, jsonErr := json.ReadText(file, src, json.Options{Limits: o.Limits})
			err = cmp.Or(jsonErr, err)
		}
		return docs, warnings, err
	}
	doc, jsonErr := json.ReadText(file, src, json.Options{Limits: o.Limits, Config: o.Config})
	if jsonErr == nil {
		return []*value.Value{doc}, nil, nil
	}
	if problem.ClassOf(jsonErr) == problem.Exhausted || namedJSON && !o.Lenient {
		return nil, nil, jsonErr
	}
	docs, warnings, err := readText(file, src, o)
	if err != nil && (namedJSON || !isLater(err, jsonErr)) {
		err = jsonErr
	}
	return docs, warnings, err
}

// isLater reports whether a is further into the file than b. The parser that got further
// is likely the one that the writer had in mind.
func isLater(a, b error) bool {
	p, q := problem.Of(a)[0].Pos, problem.Of(b)[0].Pos
	return problem.ClassOf(a) == problem.Exhausted || p.Line > q.Line || p.Line == q.Line && p.Column > q.Column
}

func readText(file, src string, o Options) ([]*value.Value, problem.List, error) {
	var docs []*value.Value
	var err error
	size := estimateValues(src, max(o.Limits.Values, smallParse))
	if size > o.Limits.Values {
		_, err = newComposer(file, o, value.Discard).parseQuickly(src)
	}
	// Callers keep small parts of big documents, so nothing is allocated in batches.
	c := newComposer(file, o, 1)
	if err == nil {
		docs, err = c.parseQuickly(src)
	}
	if err != nil && problem.ClassOf(err) != problem.Exhausted {
		c = newComposer(file, o, 1)
		docs, err = c.parse(src, size)
	}
	if err != nil {
		return nil, nil, err
	}
	return docs, c.warnings, nil
}
