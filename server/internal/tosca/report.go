package tosca

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// report is where findings go. What counts as a fault depends on where it is found, so
// each part of a template gets a report that files its faults in the right list.
type report struct{ faults, warnings *problem.List }

func newReport() report { return report{new(problem.List), new(problem.List)} }

func (r report) fail(at value.Place, format string, args ...any) {
	r.faults.Add(at.Pos(), format, args...)
}

func (r report) warn(at value.Place, format string, args ...any) {
	r.warnings.Add(at.Pos(), format, args...)
}

// lenient returns a report whose faults are only warnings.
func (r report) lenient() report { return report{faults: r.warnings, warnings: r.warnings} }

// findings returns the warnings, without those that are faults too, and an error that lists the faults.
func (r report) findings() (problem.List, error) {
	refused := map[problem.Problem]bool{}
	for _, fault := range *r.faults {
		refused[fault] = true
	}
	warnings := slices.DeleteFunc(*r.warnings, func(p problem.Problem) bool { return refused[p] })
	return inFileOrder(warnings), inFileOrder(*r.faults).Err(ReasonInvalidTemplate)
}

// inFileOrder sorts problems by place and drops repeats, which aliases and copies cause.
func inFileOrder(problems problem.List) problem.List {
	slices.SortFunc(problems, func(a, b problem.Problem) int {
		if c := cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column); c != 0 {
			return c
		}
		return strings.Compare(a.Message, b.Message)
	})
	return slices.Compact(problems)
}

// subject names a thing for a message, such as `property "port" of node "web"`. It is
// spelled out only if there is something to say.
type subject struct {
	kind, name string
	of         *subject
}

func (s *subject) String() string {
	text := s.kind
	if s.name != "" {
		text += " " + strconv.Quote(s.name)
	}
	if s.of != nil {
		text += " of " + s.of.String()
	}
	return text
}

func (s *subject) part(kind, name string) *subject { return &subject{kind: kind, name: name, of: s} }

// shown gives a value as a message would: a scalar in full if it is short.
func shown(v *value.Value) string {
	switch {
	case v.Kind() == value.String:
		return strconv.Quote(shortened(v.Text()))
	case v.IsScalar():
		return shortened(v.Text())
	default:
		return v.Kind().String()
	}
}

func shortened(text string) string {
	end := 80
	if len(text) <= end {
		return text
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}

// A file in which every name is wrong would have each compared with all the others.
const mostComparedNames = 1_000_000

// suggester suggests near matches until it has compared mostComparedNames.
type suggester struct {
	compared int
	known    map[misspelling]string
}

type misspelling struct {
	among any
	name  string
}

// hint is problem.DidYouMean. among is a name or a pointer that stands for the
// candidates, so that a repeated mistake is looked up once.
func (s *suggester) hint(name string, among any, candidates iter.Seq[string]) string {
	key := misspelling{among, name}
	if hint, ok := s.known[key]; ok || s.compared > mostComparedNames {
		return hint
	}
	hint := problem.DidYouMean(name, func(yield func(string) bool) {
		for candidate := range candidates {
			s.compared++
			if !yield(candidate) {
				return
			}
		}
	})
	if s.known == nil {
		s.known = map[misspelling]string{}
	}
	s.known[key] = hint
	return hint
}

// budget bounds what a template expands to. Aliases, copies, inputs, defaults and
// inheritance each let a small file stand for a vast one.
type budget struct {
	limits       limits.Limits
	values, text int
	exceeded     *problem.Error
}

// stepsPerValue is how many plain comparisons count as much as making one value.
const stepsPerValue = 64

// spend counts n values, and reports whether the work may go on.
func (b *budget) spend(n int, at value.Place) bool {
	if b.values += n; b.values > b.limits.Values {
		b.stop(limits.Values.Exceeded(at.Pos(), "values once aliases, copies, inputs, defaults and types are expanded", b.limits.Values))
	}
	return b.exceeded == nil
}

// spendText counts n bytes that a function made.
func (b *budget) spendText(n int, at value.Place) {
	if b.text += n; b.text > b.limits.UnpackedBytes {
		b.stop(limits.UnpackedBytes.Exceeded(at.Pos(), "bytes of text made by functions", b.limits.UnpackedBytes))
	}
}

func (b *budget) stop(err *problem.Error) {
	if b.exceeded == nil {
		b.exceeded = err
	}
}
