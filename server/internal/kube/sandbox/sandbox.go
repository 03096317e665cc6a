// Package sandbox holds Helm's templates to a budget, inside the process that runs them.
//
// Go cannot stop a goroutine from outside, and a library cannot start a copy of the program
// that embeds it. So the templates stop themselves: [Instrument] adds a check to each loop
// and each named template, and [Run] supplies functions that estimate their cost before
// they allocate. The budget counts work rather than time, so a chart that renders on an
// idle server also renders on a busy one.
//
// The package imports value/yaml, limits and problem, and does no I/O.
package sandbox

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"text/template"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
)

// Costs are in bytes handled, or what takes about as long.
const (
	budget       = 256 << 20 // for one rendering
	largestValue = 32 << 20  // for what one function takes or makes

	stepCost = 2 << 10 // a turn of a loop, or a call of a named template
	callCost = 128     // a call of a function
	itemCost = 32      // an item of a list or a map
	// Output is copied several times before it is parsed.
	outputFactor = 4
)

const (
	// deepestStack, in Go's frames, allows about 300 nested includes.
	deepestStack = 5000
	// Looking at the stack is slow, so it is done once for this much work.
	stackCheckInterval = 128 << 10
	// longestRun is the last resort, for work that the costs underrate.
	longestRun = time.Minute
)

// Report says what the templates did that their output does not show.
type Report struct {
	// Random is set if a function was called whose result depends on chance or the clock.
	Random bool
	// Lookups has the places where lookup was called.
	Lookups []problem.Pos

	draws []reflect.Value
}

// run is the state of one rendering.
type run struct {
	Report
	earlier *Report

	spent, nextStackCheck int
	deadline              time.Time
	at                    problem.Pos // the loop or template that was last entered
	refusal               error
}

// Run calls render with the functions that instrumented templates need. If the templates
// pass a limit, render does not return, and Run says why.
//
// Given the report of an earlier run, Run shifts the clock and avoids that run's random
// values, so that whatever depends on either comes out differently.
func Run(earlier *Report, render func(template.FuncMap) error) (*Report, error) {
	r := &run{earlier: earlier, deadline: time.Now().Add(longestRun)}
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = render(r.functions())
	}()
	<-done
	if r.refusal != nil {
		return nil, r.refusal
	}
	return new(r.Report), err
}

// stop ends the rendering. An error or a panic would be caught and wrapped again by each
// nested template, which takes quadratic time and memory; Goexit passes them all.
func (r *run) stop(format string, args ...any) {
	r.refusal = problem.NewAt(problem.Exhausted, problem.ReasonLimitExceeded, r.at,
		"the template was stopped: %s", fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (r *run) spend(cost int) {
	if r.spent += cost; r.spent > budget {
		r.stop("it does too much work; look for a loop or a recursion that does not end")
	}
	if r.spent < r.nextStackCheck {
		return
	}
	r.nextStackCheck = r.spent + stackCheckInterval
	if runtime.Callers(deepestStack, make([]uintptr, 1)) > 0 {
		r.stop("it nests too deeply; look for an include, template or tpl that calls itself")
	}
	if time.Now().After(r.deadline) {
		r.stop("it ran for more than %v", longestRun)
	}
}

// allocate accounts for one value that a function is about to read or make.
func (r *run) allocate(function string, size float64) {
	if size > largestValue {
		r.stop("%s would handle a value of more than %d MiB", function, largestValue>>20)
	}
	r.spend(int(max(size, 0)))
}

// step is called on entering a loop's body or a template, with the size of its text.
func (r *run) step(file string, line, size uint32) string {
	if file != "" {
		r.at = problem.Pos{File: file, Line: int(line)}
	}
	r.spend(stepCost + outputFactor*int(size))
	return ""
}

// lookup finds nothing, as in `helm template`, and notes where it was called.
func (r *run) lookup(file string, line int, _, _, _, _ string) (object, error) {
	r.spend(stepCost)
	at := r.at
	if file != "" {
		at = problem.Pos{File: file, Line: line}
	}
	if !slices.Contains(r.Lookups, at) {
		r.Lookups = append(r.Lookups, at)
	}
	return object{}, nil
}
