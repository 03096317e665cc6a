package tosca

import (
	"github.com/berth-io/berth/server/internal/value"
)

var (
	groupKeys  = keys("type description metadata properties attributes members targets interfaces capabilities requirements")
	policyKeys = keys("type description metadata properties targets triggers")
)

// checkExtras looks for faults in the parts that Berth answers nothing from: interfaces,
// artifacts, groups, policies and workflows.
func (s *scope) checkExtras(topology *value.Value, nodes []value.Entry) {
	s.checkInterfaces(nodes)
	for _, e := range nodes {
		if artifacts := e.Value.Get("artifacts"); artifacts != nil {
			s.checkArtifacts(artifacts, &subject{kind: "node", name: e.Key})
		}
	}
	groups := topology.Get("groups")
	for _, e := range namedItems(groups) {
		s.checkCollection(e, GroupType, groupKeys, nil)
	}
	for _, e := range namedItems(topology.Get("policies")) {
		s.checkCollection(e, PolicyType, policyKeys, groups)
	}
	if !s.doc.dialect.alien { // Alien4Cloud's older workflows have a form of their own
		for _, e := range s.section(topology, "workflows", topologySubject) {
			s.checkWorkflow(e, groups)
		}
	}
}

func (s *scope) addExtra(e Extra) {
	if e.Value.Op != Literal {
		s.template.Extras = append(s.template.Extras, e)
	}
}

func (s *scope) checkArtifacts(artifacts *value.Value, node *subject) {
	for _, e := range namedItems(artifacts) {
		if written := e.Value.Get("type"); s.spend(1, e.Place) && written != nil {
			s.typeNamed(ArtifactType, written, node.part("artifact", e.Key))
		}
	}
}

// checkCollection checks a group or a policy.
func (s *scope) checkCollection(e value.Entry, kind Kind, allowed keySet, groups *value.Value) {
	of := &subject{kind: kindNames[kind], name: e.Key}
	s.checkKeys(e.Value, allowed, of)
	if written := e.Value.Get("type"); !written.IsNull() {
		t := s.typeNamed(kind, written, of)
		properties := s.assign(e.Value, propertiesKey, &t.Properties, !t.incomplete, of)
		s.checkRequired(&t.Properties, properties, e.Place, of)
		for _, a := range properties {
			s.addExtra(Extra{Kind: of.kind + " property", Name: a.Name, Value: a.Value})
		}
	} else if !s.doc.dialect.alien {
		s.fail(e.Place, "%s has no type", of)
	}
	for _, member := range itemsOf(firstOf(e.Value, "members", "targets")) {
		s.checkMember(member, groups, of)
	}
}

func (s *scope) checkMember(written, groups *value.Value, of *subject) {
	name := textOf(written)
	if s.spend(1, written.Place()) && s.template.nodes[name] == nil && groups.Get(name) == nil {
		s.fail(written.Place(), "%s names the node %s, which does not exist%s", of, shown(written), s.nodeHint(name))
	}
}

func (s *scope) checkWorkflow(e value.Entry, groups *value.Value) {
	workflow := &subject{kind: "workflow", name: e.Key}
	steps := e.Value.Get("steps")
	for _, step := range s.section(e.Value, "steps", workflow) {
		of := workflow.part("step", step.Key)
		if target := step.Value.Get("target"); target.IsScalar() {
			s.checkMember(target, groups, of)
		}
		for _, key := range []string{"on_success", "on_failure"} {
			for _, next := range itemsOf(step.Value.Get(key)) {
				if s.spend(1, next.Place()) && steps.Get(textOf(next)) == nil {
					s.fail(next.Place(), "%s leads to the step %s, which does not exist%s",
						of, shown(next), s.hint(textOf(next), "steps of "+e.Key, steps.Keys()))
				}
			}
		}
	}
}
