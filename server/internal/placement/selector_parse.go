package placement

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/problem"
)

const everything = "*"

// ParseSelector reads Kubernetes' string form, or "*" for every cluster.
//
// Unlike Kubernetes it refuses an empty selector, and takes keys and values of any
// length and, in double quotes, with any characters: a spreadsheet holds such labels.
func ParseSelector(text string) (Selector, error) {
	switch strings.TrimSpace(text) {
	case "":
		return Selector{}, problem.New(problem.Invalid, ReasonInvalidSelector, emptySelector)
	case everything:
		return Selector{}, nil
	}
	p := selectorParser{rest: text}
	requirements, err := p.requirements()
	if err != nil {
		return Selector{}, problem.New(problem.Invalid, ReasonInvalidSelector, "selector %s: %v", excerpt(text), err)
	}
	return Selector{requirements}, nil
}

const emptySelector = `the selector is empty; write "*" to match every cluster`

type selectorParser struct {
	rest string
}

func (p *selectorParser) requirements() ([]requirement, error) {
	var all []requirement
	for {
		r, err := p.requirement()
		if err != nil {
			return nil, err
		}
		all = append(all, r)
		if p.atEnd() {
			return all, nil
		}
		if !p.take(",") {
			return nil, p.expected("a comma")
		}
	}
}

func (p *selectorParser) requirement() (requirement, error) {
	absent := p.take("!")
	key, err := p.word()
	switch {
	case err != nil:
		return requirement{}, err
	case key == "":
		return requirement{}, p.expected("a label key")
	case absent:
		return requirement{key: key, op: opAbsent}, nil
	case p.atEnd() || p.rest[0] == ',':
		return requirement{key: key, op: opExists}, nil
	case p.take("=="), p.take("="):
		return p.oneValue(key, opIn)
	case p.take("!="):
		return p.oneValue(key, opNotIn)
	case p.take(">"):
		return p.bound(key, opGreater)
	case p.take("<"):
		return p.bound(key, opLess)
	case p.takeKeyword("in"):
		return p.valueSet(key, opIn)
	case p.takeKeyword("notin"):
		return p.valueSet(key, opNotIn)
	}
	return requirement{}, p.expected("=, !=, in, notin, >, < or a comma")
}

func (p *selectorParser) oneValue(key string, op operator) (requirement, error) {
	value, err := p.word()
	return setRequirement(key, op, value), err
}

func (p *selectorParser) bound(key string, op operator) (requirement, error) {
	word, err := p.word()
	if err != nil {
		return requirement{}, err
	}
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		return requirement{}, fmt.Errorf("> and < compare with a whole number, not %s", excerpt(word))
	}
	return requirement{key: key, op: op, bound: n}, nil
}

// valueSet reads "(a, b)". As in Kubernetes, a value that is left out is the empty one.
func (p *selectorParser) valueSet(key string, op operator) (requirement, error) {
	if !p.take("(") {
		return requirement{}, p.expected(`"("`)
	}
	var values []string
	for {
		value, err := p.word()
		if err != nil {
			return requirement{}, err
		}
		values = append(values, value)
		if p.take(")") {
			return setRequirement(key, op, values...), nil
		}
		if !p.take(",") {
			return requirement{}, p.expected(`a comma or ")"`)
		}
	}
}

// word reads a key or value, bare or quoted, which may be empty.
func (p *selectorParser) word() (string, error) {
	if p.atEnd() || p.rest[0] != '"' {
		word := p.peekBare()
		p.rest = p.rest[len(word):]
		return word, nil
	}
	quoted, err := strconv.QuotedPrefix(p.rest)
	if err != nil {
		return "", errors.New("a double quote is not closed, or holds a bad escape")
	}
	p.rest = p.rest[len(quoted):]
	return strconv.Unquote(quoted)
}

func (p *selectorParser) peekBare() string {
	return p.rest[:len(p.rest)-len(strings.TrimLeftFunc(p.rest, isWordRune))]
}

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("-_./", r)
}

// atEnd skips blanks, and reports whether nothing follows.
func (p *selectorParser) atEnd() bool {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	return p.rest == ""
}

func (p *selectorParser) take(symbol string) bool {
	if p.atEnd() {
		return false
	}
	rest, found := strings.CutPrefix(p.rest, symbol)
	p.rest = rest
	return found
}

func (p *selectorParser) takeKeyword(keyword string) bool {
	return p.peekBare() == keyword && p.take(keyword)
}

func (p *selectorParser) expected(what string) error {
	if p.atEnd() {
		return fmt.Errorf("expected %s at the end", what)
	}
	hint := ""
	if next, _ := utf8.DecodeRuneInString(p.rest); !strings.ContainsRune(`=!<>(),"`, next) {
		hint = "; put a key or value that holds spaces or symbols in double quotes"
	}
	return fmt.Errorf("expected %s before %s%s", what, excerpt(p.rest), hint)
}

// excerpt quotes the user's text for a message, cut short if it is long.
func excerpt(text string) string {
	const longest = 80
	if utf8.RuneCountInString(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return strconv.Quote(text)
}
