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

// AppendModule appends a CommonJS module that exports what Write returns.
func AppendModule(out []byte, v *value.Value) ([]byte, error) {
	return write(append(out, "module.exports = "...), v, "js", true)
}

func write(out []byte, v *value.Value, format string, sorted bool) ([]byte, error) {
	w := writer{out: out, sorted: sorted}
	if fault := w.value(v); fault != nil {
		return nil, fault.Err(format)
	}
	return w.out, nil
}

var quoter = text.NewQuoter(func(r rune) bool {
	return r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029'
})

type writer struct {
	out    []byte
	sorted bool
	order  []int // for every open map, the indexes of its entries as they are to be written
}

func (w *writer) value(v *value.Value) *value.Unwritable {
	if v.Attrs() != nil {
		v = value.UnfoldAttributes(v)
	}
	switch v.Kind() {
	case value.Map:
		return w.object(v.Entries())
	case value.List:
		return w.array(v.Items())
	case value.String:
		var valid bool
		if w.out, valid = quoter.Append(w.out, v.Text()); !valid {
			return value.CheckText(v)
		}
	case value.Int:
		w.out = strconv.AppendInt(w.out, v.Int(), 10)
	case value.Double:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return value.Cannot(v.Place(), "NaN or an infinity")
		}
		w.out = value.AppendShortDouble(w.out, v.Double())
	case value.Bool, value.Uint:
		w.out = append(w.out, v.Canonical()...)
	case value.Null, value.Absent:
		w.out = append(w.out, "null"...)
	}
	return nil
}

func (w *writer) array(items []*value.Value) *value.Unwritable {
	w.out = append(w.out, '[')
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if fault := w.value(item); fault != nil {
			return fault.InItem(i)
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *writer) object(entries []value.Entry) *value.Unwritable {
	mark := len(w.order)
	for i := range entries {
		w.order = append(w.order, i)
	}
	order := w.order[mark:]
	if w.sorted {
		slices.SortFunc(order, func(a, b int) int { return strings.Compare(entries[a].Key, entries[b].Key) })
	}
	w.out = append(w.out, '{')
	for i, index := range order {
		e := &entries[index]
		if i > 0 {
			w.out = append(w.out, ',')
		}
		var valid bool
		if w.out, valid = quoter.Append(w.out, e.Key); !valid {
			return value.CheckKey(e)
		}
		w.out = append(w.out, ':')
		if fault := w.value(e.Value); fault != nil {
			return fault.InKey(e.Key)
		}
	}
	w.out = append(w.out, '}')
	w.order = w.order[:mark]
	return nil
}
