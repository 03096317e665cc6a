package tosca

import (
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// withCopies returns node or relationship templates, each with the one it copies merged in.
func (s *scope) withCopies(section *value.Value, kind string) []value.Entry {
	templates := section.Entries()
	copies := func(e value.Entry) bool { return !e.Value.Get("copy").IsNull() }
	if !slices.ContainsFunc(templates, copies) {
		return templates
	}
	templates = slices.Clone(templates)
	seenFrom := make([]int, len(templates)) // the template whose chain reached it, counted from 1
	for first := range templates {
		var chain []int
		at := first
		for ; at >= 0 && seenFrom[at] == 0 && copies(templates[at]); at = s.copied(section, templates[at], kind) {
			chain, seenFrom[at] = append(chain, at), first+1
		}
		if at >= 0 && seenFrom[at] == first+1 {
			last := templates[chain[len(chain)-1]]
			s.fail(last.Value.Get("copy").Place(), "%s %q copies itself, through %q", kind, templates[at].Key, last.Key)
			at = -1
		}
		for _, i := range slices.Backward(chain) {
			if at >= 0 {
				templates[i].Value = s.merged(templates[at].Value, templates[i].Value)
			}
			at = i
		}
	}
	return templates
}

// copied returns the index of the template that e copies, or -1.
func (s *scope) copied(section *value.Value, e value.Entry, kind string) int {
	written := e.Value.Get("copy")
	at := section.Find(textOf(written))
	if at < 0 {
		s.fail(written.Place(), "%s %q copies %s, which does not exist%s", kind, e.Key, shown(written),
			s.hint(textOf(written), kind+"s to copy", section.Keys()))
	}
	return at
}

// merged lays over on base. Maps are merged at every depth, but a function is one value.
func (s *scope) merged(base, over *value.Value) *value.Value {
	_, baseCalls := s.callIn(base, nil)
	_, overCalls := s.callIn(over, nil)
	if base.Kind() != value.Map || over.Kind() != value.Map || baseCalls || overCalls || !s.spend(base.Len(), over.Place()) {
		return over
	}
	var out value.MapBuilder
	for _, e := range base.Entries() {
		out.Set(e)
	}
	for _, e := range over.Entries() {
		e.Value = s.merged(base.Get(e.Key), e.Value)
		out.Set(e)
	}
	return value.NewMap(out.Entries()).At(over.Place())
}
