// Package toml reads TOML, keeping the order and the places of its keys, and writes it as
// the YTsaurus operator does.
//
// It imports value, text and limits.
package toml

import (
	"errors"
	"regexp"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Read reads a document, which is always a map. Dates and times become RFC 3339 strings.
func Read[D text.Data](file string, data D, l limits.Limits) (*value.Value, error) {
	src, err := text.Decode(file, data)
	if err != nil {
		return nil, err
	}
	r := reader{
		file:   file,
		cursor: text.NewCursor(src),
		build:  value.NewBuilder(file, value.BatchFor(len(src))),
		budget: value.Budget{Limits: &l},
	}
	if err := r.measure(src); err != nil {
		return nil, err
	}
	root, err := r.newTable(r.build.Place(1, 1), 1, byHeader)
	if err != nil {
		return nil, err
	}
	if err := r.expressions(root, []byte(src)); err != nil {
		return nil, text.WithHint(src, err)
	}
	return r.finish(root), nil
}

type reader struct {
	file   string
	cursor text.Cursor
	build  *value.Builder
	budget value.Budget
}

// origin says how a table came to be, which decides how it may be added to.
type origin uint8

const (
	asAncestor origin = iota // named on the way to another in a header
	byHeader
	byDottedKey
)

// table is a map that later lines may still add to.
type table struct {
	place   value.Place
	depth   int
	origin  origin
	entries value.MapBuilder
	open    map[string]*child // the entries whose values are not finished
}

// child is one table, or an array of them.
type child struct {
	tables  []*table
	isArray bool
}

func (r *reader) place(n *unstable.Node) value.Place {
	return r.build.Place(r.cursor.Seek(int(n.Raw.Offset)))
}

func (r *reader) expressions(root *table, src []byte) error {
	var parser unstable.Parser
	parser.Reset(src)
	for current := root; parser.NextExpression(); {
		var err error
		if e := parser.Expression(); e.Kind == unstable.KeyValue {
			err = r.pair(current, e)
		} else {
			current, err = r.header(root, e)
		}
		if err != nil {
			return err
		}
	}
	if cause, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		// The highlight is a slice of src, so their capacities tell where it starts.
		return r.explain(cause.Message, min(cap(src)-cap(cause.Highlight), len(src)))
	}
	return parser.Error()
}

var quotedCharacter = regexp.MustCompile(`(:| but got)? U\+[0-9A-F]+( '.')?`)

func (r *reader) explain(message string, offset int) error {
	at := r.build.Place(r.cursor.Seek(offset))
	return value.SyntaxError(at.Pos(), "invalid TOML: %s", quotedCharacter.ReplaceAllLiteralString(message, ""))
}

// count accounts for a list or map at depth.
func (r *reader) count(at value.Place, depth int) error {
	if err := r.budget.Reach(at, depth); err != nil {
		return err
	}
	return r.budget.Count(at, 1)
}

func (r *reader) newTable(at value.Place, depth int, o origin) (*table, error) {
	return &table{place: at, depth: depth, origin: o}, r.count(at, depth)
}

// descend returns the table that key names in t, making it if need be. In an array of
// tables, that is the last one, or with addItem a new one.
func (r *reader) descend(t *table, key *unstable.Node, o origin, addItem bool) (*table, error) {
	at, name := r.place(key), string(key.Data)
	c, old := t.open[name], t.entries.Find(name)
	switch {
	case old == nil:
		c = &child{isArray: addItem}
		t.entries.Set(value.Entry{Key: name, Place: at})
		if t.open == nil {
			t.open = map[string]*child{}
		}
		t.open[name] = c
	case c == nil || !c.allows(o, addItem):
		return nil, value.RepeatedKey(at.Pos(), old.Pos())
	case !addItem:
		last := c.tables[len(c.tables)-1]
		if o == byHeader {
			last.origin = byHeader
		}
		return last, nil
	}
	depth := t.depth + 1
	if addItem {
		depth++
	}
	if addItem && old == nil {
		r.budget.Values++ // the array itself
	}
	made, err := r.newTable(at, depth, o)
	c.tables = append(c.tables, made)
	return made, err
}

func (c *child) allows(o origin, addItem bool) bool {
	switch {
	case addItem:
		return c.isArray
	case o == asAncestor:
		return true
	case o == byHeader:
		return c.tables[0].origin == asAncestor
	default:
		return c.tables[0].origin == byDottedKey
	}
}

func (r *reader) header(t *table, n *unstable.Node) (*table, error) {
	var err error
	for keys := n.Key(); err == nil && keys.Next(); {
		if keys.IsLast() {
			return r.descend(t, keys.Node(), byHeader, n.Kind == unstable.ArrayTable)
		}
		t, err = r.descend(t, keys.Node(), asAncestor, false)
	}
	return nil, err
}

func (r *reader) pair(t *table, n *unstable.Node) error {
	var err error
	keys := n.Key()
	for keys.Next() && !keys.IsLast() {
		if t, err = r.descend(t, keys.Node(), byDottedKey, false); err != nil {
			return err
		}
	}
	e := value.Entry{Key: string(keys.Node().Data), Place: r.place(keys.Node())}
	if old := t.entries.Find(e.Key); old != nil {
		return value.RepeatedKey(e.Pos(), old.Pos())
	}
	e.Value, err = r.value(n.Value(), t.depth+1)
	t.entries.Set(e)
	return err
}

func (r *reader) value(n *unstable.Node, depth int) (*value.Value, error) {
	at := r.place(n) // an array has no offset, and takes the place of what came before it
	switch n.Kind {
	case unstable.Array:
		var items []*value.Value
		err := r.count(at, depth)
		for children := n.Children(); err == nil && children.Next(); {
			var item *value.Value
			item, err = r.value(children.Node(), depth+1)
			items = append(items, item)
		}
		return r.build.List(at, items), err
	case unstable.InlineTable:
		t, err := r.newTable(at, depth, byHeader)
		for children := n.Children(); err == nil && children.Next(); {
			err = r.pair(t, children.Node())
		}
		if err != nil {
			return nil, err
		}
		return r.finish(t), nil
	default:
		if err := r.budget.Count(at, 1); err != nil {
			return nil, err
		}
		return r.scalar(at, n.Kind, string(n.Data))
	}
}

func (r *reader) finish(t *table) *value.Value {
	entries := t.entries.Entries()
	for i, e := range entries {
		switch c := t.open[e.Key]; {
		case c == nil:
		case c.isArray:
			items := make([]*value.Value, len(c.tables))
			for j, item := range c.tables {
				items[j] = r.finish(item)
			}
			entries[i].Value = r.build.List(e.Place, items)
		default:
			entries[i].Value = r.finish(c.tables[0])
		}
	}
	return r.build.Map(t.place, entries)
}
