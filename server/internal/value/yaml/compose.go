package yaml

import (
	"slices"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// composer turns parsed YAML into values: it resolves scalars, follows aliases, merges
// "<<" and checks keys and limits, none of which the library does for a node tree.
type composer struct {
	counts
	file    string
	options Options
	batch   int
	build   *value.Builder
	anchors map[*goyaml.Node]*anchored
}

// counts is what has been counted and noticed so far.
type counts struct {
	budget   value.Budget
	bytes    int // of text, with aliases expanded
	deepest  int // level reached within the present anchor
	warnings problem.List
}

// anchored is an anchor's value, and what each alias of it costs. Its value is nil while
// it is being read.
type anchored struct {
	value                 *value.Value
	values, bytes, levels int
}

func newComposer(file string, o Options, batch int) *composer {
	return &composer{
		file: file, options: o, batch: batch,
		build:   value.NewBuilder(file, batch),
		counts:  counts{budget: value.Budget{Limits: &o.Limits}},
		anchors: map[*goyaml.Node]*anchored{},
	}
}

const mostWarnings = 1000

func (c *composer) warn(at value.Place, format string, args ...any) {
	if len(c.warnings) < mostWarnings {
		c.warnings.Add(at.Pos(), format, args...)
	}
}

func (c *composer) place(n *goyaml.Node) value.Place { return c.build.Place(n.Line, n.Column) }

func (c *composer) node(n *goyaml.Node) (*value.Value, error) {
	switch {
	case n.Kind == goyaml.AliasNode:
		return c.alias(n)
	case n.Anchor != "":
		return c.anchor(n)
	default:
		return c.content(n)
	}
}

func (c *composer) anchor(n *goyaml.Node) (*value.Value, error) {
	a := &anchored{}
	c.anchors[n] = a
	return c.define(a, func() (*value.Value, error) { return c.content(n) })
}

// define reads an anchor's value into a.
func (c *composer) define(a *anchored, read func() (*value.Value, error)) (*value.Value, error) {
	values, bytes, deepest := c.budget.Values, c.bytes, c.deepest
	c.deepest = c.budget.Depth
	v, err := read()
	*a = anchored{value: v, values: c.budget.Values - values, bytes: c.bytes - bytes, levels: c.deepest - c.budget.Depth}
	c.deepest = max(c.deepest, deepest)
	return v, err
}

func (c *composer) alias(n *goyaml.Node) (*value.Value, error) {
	a, known := c.anchors[n.Alias]
	if !known && n.Alias.Kind == goyaml.ScalarNode { // the anchor is on a key
		return c.content(n.Alias)
	}
	return c.repeat(c.place(n), a)
}

// repeat returns an anchor's value for an alias, which pays for all of it.
func (c *composer) repeat(at value.Place, a *anchored) (*value.Value, error) {
	if a == nil || a.value == nil {
		return nil, value.SyntaxError(at.Pos(), "the alias is inside the value that it names")
	}
	if err := c.budget.Count(at, a.values); err != nil {
		return nil, err
	}
	if err := c.countBytes(at, a.bytes); err != nil {
		return nil, err
	}
	c.deepest = max(c.deepest, c.budget.Depth+a.levels)
	return a.value, c.budget.Reach(at, a.levels)
}

func (c *composer) countBytes(at value.Place, n int) error {
	if c.bytes += n; c.bytes > c.budget.Limits.UnpackedBytes {
		return limits.UnpackedBytes.Exceeded(at.Pos(), "bytes of text, with aliases expanded", c.budget.Limits.UnpackedBytes)
	}
	return nil
}

func (c *composer) countScalar(at value.Place, s string) error {
	if err := c.budget.Count(at, 1); err != nil {
		return err
	}
	return c.countBytes(at, len(s))
}

// enter counts a list or map, and opens it.
func (c *composer) enter(at value.Place) error {
	if err := c.budget.Count(at, 1); err != nil {
		return err
	}
	c.deepest = max(c.deepest, c.budget.Depth+1)
	return c.budget.Enter(at)
}

func (c *composer) content(n *goyaml.Node) (*value.Value, error) {
	at := c.place(n)
	if n.Kind == goyaml.ScalarNode {
		if err := c.countScalar(at, n.Value); err != nil {
			return nil, err
		}
		return c.scalar(at, n)
	}
	if err := c.enter(at); err != nil {
		return nil, err
	}
	defer c.budget.Leave()
	if n.Kind == goyaml.SequenceNode {
		return c.sequence(at, n)
	}
	return c.mapping(at, n)
}

func (c *composer) sequence(at value.Place, n *goyaml.Node) (*value.Value, error) {
	if err := c.checkTag(n, "!!seq"); err != nil {
		return nil, err
	}
	items := make([]*value.Value, len(n.Content))
	for i, child := range n.Content {
		var err error
		if items[i], err = c.node(child); err != nil {
			return nil, err
		}
	}
	return c.build.List(at, items), nil
}

func (c *composer) mapping(at value.Place, n *goyaml.Node) (*value.Value, error) {
	if err := c.checkTag(n, "!!map"); err != nil {
		return nil, err
	}
	entries := make([]value.Entry, 0, len(n.Content)/2)
	var merges []value.Entry
	for pair := range slices.Chunk(n.Content, 2) {
		e, err := c.key(pair[0])
		if err != nil {
			return nil, err
		}
		if e.Value, err = c.node(pair[1]); err != nil {
			return nil, err
		}
		if e.Key == mergeKey && (pair[0].Style == 0 || pair[0].Tag == mergeTag) {
			merges = append(merges, e)
		} else {
			entries = append(entries, e)
		}
	}
	return c.finishMap(at, entries, merges)
}

func (c *composer) key(n *goyaml.Node) (value.Entry, error) {
	e := value.Entry{Place: c.place(n)}
	target := n
	if n.Kind == goyaml.AliasNode {
		target = n.Alias
	}
	if target.Kind == goyaml.ScalarNode {
		e.Key, e.Typed = target.Value, target.Style == 0 && target.Tag != "!" && c.isTypedKey(target.Value)
		if _, core := scalarTags[target.Tag]; !core {
			if err := c.checkTag(target, mergeTag); err != nil {
				return e, err
			}
		}
		return e, c.countBytes(e.Place, len(e.Key))
	}
	if !c.options.Lenient {
		return e, value.SyntaxError(e.Pos(), `a key cannot be a list or a map; put text that starts with "{" or "[" in quotes`)
	}
	var err error
	if e.ComplexKey, err = c.node(n); err != nil {
		return e, err
	}
	e.Key = e.ComplexKey.String()
	return e, c.countBytes(e.Place, len(e.Key))
}

// finishMap makes a map of its own entries and of its "<<" entries.
func (c *composer) finishMap(at value.Place, entries, merges []value.Entry) (*value.Value, error) {
	for i := range entries {
		if strings.HasPrefix(entries[i].Key, text.NoBreakSpace) {
			c.warn(entries[i].Place, "the key starts with a no-break space (U+00A0), which does not indent it")
		}
	}
	entries, err := c.withoutRepeats(entries)
	if err != nil {
		return nil, err
	}
	if len(merges) > 0 {
		if entries, err = c.merge(entries, merges); err != nil {
			return nil, err
		}
	}
	if c.options.Config {
		return value.FoldAttributes(c.build.Map(at, entries)), nil
	}
	return c.build.Map(at, entries), nil
}

func (c *composer) withoutRepeats(entries []value.Entry) ([]value.Entry, error) {
	repeat, first := value.FindRepeat(entries)
	switch {
	case repeat == nil:
		return entries, nil
	case !c.options.Lenient:
		return nil, value.RepeatedKey(repeat.Pos(), first.Pos())
	}
	var unique value.MapBuilder
	for _, e := range entries {
		if old := unique.Find(e.Key); old != nil {
			c.warn(e.Place, "duplicate key %q: this one replaces the one at line %d", e.Key, old.Pos().Line)
		}
		unique.Set(e)
	}
	return unique.Entries(), nil
}

func (c *composer) merge(own, merges []value.Entry) ([]value.Entry, error) {
	if len(merges) > 1 {
		if !c.options.Lenient {
			return nil, value.SyntaxError(merges[1].Pos(), `duplicate key: to merge several maps, give one "<<" a list of them`)
		}
		slices.Reverse(merges) // as with any repeated key, the last wins
	}
	var all value.MapBuilder
	for _, e := range own {
		all.Set(e)
	}
	for _, merge := range merges {
		sources := []*value.Value{merge.Value}
		if merge.Value.Kind() == value.List {
			sources = merge.Value.Items()
		}
		for _, source := range sources {
			if source = value.UnfoldAttributes(source); source.Kind() != value.Map {
				return nil, value.SyntaxError(merge.Pos(), `"<<" merges a map or a list of maps, not %s`, source.Kind())
			}
			for _, e := range source.Entries() {
				if all.Find(e.Key) == nil {
					all.Set(e)
				}
			}
		}
	}
	return all.Entries(), nil
}
