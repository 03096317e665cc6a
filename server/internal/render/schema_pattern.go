package render

import (
	"regexp"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/berth-io/berth/server/internal/problem"
)

// backtrackingTime is how long the backtracking patterns of a schema may take on one file.
const backtrackingTime = time.Second

// patterns compiles and runs the patterns of one schema. JSON Schema's are those of
// ECMAScript. Go's engine runs most of them, in linear time. One with a lookaround or a
// backreference needs an engine that backtracks, which may take for ever and so is timed.
type patterns struct {
	mu         sync.Mutex // held during a timed validation
	backtracks bool
	compiled   bool
	spent      time.Duration
	slow       string // the pattern that used up the time
}

func (p *patterns) compile(source string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(source); err == nil {
		return linear, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	// While validating, this is called only to check the format "regex", and runs nothing.
	if !p.compiled {
		p.backtracks = true
	}
	re.MatchTimeout = backtrackingTime
	return timedPattern{Regexp: re, patterns: p}, nil
}

// timed runs validate, and returns an error if its outcome is void because time ran out.
func (p *patterns) timed(schema problem.Pos, validate func()) error {
	if !p.backtracks {
		validate()
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent, p.slow = 0, ""
	if validate(); p.slow == "" {
		return nil
	}
	return problem.NewAt(problem.Exhausted, problem.ReasonLimitExceeded, schema,
		"the pattern %.200q backtracks for more than %v on this file; avoid a repetition inside a repetition", p.slow, backtrackingTime)
}

type timedPattern struct {
	*regexp2.Regexp
	patterns *patterns
}

func (t timedPattern) MatchString(s string) bool {
	p := t.patterns
	if p.slow != "" {
		return false
	}
	start := time.Now()
	matched, err := t.Regexp.MatchString(s)
	if p.spent += time.Since(start); err != nil || p.spent > backtrackingTime {
		p.slow = t.String()
	}
	return matched
}
