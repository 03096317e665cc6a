package json

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Write returns v on one line, with keys sorted by their bytes.
func Write(v *value.Value) ([]byte, error) { return Append(nil, v) }

// Append is Write to the end of out.
func Append(out []byte, v *value.Value) ([]byte, error) { return write(out, v, "json", true) }

// WriteInOrder is Write with the keys left in their order.
func WriteInOrder(v *value.Value) ([]byte, error) {
	return write(make([]byte, 0, 64), v, "json", false)
}

// AppendModule appends a CommonJS module that exports the value that Write returns.
func AppendModule(out []byte, v *value.Value) ([]byte, error) {
	return write(append(out, "module.exports = "...), v, "js", true)
}

func write(out []byte, v *value.Value, format string, sorted bool) ([]byte, error) {
	w := writer{sorted: sorted, js: format == "js"}
	out, fault := w.value(out, v)
	if fault != nil {
		return nil, fault.Err(format)
	}
	return out, nil
}

var quoter = text.NewQuoter(func(r rune) bool {
	return r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029'
})

// writer's methods pass the output along, so that it stays in registers.
type writer struct {
	sorted bool
	js     bool
	order  []int32 // for every open map, the indexes of its entries as they are to be written
}

func (w *writer) value(out []byte, v *value.Value) ([]byte, *value.Unwritable) {
	if v.Attrs() != nil {
		v = value.UnfoldAttributes(v)
	}
	switch v.Kind() {
	case value.Map:
		return w.object(out, v.Entries())
	case value.List:
		return w.array(out, v.Items())
	case value.String:
		if out, valid := quoter.Append(out, v.Text()); valid {
			return out, nil
		}
		return nil, value.CheckText(v)
	case value.Int:
		return strconv.AppendInt(out, v.Int(), 10), nil
	case value.Double:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return nil, value.Cannot(v.Place(), "NaN or an infinity")
		}
		return value.AppendShortDouble(out, v.Double()), nil
	case value.Bool, value.Uint:
		return append(out, v.Canonical()...), nil
	default:
		return append(out, "null"...), nil
	}
}

func (w *writer) array(out []byte, items []*value.Value) (_ []byte, fault *value.Unwritable) {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if out, fault = w.value(out, item); fault != nil {
			return nil, fault.InItem(i)
		}
	}
	return append(out, ']'), nil
}

func (w *writer) object(out []byte, entries []value.Entry) (_ []byte, fault *value.Unwritable) {
	mark := len(w.order)
	for i := range entries {
		w.order = append(w.order, int32(i))
	}
	order := w.order[mark:]
	if w.sorted {
		sortByKey(order, entries)
	}
	out = append(out, '{')
	for i, index := range order {
		e := &entries[index]
		if i > 0 {
			out = append(out, ',')
		}
		var valid bool
		if w.js && e.Key == "__proto__" {
			// In an object literal this key sets the prototype, unless it is computed.
			out = append(out, `["__proto__"]`...)
		} else if out, valid = quoter.Append(out, e.Key); !valid {
			return nil, value.CheckKey(e)
		}
		if out, fault = w.value(append(out, ':'), e.Value); fault != nil {
			return nil, fault.InKey(e.Key)
		}
	}
	w.order = w.order[:mark]
	return append(out, '}'), nil
}

// sortByKey sorts a small map, as most are, by insertion and mostly by first bytes alone.
func sortByKey(order []int32, entries []value.Entry) {
	const small = 12
	if len(order) > small {
		slices.SortFunc(order, func(a, b int32) int { return strings.Compare(entries[a].Key, entries[b].Key) })
		return
	}
	for i := 1; i < len(order); i++ {
		for j := i; j > 0 && precedes(entries[order[j]].Key, entries[order[j-1]].Key); j-- {
			order[j], order[j-1] = order[j-1], order[j]
		}
	}
}

func precedes(a, b string) bool {
	if a != "" && b != "" && a[0] != b[0] {
		return a[0] < b[0]
	}
	return a < b
}
