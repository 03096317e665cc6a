package tosca

import (
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

// linker makes a Template of documents. It holds all that is needed only on the way, so
// that the Template keeps no document alive.
type linker struct {
	report
	*suggester
	budget
	docs         []*document
	template     *Template
	types        *typeIndex
	files        uploaded
	digests      map[string]string // of files
	extensions   map[string]*Type  // the artifact type of each file extension
	repositories Table[value.Value]
	groups       Table[Group]

	namespaces   map[*document]*namespace
	declarations map[*Type]*declaration
	declared     []*Type // in the order of their files
	used         []*Type // by the topology itself
	refinements  map[*CapabilityDef][]refinement
	filters      map[*RequirementDef]*nodeFilter
	defaults     map[*Property]*pending
	properties   []*Property // those in defaults, in order
	rules        map[*rule]func()
	ruleOrder    []*rule
	names        declaredNames
	nesting      int // of pending values being linked

	inputs                map[string]*pending
	relationships         map[string]*relationshipTemplate
	open                  []openRequirement
	mapped                map[mappedRequirement]bool
	fitting               map[wanted][]string // the nodes that could be a target
	requirementBodies     []requirementBody
	requirementInterfaces map[*RequirementDef][]refinement
	requiredIn            map[*Table[Property]][]*Property
	mandatory             map[*Type]*mandatoryParts
}

func newLinker(im *importer, files uploaded) *linker {
	types := &typeIndex{builtin: map[typeName]*Type{}}
	return &linker{
		report: im.report, suggester: &im.suggester, budget: budget{limits: im.limits}, docs: im.docs,
		template: &Template{types: types}, types: types, files: files, digests: map[string]string{},
		mapped: map[mappedRequirement]bool{}, fitting: map[wanted][]string{}, requirementInterfaces: map[*RequirementDef][]refinement{},
		declarations: map[*Type]*declaration{}, refinements: map[*CapabilityDef][]refinement{},
		filters: map[*RequirementDef]*nodeFilter{}, defaults: map[*Property]*pending{}, rules: map[*rule]func(){},
		inputs: map[string]*pending{}, relationships: map[string]*relationshipTemplate{},
		requiredIn: map[*Table[Property]][]*Property{}, mandatory: map[*Type]*mandatoryParts{},
	}
}

// scope is the linker at work on one part of one file.
type scope struct {
	*linker
	report
	doc  *document
	uses *[]*Type // the types that this part names

	rule           *rule           // the constraint that is being linked, in which `$value` has a meaning
	defaultFor     *pending        // the input whose default is being linked
	workflowInputs Table[Property] // of the workflow that is being linked
}

func (s *scope) lenient() *scope {
	return &scope{linker: s.linker, report: s.report.lenient(), doc: s.doc, uses: new([]*Type), workflowInputs: s.workflowInputs}
}

// link names everything first, since anything may refer to anything else.
func (l *linker) link(inputs *value.Value) *Template {
	entry := &scope{linker: l, report: l.report, doc: l.docs[0], uses: &l.used}
	topology := entry.doc.topology()
	l.declareTypes()
	if l.exceeded != nil {
		return nil
	}
	entry.describeTemplate()
	l.flattenTypes()
	nodes := entry.declareNodes(topology)
	entry.declareRelationships(topology)
	entry.declareInputs(topology, inputs)
	l.linkDefinitions()
	entry.linkInputs()
	entry.declareMappedRequirements(topology.Get("substitution_mappings"))
	entry.linkNodes(nodes)
	for name := range topology.Get("relationship_templates").Keys() {
		entry.linkRelationshipTemplate(l.relationships[name], topology.Place())
	}
	entry.bindRequirements()
	entry.lenient().linkOutputs(topology)
	entry.lenient().linkSubstitution(topology.Get("substitution_mappings"))
	entry.lenient().linkAllocations()
	entry.lenient().linkOperations(nodes)
	entry.lenient().linkGroups(topology)
	entry.lenient().linkPolicies(topology)
	entry.lenient().linkWorkflows(topology)
	l.linkRules()
	l.checkTypes()
	l.keepLanguage()
	return l.template
}

var (
	fileKeys = keys(`tosca_definitions_version description metadata namespace profile dsl_definitions repositories
		imports functions topology_template service_template workflows template_name template_version template_author
		tosca_default_namespace node_types capability_types relationship_types data_types artifact_types
		interface_types group_types policy_types`)
	topologyKeys = keys(`description metadata inputs node_templates relationship_templates outputs
		substitution_mappings groups policies workflows input_artifacts`)
)

func (s *scope) describeTemplate() {
	t, root := s.template, s.doc.root
	of := topologySubject
	s.checkKeys(s.doc.topology(), topologyKeys, of)
	t.Dialect = textOf(root.Get("tosca_definitions_version"))
	t.Name, t.Version = header(root, "template_name"), header(root, "template_version")
	t.Metadata = s.metadata(root, &subject{kind: "the file"})
	if t.Description = s.description(root, &subject{kind: "the file"}); t.Description == "" {
		t.Description = s.description(s.doc.topology(), of)
	}
}

// pending is a value that is linked when first needed: an input or a default. They may
// need one another, in any order.
type pending struct {
	link    func() *Expr // nil once it has begun
	onCycle func()
	done    bool
	expr    *Expr
	cost    int // in values; each use costs as much again

	def     *Property   // of an input
	missing []*Property // the inputs without a value that an input needs, itself included
}

// use returns the value of p, or nil if it is unset.
func (l *linker) use(p *pending, at value.Place) *Expr {
	if link := p.link; link != nil {
		if l.nesting == l.limits.Depth {
			l.stop(limits.Depth.Exceeded(at.Pos(), "inputs or defaults that each need the next", l.limits.Depth))
			return faulty(at)
		}
		before := l.values
		p.link, l.nesting = nil, l.nesting+1
		p.expr = link()
		p.done, p.cost, l.values, l.nesting = true, l.values-before, before, l.nesting-1
	}
	if !p.done {
		p.onCycle()
	}
	if !p.done || !l.spend(p.cost, at) {
		return faulty(at)
	}
	if p.expr.isUnset() {
		return nil
	}
	return p.expr
}
