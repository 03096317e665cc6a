package yaml

import (
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// valueStart returns the place of the value that starts now: that of its anchor, if it has one.
func (q *quick) valueStart() value.Place {
	at := q.anchorPlace
	if at == (value.Place{}) {
		return q.here()
	}
	q.anchorPlace = value.Place{}
	return at
}

// anchorName reads "&name" or "*name", unless it follows an anchor.
func (q *quick) anchorName(followers string) (string, bool) {
	start := q.at + 1
	for q.at = start; isAnchorByte(q.byteAt(q.at)); {
		q.at++
	}
	ok := q.at > start && strings.IndexByte(followers, q.byteAt(q.at)) >= 0 && q.anchorPlace == (value.Place{})
	return q.src[start:q.at], ok
}

func isAnchorByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

// withAnchor reads an anchor, and then its value with read.
func (q *quick) withAnchor(read func() (*value.Value, error)) (*value.Value, error) {
	at := q.here()
	name, ok := q.anchorName(" \n")
	if !ok {
		return nil, errUnusual
	}
	a := &anchored{}
	q.named[name], q.anchorPlace = a, at
	q.skipSpaces()
	return q.define(a, read)
}

func (q *quick) aliasByName() (*value.Value, error) {
	at := q.here()
	name, ok := q.anchorName(" \n,]}")
	if !ok {
		return nil, errUnusual
	}
	return q.repeat(at, q.named[name])
}
