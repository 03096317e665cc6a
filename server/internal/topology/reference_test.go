package topology

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fvbommel/sortorder"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

// model is a random topology in plain maps. Its methods are the rules of the manual,
// written as directly as they can be, with no index, cache or sharing.
type model struct {
	random *rand.Rand
	names  []string // a node's host, and any node that its functions name, comes before it
	nodes  map[string]*modelNode
	types  []modelType
}

type modelType struct {
	parent     int // or -1
	properties map[string]modelDefinition
	attributes map[string]string // the defaults
}

type modelDefinition struct {
	fallback string
	optional bool
}

type modelNode struct {
	typ        int
	host, disk string
	properties map[string]modelValue
	scaling    *Scaling
	ids        []ID
	used       map[ID]bool
	reported   map[ID]map[string]string
}

// modelValue is text, or else a function of a property of HOST or of a node.
type modelValue struct{ text, entity, property string }

var modelProperties = []string{"p", "q", "r", "s"}

func newModel(seed uint64) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 7)), nodes: map[string]*modelNode{}}
	for i := range 4 {
		t := modelType{parent: m.random.IntN(i+1) - 1, properties: map[string]modelDefinition{}, attributes: map[string]string{}}
		// Each type has one name to itself, so none refines another's.
		switch name := modelProperties[i]; m.random.IntN(4) {
		case 0:
			t.properties[name] = modelDefinition{fallback: fmt.Sprint("default", i)}
		case 1:
			t.properties[name] = modelDefinition{optional: true}
		case 2:
			t.attributes[name] = fmt.Sprint("attribute", i)
		}
		m.types = append(m.types, t)
	}
	chain, sparseness := m.random.IntN(2) == 0, 3+m.random.IntN(25)
	for _, number := range m.random.Perm(5 + m.random.IntN(55)) {
		m.addNode(fmt.Sprint("n", number), chain, sparseness)
	}
	for _, name := range m.names {
		n := m.nodes[name]
		for id := range ID(m.scaling(name).Default) {
			n.ids, n.used[id] = append(n.ids, id), true
		}
	}
	return m
}

func (m *model) addNode(name string, chain bool, sparseness int) {
	oneIn := func(n int) bool { return m.random.IntN(n) == 0 }
	n := &modelNode{typ: m.random.IntN(len(m.types)), properties: map[string]modelValue{}, used: map[ID]bool{}, reported: map[ID]map[string]string{}}
	switch {
	case len(m.names) == 0:
	case chain:
		n.host = m.names[len(m.names)-1]
	case !oneIn(5):
		n.host = m.anyNode()
	}
	if n.host == "" && !oneIn(4) || oneIn(12) {
		low := m.random.IntN(3)
		n.scaling = &Scaling{Min: low, Default: max(low, 1) + m.random.IntN(3), Max: 5 + m.random.IntN(9)}
	}
	for _, property := range modelProperties {
		switch other := modelProperties[m.random.IntN(len(modelProperties))]; {
		case !oneIn(sparseness):
		case len(m.names) == 0 || oneIn(2):
			n.properties[property] = modelValue{text: name + property}
		case n.host != "" && oneIn(2):
			n.properties[property] = modelValue{entity: "HOST", property: other}
		default:
			n.properties[property] = modelValue{entity: m.anyNode(), property: other}
		}
	}
	m.names, m.nodes[name] = append(m.names, name), n
	if !chain && oneIn(6) {
		n.disk = name + "disk"
		m.names = append(m.names, n.disk)
		m.nodes[n.disk] = &modelNode{used: map[ID]bool{}, reported: map[ID]map[string]string{}}
	}
}

func (m *model) anyNode() string { return m.names[m.random.IntN(len(m.names))] }

