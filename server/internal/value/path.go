package value

import (
	"strconv"
	"strings"
)

// Path leads from the root of a document to a value. The zero Path is the root.
type Path []Step

// StepKind tells the steps of a path apart.
type StepKind uint8

// The kinds of step.
const (
	KeyStep   StepKind = iota // to a map's value
	IndexStep                 // to a list's item
	AttrStep                  // to an attribute's value
)

// Step is one step of a path: an Index into a list, or else a Key.
type Step struct {
	Kind  StepKind
	Key   string
	Index int
}

// Key returns a new path: p, then the value of key.
func (p Path) Key(key string) Path { return p.then(Step{Kind: KeyStep, Key: key}) }

// Index returns a new path: p, then item i.
func (p Path) Index(i int) Path { return p.then(Step{Kind: IndexStep, Index: i}) }

// Attr returns a new path: p, then the attribute called key.
func (p Path) Attr(key string) Path { return p.then(Step{Kind: AttrStep, Key: key}) }

func (p Path) then(s Step) Path { return append(p[:len(p):len(p)], s) }

// String gives `db.hosts[0]`, `labels."app.kubernetes.io/name"` or `table.@append`.
// The root is ".".
func (p Path) String() string {
	if len(p) == 0 {
		return "."
	}
	var out []byte
	for i, s := range p {
		if s.Kind == IndexStep {
			out = append(strconv.AppendInt(append(out, '['), int64(s.Index), 10), ']')
			continue
		}
		if i > 0 {
			out = append(out, '.')
		}
		if s.Kind == AttrStep {
			out = append(out, '@')
		}
		if isWord(s.Key) {
			out = append(out, s.Key...)
		} else {
			out = strconv.AppendQuote(out, s.Key)
		}
	}
	return string(out)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer gives p as a JSON Pointer, `/db/hosts/0`. An attribute is `/table/@append`.
func (p Path) Pointer() string {
	var out strings.Builder
	for _, s := range p {
		out.WriteByte('/')
		switch s.Kind {
		case IndexStep:
			out.WriteString(strconv.Itoa(s.Index))
		case AttrStep:
			out.WriteString("@" + pointerEscapes.Replace(s.Key))
		case KeyStep:
			out.WriteString(pointerEscapes.Replace(s.Key))
		}
	}
	return out.String()
}

// isWord reports whether key can be shown without quotes.
func isWord(key string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-$"
	return key != "" && strings.Trim(key, letters) == ""
}
