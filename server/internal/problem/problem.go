// Package problem is how Berth says what is wrong: a place in a file, a list of
// findings, and an error with a class and a machine-readable reason.
//
// Every engine may import it; it imports nothing else of Berth's.
package problem

import (
	"fmt"
	"strconv"
	"strings"
)

// Pos is a place in a file. Line and Column count from 1; zero means unknown.
type Pos struct {
	File   string
	Line   int
	Column int
}

// String gives "file:line:column", without the parts that are unknown.
func (p Pos) String() string {
	parts := make([]string, 0, 3)
	if p.File != "" {
		parts = append(parts, p.File)
	}
	if p.Line > 0 {
		parts = append(parts, strconv.Itoa(p.Line))
		if p.Column > 0 {
			parts = append(parts, strconv.Itoa(p.Column))
		}
	}
	return strings.Join(parts, ":")
}

// Problem is one finding: a fault or a warning, depending on the list it is in.
type Problem struct {
	Pos     Pos
	Message string
}

// At returns a problem at pos.
func At(pos Pos, format string, args ...any) Problem {
	return Problem{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

func (p Problem) String() string {
	if place := p.Pos.String(); place != "" {
		return place + ": " + p.Message
	}
	return p.Message
}

// List gathers problems, so that all of them can be reported at once.
type List []Problem

// Add appends a problem at pos.
func (l *List) Add(pos Pos, format string, args ...any) {
	*l = append(*l, At(pos, format, args...))
}

// Distinct returns the list without each problem that came before.
func (l List) Distinct() (once List) {
	seen := map[Problem]bool{}
	for _, p := range l {
		if !seen[p] {
			seen[p], once = true, append(once, p)
		}
	}
	return once
}

// Err returns nil for an empty list, and otherwise an Invalid error that holds it.
func (l List) Err(reason Reason) error {
	if len(l) == 0 {
		return nil
	}
	return &Error{Class: Invalid, Reason: reason, Problems: l}
}
