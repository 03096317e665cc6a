package tosca

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

var lookaround = regexp.MustCompile(`\(\?<?[=!]|\\[1-9]`)

// compilePattern compiles an RE2 pattern, and reports whether its repetitions had to be split.
func compilePattern(text string) (pattern *regexp.Regexp, split bool, err error) {
	pattern, err = regexp.Compile(text)
	fault, failed := errors.AsType[*syntax.Error](err)
	switch {
	case !failed:
		return pattern, false, err
	case lookaround.MatchString(text):
		return nil, false, errors.New("the pattern is not in RE2 syntax, which has no lookaround or backreference")
	case fault.Code == syntax.ErrInvalidRepeatSize:
		if pattern, err = regexp.Compile(splitRepetitions(text)); err == nil {
			return pattern, true, nil
		}
	}
	return nil, false, fmt.Errorf("the pattern is not in RE2 syntax: %s in %s", fault.Code, shortened(fault.Expr))
}

const (
	// RE2 refuses a repetition, or a product of nested ones, above this count.
	largestRepetition = 1000
	longestPattern    = 1 << 13
)

// patternToken matches a repetition with its bounds, an escape, a class or any one character.
var patternToken = regexp.MustCompile(`(?s)\{(\d{1,5})(,(\d{0,5}))?\}\??|\\Q.*?\\E|\\[pPx]\{.*?\}|\\x..|\\[pP]?.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|.`)

// splitRepetitions writes `x{1,2048}` as `x{1,1000}x{0,1000}x{0,48}`, which means the same.
func splitRepetitions(text string) string {
	type part struct{ start, repeats int } // where it starts in out, and its largest product of counts
	var out []byte
	groups, last := []part{{}}, part{repeats: 1}
	for _, token := range patternToken.FindAllStringSubmatch(text, longestPattern) {
		switch {
		case len(out) > longestPattern || len(text) > longestPattern:
			return text
		case token[1] != "":
			repeated, repeats := repetition(string(out[last.start:]), last.repeats, token)
			out, last.repeats = append(out[:last.start], repeated...), repeats
		case token[0] == ")" && len(groups) > 1:
			groups, last, out = groups[:len(groups)-1], groups[len(groups)-1], append(out, ')')
		default:
			last, out = part{len(out), 1}, append(out, token[0]...)
			if token[0] == "(" {
				groups = append(groups, last)
			}
		}
		inner := &groups[len(groups)-1]
		inner.repeats = max(inner.repeats, last.repeats)
	}
	return string(out)
}

// repetition repeats atom, which has repetitions of that product inside, as token says.
func repetition(atom string, inside int, token []string) (text string, repeats int) {
	least, _ := strconv.Atoi(token[1])
	most := least
	if token[3] != "" {
		most, _ = strconv.Atoi(token[3])
	}
	step := max(1, largestRepetition/inside)
	if most <= step || most < least || most/step*len(atom) > longestPattern {
		return atom + token[0], min(inside*max(most, 1), largestRepetition)
	}
	var out strings.Builder
	for ; most > 0; least, most = max(0, least-step), most-step {
		fmt.Fprintf(&out, "%s{%d,%d}", atom, min(least, step), min(most, step))
	}
	if token[2] == "," {
		out.WriteString(atom + "*")
	}
	return out.String(), inside * step
}