func (m *model) template() string {
	var out strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	say("tosca_definitions_version: tosca_simple_yaml_1_3\nnode_types:")
	for i, t := range m.types {
		say("  Scalable%d: {derived_from: T%[1]d, capabilities: {scalable: tosca.capabilities.Scalable}}\n  T%[1]d:", i)
		say("    derived_from: %s", strings.Replace(fmt.Sprint("T", t.parent), "T-1", "tosca.nodes.Root", 1))
		for name, def := range t.properties {
			if def.optional {
				say("    properties: {%s: {type: string, required: false}}", name)
			} else {
				say("    properties: {%s: {type: string, default: %s}}", name, def.fallback)
			}
		}
		for name, fallback := range t.attributes {
			say("    attributes: {%s: {type: string, default: %s}}", name, fallback)
		}
	}
	say("topology_template:\n  node_templates:")
	for _, i := range m.random.Perm(len(m.names)) {
		n := m.nodes[m.names[i]]
		say("    %s:", m.names[i])
		if s := n.scaling; s != nil {
			say("      type: Scalable%d", n.typ)
			say("      capabilities: {scalable: {properties: {min_instances: %d, default_instances: %d, max_instances: %d}}}", s.Min, s.Default, s.Max)
		} else {
			say("      type: T%d", n.typ)
		}
		var requirements, properties []string
		if n.disk != "" {
			requirements = append(requirements, "{local_storage: "+n.disk+"}")
		}
		if n.host != "" {
			requirements = append(requirements, "{host: "+n.host+"}")
		}
		for name, v := range n.properties {
			if v.entity != "" {
				v.text = fmt.Sprintf("{concat: [f, {get_property: [%s, %s]}]}", v.entity, v.property)
			}
			properties = append(properties, name+": "+v.text)
		}
		say("      requirements: [%s]\n      properties: {%s}", strings.Join(requirements, ", "), strings.Join(properties, ", "))
	}
	return out.String()
}

func (m *model) hosts(name string) []string {
	if host := m.nodes[name].host; host != "" {
		return append([]string{host}, m.hosts(host)...)
	}
	return nil
}

func (m *model) filter(keep func(name string) bool) []string {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(m.nodes), sortorder.NaturalCompare), func(name string) bool { return !keep(name) })
}

// below is the node that gives name its counts, unless it has its own.
func (m *model) below(name string) string {
	if owner, ok := strings.CutSuffix(name, "disk"); ok {
		return owner
	}
	return m.nodes[name].host
}

func (m *model) scaling(name string) Scaling {
	for ; name != ""; name = m.below(name) {
		if s := m.nodes[name].scaling; s != nil {
			return *s
		}
	}
	return Scaling{Min: 1, Default: 1, Max: 1}
}

func (m *model) stack(base string) []string {
	return m.filter(func(name string) bool {
		for name != "" && name != base {
			name = m.below(name)
		}
		return name == base
	})
}

// written returns what a node or its types give a property. If that is a function of
// nothing, it is settled without being found.
func (m *model) written(name, property string) (text string, found, settled bool) {
	n := m.nodes[name]
	if v, ok := n.properties[property]; ok {
		if v.entity == "" {
			return v.text, true, true
		}
		text, found = m.property(strings.Replace(v.entity, "HOST", n.host, 1), v.property)
		return "f" + text, found, true
	}
	for t := n.typ; t >= 0; t = m.types[t].parent {
		if fallback := m.types[t].properties[property].fallback; fallback != "" {
			return fallback, true, true
		}
	}
	return "", false, false
}

func (m *model) optional(name, property string) bool {
	for _, name := range append(m.hosts(name), name) {
		for t := m.nodes[name].typ; t >= 0; t = m.types[t].parent {
			if m.types[t].properties[property].optional {
				return true
			}
		}
	}
	return false
}

func (m *model) property(asked, property string) (string, bool) {
	for name := asked; name != ""; name = m.nodes[name].host {
		if text, found, settled := m.written(name, property); settled {
			return text, found
		}
	}
	return "", m.optional(asked, property)
}

func (m *model) attribute(asked string, id ID, attribute string) (string, bool) {
	for name := asked; name != ""; name = m.nodes[name].host {
		n := m.nodes[name]
		if !slices.Contains(n.ids, id) {
			id = append(slices.Clone(n.ids), noInstance)[0]
		}
		if text, ok := n.reported[id][attribute]; ok {
			return text, true
		}
		for t := n.typ; t >= 0; t = m.types[t].parent {
			if fallback, ok := m.types[t].attributes[attribute]; ok {
				return fallback, true
			}
		}
		if text, found, settled := m.written(name, attribute); settled {
			return text, found
		}
	}
	return "", m.optional(asked, attribute)
}

func sameAnswer(got Lookup, text string, found bool) bool {
	return got.Found() == found && (!found || got.Value.Text() == text)
}

func TestLookupsAgreeWithANaiveWalker(t *testing.T) {
	for seed := range uint64(100) {
		m := newModel(seed)
		view, _ := mustLoad(t, m.template())
		require.Equal(t, m.filter(func(string) bool { return true }), Names(view.Nodes()), "seed %d", seed)
		for _, name := range m.names {
			n, other := view.Find(name), m.anyNode()
			hosted := m.filter(func(above string) bool { return slices.Contains(m.hosts(above), name) })
			got := fmt.Sprint(Names(slices.Collect(n.Hosts())), Names(view.Hosted(n)), Names(view.Stack(n)), n.Scaling(), n.IsHostedOn(view.Find(other)))
			want := fmt.Sprint(m.hosts(name), hosted, m.stack(name), m.scaling(name), slices.Contains(m.hosts(name), other))
			require.Equal(t, want, got, "seed %d", seed)
			for _, property := range modelProperties {
				got := view.Property(n, Query{Name: property})
				text, found := m.property(name, property)
				require.True(t, sameAnswer(got, text, found), "seed %d: %s.%s = %s, want %q, %v", seed, name, property, showLookup(got), text, found)
			}
		}
	}
}

