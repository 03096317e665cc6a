package tosca

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// wanted is what a requirement asks of its target. What is zero is not asked.
type wanted struct {
	node, capability *Type
	capabilityName   string
}

func (w wanted) fits(t *Type) bool {
	if w.node != nil && !t.DerivesFrom(w.node) {
		return false
	}
	if w.capabilityName != "" {
		return t.Capabilities.Get(w.capabilityName) != nil
	}
	return w.capability == nil || offered(t, w.capability, "") != nil
}

// openRequirement is a requirement that names no node.
type openRequirement struct {
	node     *Node
	index    int // in its Requirements
	want     wanted
	filter   *value.Value
	optional bool
}

// binder finds the nodes that open requirements may mean. Many requirements ask for the
// same, so it keeps what it has found.
type binder struct {
	*scope
	types    []*Type
	byType   map[*Type][]*Node
	pools    map[wanted][]*Node
	indexes  map[indexKey]*propertyIndex
	written  map[string]*nodeFilter
	searches map[search][]match
}

type search struct {
	want       wanted
	own, given *nodeFilter // the definition's and the assignment's
}

// match is a node that fits, or might: its filter may need a value that is not known yet.
type match struct {
	node    *Node
	certain bool
}

// enoughMatches tells one from many, even if one of them is the node that asks.
const enoughMatches = 3

func (s *scope) bindRequirements() {
	if len(s.open) == 0 {
		return
	}
	b := &binder{
		scope: s, byType: map[*Type][]*Node{}, pools: map[wanted][]*Node{}, indexes: map[indexKey]*propertyIndex{},
		written: map[string]*nodeFilter{}, searches: map[search][]match{},
	}
	for _, n := range s.template.Nodes {
		if b.byType[n.Type] == nil {
			b.types = append(b.types, n.Type)
		}
		b.byType[n.Type] = append(b.byType[n.Type], n)
	}
	for _, open := range s.open {
		if s.exceeded == nil {
			b.bind(open)
		}
	}
}

func (b *binder) bind(open openRequirement) {
	r := &open.node.Requirements[open.index]
	q := search{want: open.want, own: b.filters[r.Def], given: b.filterOf(open.filter)}
	if def := r.Def; def != nil && q.want.node == nil {
		q.want.node = def.Node
		if q.want.capability == nil && q.want.capabilityName == "" {
			q.want.capability, q.want.capabilityName = def.Capability, def.capabilityName
		}
	}
	var why string
	switch matches := b.matches(q, open.node); {
	case q == search{}:
		why = "it names no node, type, capability or filter"
	case len(matches) == 0:
		why = "no node matches it"
	case len(matches) > 1:
		why = fmt.Sprintf("several nodes match it, such as %q and %q", matches[0].node.Name, matches[1].node.Name)
	case !matches[0].certain:
		why = fmt.Sprintf("whether %q passes its filter is not known before deployment", matches[0].node.Name)
	default:
		r.connect(matches[0].node)
		return
	}
	if !open.optional {
		b.warn(r.Place, "requirement %q of node %q stays open: %s", r.Name, open.node.Name, why)
	}
}

// filterOf shares one filter among all that are written alike.
func (b *binder) filterOf(written *value.Value) *nodeFilter {
	if written.IsNull() {
		return nil
	}
	text := written.String()
	if b.spendText(len(text), written.Place()); b.written[text] == nil {
		b.written[text] = &nodeFilter{written: written, scope: b.lenient()}
	}
	return b.written[text]
}

// matches returns the first few nodes, other than source, that q finds.
func (b *binder) matches(q search, source *Node) []match {
	found, known := b.searches[q]
	if !known {
		c := candidate{want: q.want, source: source}
		for _, c.node = range b.narrowed(q) {
			if len(found) == enoughMatches || !b.spend(1, source.Place) {
				break
			}
			own, ownCertain := q.own.passes(&c)
			given, givenCertain := q.given.passes(&c)
			if own && given {
				found = append(found, match{c.node, ownCertain && givenCertain})
			}
		}
		if !c.readSource {
			b.searches[q] = found
		}
	}
	return slices.DeleteFunc(slices.Clone(found), func(m match) bool { return m.node == source })
}

func (b *binder) pool(want wanted) []*Node {
	pool, known := b.pools[want]
	if !known {
		for _, t := range b.types {
			if b.spend(1, t.Place) && want.fits(t) && b.spend(len(b.byType[t]), t.Place) {
				pool = append(pool, b.byType[t]...)
			}
		}
		b.pools[want] = pool
	}
	return pool
}

type indexKey struct {
	want wanted
	path string
}

// propertyIndex lists nodes by the text of one property.
type propertyIndex struct {
	byText map[string][]*Node
	others []*Node // those whose value is not plain text or an integer
}

// narrowed returns the nodes worth testing. Without the index, a template in which each
// node picks its own target by a property would test every pair of nodes.
func (b *binder) narrowed(q search) []*Node {
	pool := b.pool(q.want)
	property, text := cmp.Or(q.given, q.own).equality()
	if property == nil {
		return pool
	}
	key := indexKey{q.want, pathText(property)}
	index := b.indexes[key]
	if index == nil && b.spend(len(pool), property.Place) {
		index = &propertyIndex{byText: map[string][]*Node{}}
		for _, n := range pool {
			found, err := (&candidate{want: q.want, node: n}).read(property)
			switch base := found.schema.base(); {
			case err != nil || found.value != nil && base != stringType && base != integerType:
				index.others = append(index.others, n)
			case found.value != nil:
				index.byText[found.value.Canonical()] = append(index.byText[found.value.Canonical()], n)
			}
		}
		b.indexes[key] = index
	}
	if index == nil || len(index.others) > 0 {
		return pool
	}
	return index.byText[text]
}
