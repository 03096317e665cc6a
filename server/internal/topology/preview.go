package topology

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// Action is what an update does to a node.
type Action string

// The actions. A node that moves may have changed values too.
const (
	Added   Action = "added"
	Removed Action = "removed"
	Moved   Action = "moved"
	Changed Action = "changed"
)

// NodeChange is what an update does to one node.
type NodeChange struct {
	Node                  string
	Action                Action
	HostBefore, HostAfter string
	Values                []ValueChange
	Gained, Lost          IDs
}

// ValueChange is a value of a node that an update changes. A side on which it is absent is nil.
type ValueChange struct {
	Path          string // such as properties.port
	Before, After *string
}

// Preview returns what replacing the deployment with next would do, by node in natural order.
// v is nil for a deployment that is not stored yet, and next for one that is to be deleted.
func (v *View) Preview(next *Deployment) (changes []NodeChange) {
	none := newDeployment(&tosca.Template{}, nil)
	v, next = cmp.Or(v, none.AsLoaded()), cmp.Or(next, none)
	u := v.update(next)
	after := &View{Deployment: next, ID: v.ID, State: changedState{v.State, u.Changes}}
	for _, name := range naturalSet(append(Names(v.nodes), Names(next.nodes)...)) {
		old, now := v.Find(name), next.Find(name)
		c := NodeChange{Node: name, Action: Changed}
		var had, has IDs
		if old != nil {
			had, c.HostBefore = v.Instances(old), old.host.nameOrNone()
		}
		if now != nil {
			has, c.HostAfter = after.Instances(now), now.host.nameOrNone()
		}
		c.Gained, c.Lost = has.Minus(had), had.Minus(has)
		switch {
		case old == nil:
			c.Action = Added
		case now == nil:
			c.Action = Removed
		default:
			id, ok := had.Intersect(has).At(0)
			if !ok {
				id = firstInstance
			}
			if c.Values = differences(v.describe(old, id), after.describe(now, id)); u.moved[old] {
				c.Action = Moved
			}
		}
		if c.Action != Changed || len(c.Values)+len(c.Gained)+len(c.Lost) > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

// changedState is a State with changes that have not been stored.
type changedState struct {
	State
	changes Changes
}

func (s changedState) Pool(governor string) (Pool, bool) {
	switch pool, changed := s.changes.Pools[governor]; {
	case !changed:
		return s.State.Pool(governor)
	case pool == nil:
		return Pool{}, false
	default:
		return *pool, true
	}
}

func (s changedState) Reported(node string, id ID) *value.Value {
	if s.changes.Gone[node].Contains(id) {
		return nil
	}
	return s.State.Reported(node, id)
}

func differences(before, after map[string]string) (changes []ValueChange) {
	if maps.Equal(before, after) {
		return nil
	}
	for _, path := range naturalSet(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))) {
		if before[path] == after[path] {
			continue
		}
		side := func(text string) *string {
			if text == "" {
				return nil
			}
			return &text
		}
		changes = append(changes, ValueChange{Path: path, Before: side(before[path]), After: side(after[path])})
	}
	return changes
}

// description gathers the values of one instance as text, by path. An empty text is no value.
type description struct {
	*evaluator
	texts map[string]string
}

func (v *View) describe(n *Node, id ID) map[string]string {
	e, s := v.enter(Context{Node: n, Instance: id})
	d := description{e, map[string]string{"type": n.Type().Name}}
	if n.def.Count != nil || n.def.Occurrences != nil {
		d.texts["count"] = strconv.Itoa(n.Scaling().Default)
	}
	if bounds := n.def.Occurrences; bounds != nil {
		d.texts["occurrences"] = strings.Replace(fmt.Sprintf("[%d, %d]", bounds.Min, bounds.Max), strconv.Itoa(tosca.Unbounded), "UNBOUNDED", 1)
	}
	for _, entry := range n.def.Metadata {
		d.texts["metadata."+entry.Key] = entry.Value
	}
	d.holder("", s, n.holder(""))
	for _, capability := range n.CapabilityNames() {
		d.holder(capabilityAttribute(capability, ""), s, n.holder(capability))
	}
	for a := range n.def.Artifacts().All() {
		d.texts["artifacts."+a.Name] = artifactText(a)
	}
	d.operations("", s)
	for _, r := range v.Relationships(n) {
		d.relationship(v.relationshipScope(r, id), r)
	}
	return d.texts
}

func (d description) relationship(s scope, r Relationship) {
	path := "requirements." + r.Name
	if r.Index > 0 {
		path += fmt.Sprintf("[%d]", r.Index)
	}
	d.texts[path] = cmp.Or(s.view.Target(r.Requirement).nameOrNone(), "(open)")
	if r.Relationship != nil {
		d.texts[path+".relationship"] = r.Relationship.Name
	}
	if r.Capability != nil {
		d.texts[path+".capability"] = r.Capability.Name
	}
	d.texts[path+".index"], d.texts[path+".count"] = r.TargetIndex.String(), r.Count.String()
	for _, a := range r.Allocation {
		d.texts[path+".allocation."+a.Name] = a.Value.String()
	}
	d.holder(path+".", s, relationshipHolder(r.Requirement))
	d.operations(path+".", s)
}

// holder adds what the template and the types say, which leaves out what was reported.
func (d description) holder(prefix string, s scope, h holder) {
	add := func(section, kind string, names iter.Seq[string]) {
		for name := range names {
			if found := d.written(s, h.of(kind), kind, question{name: name}); found.settled() {
				d.texts[prefix+section+name] = lookupText(found)
			}
		}
	}
	add("properties.", "property", h.properties.declared.Names())
	add("properties.", "property", assignedNames(h.properties.assigned))
	add("attributes.", "attribute", h.attributes.declared.Names())
	add("attributes.", "attribute", assignedNames(h.attributes.assigned))
}

func (d description) operations(prefix string, s scope) {
	for _, op := range d.evaluator.operations(s) {
		path := prefix + "operations." + op.Interface + "." + op.Name
		if impl := op.Implementation; impl != nil {
			d.texts[path] = artifactText(impl.Primary)
			for i, dependency := range impl.Dependencies {
				d.texts[fmt.Sprintf("%s.dependencies[%d]", path, i)] = artifactText(dependency)
			}
		}
		for _, input := range op.Values {
			d.texts[path+".inputs."+input.Name] = lookupText(input.Lookup)
		}
		for output := range op.Outputs.All() {
			d.texts[path+".outputs."+output.Name] = strings.Join(output.To, ", ")
		}
	}
}

// lookupText gives a value, or the function that will give it once more is known.
func lookupText(found Lookup) string {
	switch {
	case !found.Found():
		return found.Source.Expr.String()
	case found.Value == empty:
		return ""
	default:
		return cmp.Or(Text(found.Value), `""`)
	}
}

func artifactText(a *tosca.Artifact) string {
	if a == nil {
		return ""
	}
	notes := slices.DeleteFunc([]string{cmp.Or(a.RepositoryURL, a.Repository), a.Version, a.Checksum, a.DeployPath, a.Digest}, func(note string) bool { return note == "" })
	if len(notes) == 0 {
		return a.File
	}
	return a.File + " (" + strings.Join(notes, ", ") + ")"
}
