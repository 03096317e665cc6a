package format

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReadFirst reads text in braces, which could be JSON, YSON or YAML's flow style, in the first
// of the formats that it is valid in. If there is none, the error is that of the reader that
// came furthest, which is likely the one that the author had in mind.
func ReadFirst(formats []Format, file, data string, l limits.Limits) ([]*value.Value, problem.List, error) {
	var furthest error
	for _, f := range formats {
		docs, warnings, err := f.ReadString(file, data, l)
		switch {
		case f == YAML && furthest != nil && slices.ContainsFunc(docs, hasYSONEntry):
		case problem.ClassOf(err) != problem.Invalid:
			return docs, warnings, err
		case furthest == nil || isFurther(err, furthest) || f == YSON && !isFurther(furthest, err):
			furthest = err
		}
	}
	return nil, nil, furthest
}

// hasYSONEntry recognises YSON with a mistake, such as {a=1, b=2}, which to YAML is a map of
// keys with no values.
func hasYSONEntry(doc *value.Value) bool {
	return slices.ContainsFunc(doc.Entries(), func(e value.Entry) bool {
		return strings.Contains(e.Key, "=") && e.Value.IsNull() && e.Value.Text() == ""
	})
}

func isFurther(a, b error) bool {
	p, q := problem.Of(a)[0].Pos, problem.Of(b)[0].Pos
	return p.Line > q.Line || p.Line == q.Line && p.Column > q.Column
}
