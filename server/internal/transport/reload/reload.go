// Package reload keeps a value in step with the files that it is made from.
//
// It compares contents rather than times, so it also follows the symlink swap of a mounted
// Kubernetes Secret. It imports nothing of Berth's.
package reload

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
)

// Value is the last good result of parsing some files.
type Value[T any] struct {
	paths   []string
	parse   func(contents [][]byte) (*T, error)
	current atomic.Pointer[T]
	seen    [][]byte
	failure error // of parsing seen
}

// Load reads the files and gives their contents, in the same order, to parse.
func Load[T any](parse func(contents [][]byte) (*T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{paths: paths, parse: parse}
	if _, err := v.Refresh(); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the current value. It takes no lock.
func (v *Value[T]) Get() *T { return v.current.Load() }

// Refresh reads the files again and reports whether the value was replaced. While they are
// unusable it returns why, and the value stays. Only one goroutine may call it.
func (v *Value[T]) Refresh() (bool, error) {
	contents := make([][]byte, len(v.paths))
	for i, path := range v.paths {
		var err error
		if contents[i], err = os.ReadFile(path); err != nil { //nolint:gosec // The operator names the file.
			return false, err
		}
	}
	if slices.EqualFunc(contents, v.seen, bytes.Equal) {
		return false, v.failure
	}
	parsed, err := v.parse(contents)
	v.seen, v.failure = contents, err
	if err != nil {
		return false, err
	}
	v.current.Store(parsed)
	return true, nil
}
