package render

import (
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// Hidden is shown in the place of a sensitive value.
const Hidden = kube.Hidden

// A value longer than this is cut short in a diff or an explanation.
const longestShown = 2000

// mask holds the sensitive pointers as seen from one value: the tokens that each has left.
// An empty mask hides nothing, here or below.
type mask [][]string

var pointerUnescapes = strings.NewReplacer("~1", "/", "~0", "~")

func parseMask(pointers []string) (mask, error) {
	var m mask
	for _, pointer := range pointers {
		tokens := strings.Split(pointer, "/")
		if tokens[0] != "" {
			return nil, problem.BadRequest("sensitive: %q is no JSON Pointer; did you mean %q?",
				pointer, "/"+strings.ReplaceAll(pointer, ".", "/"))
		}
		if strings.Count(pointer, "~") != strings.Count(pointer, "~0")+strings.Count(pointer, "~1") {
			return nil, problem.BadRequest("sensitive: %q is no JSON Pointer; write ~0 for ~ and ~1 for / in a key", pointer)
		}
		for i, token := range tokens {
			tokens[i] = pointerUnescapes.Replace(token)
		}
		m = append(m, tokens[1:])
	}
	return m, nil
}

// hidesAll reports whether the value is at or below a pointer.
func (m mask) hidesAll() bool {
	for _, rest := range m {
		if len(rest) == 0 {
			return true
		}
	}
	return false
}

// below returns the mask of the child that step leads to.
func (m mask) below(step value.Step) mask {
	if len(m) == 0 || m.hidesAll() {
		return m
	}
	token := pointerToken(step)
	var next mask
	for _, rest := range m {
		if rest[0] == token || rest[0] == "*" {
			next = append(next, rest[1:])
		}
	}
	return next
}

func pointerToken(step value.Step) string {
	switch step.Kind {
	case value.IndexStep:
		return strconv.Itoa(step.Index)
	case value.AttrStep:
		return "@" + step.Key
	default:
		return step.Key
	}
}

// at returns the mask of the value that path leads to.
func (m mask) at(path value.Path) mask {
	for _, step := range path {
		m = m.below(step)
	}
	return m
}

// redact returns v with each sensitive value replaced by Hidden.
func (m mask) redact(v *value.Value) *value.Value {
	switch {
	case len(m) == 0:
		return v
	case m.hidesAll():
		return value.NewString(Hidden).At(v.Place())
	}
	redacted, _ := mapChildren(v, func(step value.Step, child *value.Value) (*value.Value, error) {
		return m.below(step).redact(child), nil
	})
	return redacted
}

// show gives v on one line, without what is sensitive. An absent value is empty.
func (m mask) show(v *value.Value) string {
	switch {
	case v == nil:
		return ""
	case m.hidesAll():
		return Hidden
	}
	text := m.redact(v).String()
	if len(text) > longestShown {
		return strings.ToValidUTF8(text[:longestShown], "") + "…"
	}
	return text
}
