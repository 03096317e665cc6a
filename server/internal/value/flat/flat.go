// Package flat writes a map as NAME=value lines: for a shell to source, or as Java
// properties.
//
// It imports only value.
package flat

import (
	"fmt"
	"math"

	"github.com/berth-io/berth/server/internal/value"
)

// dialect is what differs between the formats.
type dialect interface {
	// appendName appends the name of a path, which is not empty.
	appendName(out []byte, path value.Path) []byte
	appendString(out []byte, v *value.Value) ([]byte, *value.Unwritable)
}

type writer struct {
	dialect dialect
	out     []byte
	path    value.Path
	names   map[string]string // each name written, and the path that gave it
}

func write(v *value.Value, format string, d dialect) ([]byte, error) {
	if v.Kind() != value.Map {
		return nil, value.Cannot(v.Place(), v.Kind().String()+" in place of a map").Err(format)
	}
	w := writer{dialect: d, names: map[string]string{}}
	if fault := w.value(v); fault != nil {
		return nil, fault.Err(format)
	}
	return w.out, nil
}

func (w *writer) value(v *value.Value) *value.Unwritable {
	if v.Attrs().Len() > 0 {
		return value.Cannot(v.Place(), "YSON attributes")
	}
	if v.IsScalar() {
		return w.line(v)
	}
	for i, item := range v.Items() {
		if fault := w.child(value.Step{Kind: value.IndexStep, Index: i}, item); fault != nil {
			return fault.InItem(i)
		}
	}
	for _, e := range v.SortedEntries() {
		if fault := value.CheckKey(&e); fault != nil {
			return fault
		}
		if fault := w.child(value.Step{Key: e.Key}, e.Value); fault != nil {
			return fault.InKey(e.Key)
		}
	}
	return nil
}

func (w *writer) child(step value.Step, v *value.Value) *value.Unwritable {
	w.path = append(w.path, step)
	fault := w.value(v)
	w.path = w.path[:len(w.path)-1]
	return fault
}

func (w *writer) line(v *value.Value) *value.Unwritable {
	start := len(w.out)
	w.out = w.dialect.appendName(w.out, w.path)
	name := string(w.out[start:])
	if name == "" {
		return value.Cannot(v.Place(), "an empty name")
	}
	if first, taken := w.names[name]; taken {
		return value.Cannot(v.Place(), fmt.Sprintf("a second value named %s, after %s", name, first))
	}
	w.names[name] = w.path.String()
	w.out = append(w.out, '=')
	fault := value.CheckText(v)
	switch {
	case fault != nil:
	case v.Kind() == value.String:
		w.out, fault = w.dialect.appendString(w.out, v)
	case math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0):
		fault = value.Cannot(v.Place(), "NaN or an infinity")
	default:
		w.out = append(w.out, v.Canonical()...)
	}
	w.out = append(w.out, '\n')
	return fault
}
