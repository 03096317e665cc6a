package problem

import (
	"errors"
	"fmt"
	"strings"
)

// Class says what the caller can do about an error. Each maps to one gRPC code.
type Class uint8

// The classes of error.
const (
	Invalid      Class = iota + 1 // the request is wrong whatever is stored
	Missing                       // it names something that does not exist
	Precondition                  // it cannot be done with what is stored now
	Conflict                      // it rests on a revision that is no longer current
	Exhausted                     // it passes a limit
	OutOfRange                    // it asks for history that is no longer kept
	Unavailable                   // storage did not answer; trying again may help
	Damaged                       // stored data cannot be read
	Denied                        // the caller may not do it
)

// Reason names a cause for programs, in UPPER_SNAKE_CASE. Reasons are part of the API.
type Reason string

// The reasons that several packages share.
const (
	ReasonNotFound      Reason = "NOT_FOUND"
	ReasonLimitExceeded Reason = "LIMIT_EXCEEDED"
	ReasonSyntax        Reason = "SYNTAX_ERROR"
	ReasonBadRequest    Reason = "INVALID_REQUEST"
	ReasonInUse         Reason = "RESOURCE_IN_USE"
)

// Error is a refusal with a class, a reason, and a message, problems or both.
type Error struct {
	Class    Class
	Reason   Reason
	Message  string
	Problems List
	// Details are facts for programs, such as a kind, a name or a limit.
	Details map[string]string
}

func (e *Error) Error() string {
	lines := make([]string, 0, len(e.Problems)+1)
	if e.Message != "" {
		lines = append(lines, e.Message)
	}
	for _, p := range e.Problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

// With adds a detail and returns e.
func (e *Error) With(key, value string) *Error {
	if e.Details == nil {
		e.Details = map[string]string{}
	}
	e.Details[key] = value
	return e
}

// New returns an error that has no place in a file.
func New(class Class, reason Reason, format string, args ...any) *Error {
	return &Error{Class: class, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NewAt returns an error that holds one problem at pos.
func NewAt(class Class, reason Reason, pos Pos, format string, args ...any) *Error {
	return &Error{Class: class, Reason: reason, Problems: List{At(pos, format, args...)}}
}

// BadRequest refuses a request field that is missing or malformed.
func BadRequest(format string, args ...any) *Error {
	return New(Invalid, ReasonBadRequest, format, args...)
}

// ClassOf returns the class of err, or zero if it is no *Error.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return 0
}

// Of returns the problems of err; an error without any becomes one with no place.
func Of(err error) List {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok && len(e.Problems) > 0 {
		return e.Problems
	}
	return List{{Message: err.Error()}}
}