func TestAnySequenceOfScalingsKeepsStacksWhole(t *testing.T) {
	accepted, refused := 0, 0
	for seed := range uint64(60) {
		m := newModel(seed)
		view, state := mustLoad(t, m.template())
		scalable := m.filter(func(name string) bool { return m.nodes[name].scaling != nil })
		for range 40 * min(len(scalable), 1) {
			m.reportSomething(t, view, state)
			if m.scaleSomething(t, view, state, scalable[m.random.IntN(len(scalable))]) {
				accepted++
			} else {
				refused++
			}
			m.compareInstances(t, view, state)
		}
	}
	assert.GreaterOrEqual(t, accepted, 500, "%d scalings were accepted and %d refused", accepted, refused)
	assert.GreaterOrEqual(t, refused, 100, "%d scalings were accepted and %d refused", accepted, refused)
}

func (m *model) reportSomething(t *testing.T, view *View, state *mapState) {
	name, attribute := m.anyNode(), modelProperties[m.random.IntN(len(modelProperties))]
	n := m.nodes[name]
	// A reported value also stands in for a function with no result, which the model leaves out.
	if len(n.ids) == 0 || n.properties[attribute].entity != "" {
		return
	}
	id, text := n.ids[m.random.IntN(len(n.ids))], fmt.Sprint("reported", m.random.Int())
	attributes, err := view.Report(view.Find(name), id, value.NewMap([]value.Entry{{Key: attribute, Value: value.NewString(text)}}))
	require.NoError(t, err)
	state.report(name, id, attributes)
	if n.reported[id] == nil {
		n.reported[id] = map[string]string{}
	}
	n.reported[id][attribute] = text
}

func (m *model) scaleSomething(t *testing.T, view *View, state *mapState, base string) (accepted bool) {
	have, delta := m.nodes[base].ids, m.random.IntN(8)-3
	resize, removed := Resize(By(delta)), slices.Clone(have[min(max(len(have)+delta, 0), len(have)):])
	if m.random.IntN(2) == 0 {
		resize = To(len(have) + delta)
	}
	if delta == -1 && len(have) > 0 {
		removed = []ID{have[m.random.IntN(len(have))]}
		resize = Remove{removed[0].String()}
	}
	remaining := func(name string) []ID {
		return slices.DeleteFunc(slices.Clone(m.nodes[name].ids), func(id ID) bool { return slices.Contains(removed, id) })
	}
	allowed := len(have)+delta >= 0
	for _, name := range m.stack(base) {
		count := len(remaining(name)) + max(delta, 0)
		allowed = allowed && m.scaling(name).Min <= count && count <= m.scaling(name).Max
	}
	scaled, err := view.Scale(view.Find(base), resize, limits.Default())
	require.Equal(t, allowed, err == nil, "scaling %s from %v with %#v: %v", base, have, resize, err)
	if err != nil {
		return false
	}
	require.Equal(t, max(delta, 0), scaled.Added.Len())
	require.Equal(t, IDsOf(removed...), scaled.Removed)
	state.apply(scaled.Changes)
	for _, name := range m.stack(base) {
		n := m.nodes[name]
		n.ids = slices.AppendSeq(remaining(name), scaled.Added.All())
		for id := range scaled.Added.All() {
			require.False(t, n.used[id], "%s got id %d a second time", name, id)
			n.used[id] = true
		}
		for _, id := range removed {
			delete(n.reported, id)
		}
	}
	return true
}

func (m *model) compareInstances(t *testing.T, view *View, state *mapState) {
	for name, n := range m.nodes {
		got := view.Instances(view.Find(name))
		require.Equal(t, IDsOf(n.ids...), got, name)
		require.Len(t, state.reported[name], len(n.reported), name)
	}
	name := m.anyNode()
	for _, id := range m.nodes[name].ids {
		for _, attribute := range modelProperties {
			got := view.Attribute(view.Find(name), id, Query{Name: attribute})
			text, found := m.attribute(name, id, attribute)
			require.True(t, sameAnswer(got, text, found), "%s[%d].%s = %s, want %q, %v", name, id, attribute, showLookup(got), text, found)
		}
	}
}
