package tosca

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// declaration is a type as its file has it.
type declaration struct {
	name string // without prefixes
	doc  *document
	body *value.Value

	begun, flat bool
	inUse       bool         // its interfaces and artifacts are linked
	depth       int          // how many ancestors it has
	faults      problem.List // they refuse the template only if it uses the type
	uses        []*Type
}

func (l *linker) scopeOf(t *Type) *scope {
	d := l.declarations[t]
	return &scope{linker: l, report: report{faults: &d.faults, warnings: l.warnings}, doc: d.doc, uses: &d.uses}
}

func (l *linker) declareTypes() {
	for _, doc := range l.docs {
		s := &scope{linker: l, report: l.report, doc: doc}
		s.checkKeys(doc.root, fileKeys, &subject{kind: "the file"})
		s.checkGrammar()
		s.declareTypesOfFile()
		l.names.addFunctions(doc.root)
		l.declared = append(l.declared, doc.types...)
	}
	l.buildNamespaces()
	for _, doc := range builtinDocuments(l.docs) {
		(&scope{linker: l, report: l.report, doc: doc}).declareTypesOfFile()
		for _, t := range doc.types {
			key := typeName{t.Kind, l.declarations[t].name}
			if l.types.root.types[key] == nil && l.types.builtin[key] == nil {
				t.Name, l.types.builtin[key] = key.name, t
				l.declared, l.types.all = append(l.declared, t), append(l.types.all, t)
			}
		}
	}
}

func (s *scope) declareTypesOfFile() {
	for kind := range kindCount {
		for _, e := range s.section(s.doc.root, kindNames[kind]+"_types", &subject{kind: "the file"}) {
			t := &Type{Kind: s.kindMeant(kind, e), Place: e.Place, Builtin: s.doc.builtin}
			s.declarations[t] = &declaration{name: e.Key, doc: s.doc, body: e.Value}
			s.doc.types = append(s.doc.types, t)
		}
	}
}

// kindMeant returns the kind of a type, which is that of its section unless both its name
// and its parent's are normative names of another kind. OpenStack's parser ignores sections.
func (s *scope) kindMeant(section Kind, e value.Entry) Kind {
	if s.doc.dialect.is2() {
		return section
	}
	parent := textOf(e.Value.Get("derived_from"))
	for kind := range kindCount {
		prefix := normativePrefix(kind)
		if kind != section && strings.HasPrefix(e.Key, prefix) && strings.HasPrefix(parent, prefix) {
			s.warn(e.Place, "%q is read as a %s; move it to %s_types", e.Key, kind, kindNames[kind])
			return kind
		}
	}
	return section
}

// flattenTypes starts with the data types, which the others' properties look into.
func (l *linker) flattenTypes() {
	for _, kind := range []Kind{DataType, CapabilityType, RelationshipType, NodeType, ArtifactType, InterfaceType, GroupType, PolicyType} {
		for _, t := range l.declared {
			if t.Kind == kind && t.Name != "" && l.exceeded == nil { // one that lost its name to another has none
				l.flatten(t, 0)
			}
		}
	}
}

const commonTypeKeys = "derived_from version metadata description abstract tags properties "

var typeKeys = [kindCount]keySet{
	NodeType:       keys(commonTypeKeys + "attributes capabilities requirements interfaces artifacts"),
	CapabilityType: keys(commonTypeKeys + "attributes valid_source_types valid_source_node_types valid_relationship_types"),
	RelationshipType: keys(commonTypeKeys + `attributes interfaces artifacts valid_target_types valid_sources
		valid_capability_types valid_target_node_types valid_source_node_types`),
	DataType:     keys(commonTypeKeys + "type constraints validation key_schema entry_schema data_type units prefixes canonical_unit"),
	ArtifactType: keys(commonTypeKeys + "mime_type file_ext"),
	GroupType:    keys(commonTypeKeys + "attributes members capabilities requirements interfaces"),
	PolicyType:   keys(commonTypeKeys + "targets triggers"),
}

// flatten completes t, after its ancestors. below counts the descendants that wait for it.
func (l *linker) flatten(t *Type, below int) {
	d := l.declarations[t]
	if d == nil || d.begun {
		return
	}
	d.begun = true
	s, of := l.scopeOf(t), &subject{kind: t.Kind.String(), name: t.Name}
	if t.Kind != InterfaceType { // before 1.3 its other keys are operations
		s.checkKeys(d.body, typeKeys[t.Kind], of)
	}
	t.Description, t.Metadata = s.description(d.body, of), s.metadata(d.body, of)
	s.inherit(t, d, of, below)
	t.hosts = t.hosts || d.name == "tosca.relationships.HostedOn" || d.doc.dialect.is2() && d.name == "HostedOn"
	t.Properties = s.defineProperties(t.Properties, d.body, propertiesKey, t, of)
	t.Attributes = s.defineProperties(t.Attributes, d.body, attributesKey, t, of)
	t.valid = s.readValidTypes(t.valid, d.body, of)
	switch t.Kind {
	case NodeType:
		s.defineCapabilities(t, d.body, of)
		s.defineRequirements(t, d.body, of)
	case DataType:
		s.defineShape(t, d.body, of)
	}
	d.flat = true
}

func (s *scope) inherit(t *Type, d *declaration, of *subject, below int) {
	written := d.body.Get("derived_from")
	if t.Kind == DataType {
		t.base = fieldsType
		written = firstOf(d.body, "derived_from", "type")
	}
	// The specification calls the parent of every root type tosca.entity.Root, and never defines it.
	if written.IsNull() || textOf(written) == "tosca.entity.Root" && s.findType(t.Kind, written) == nil {
		return
	}
	parent := s.typeNamed(t.Kind, written, of)
	if parent == t && !s.doc.builtin && !strings.HasPrefix(d.name, "tosca.") {
		// `Compute: {derived_from: Compute}` means the normative one, if there is one.
		parent = cmp.Or(s.types.normative(s.types.root, typeName{t.Kind, d.name}), t)
	}
	inherited := s.declarations[parent]
	if inherited != nil {
		if below < s.limits.Depth {
			s.flatten(parent, below+1)
		}
		if d.depth = inherited.depth + 1; !inherited.begun || d.depth > s.limits.Depth {
			s.stop(limits.Depth.Exceeded(written.Pos(), "ancestors of one type", s.limits.Depth))
			return
		}
		if !inherited.flat {
			s.linker.fail(written.Place(), "%s derives from itself, through %q", of, parent.Name)
			t.incomplete, t.base = true, anything
			return
		}
	}
	t.Parent, t.shape, t.hosts, t.incomplete = parent, parent.shape, parent.hosts, parent.incomplete
	t.Properties, t.Attributes = parent.Properties, parent.Attributes
	t.Capabilities, t.Requirements, t.valid = parent.Capabilities, parent.Requirements, parent.valid
}

// findType returns the type that written names, or nil.
func (s *scope) findType(kind Kind, written *value.Value) *Type {
	name := textOf(written)
	if written.Kind() == value.Null && written.Text() == "null" {
		name = "null"
	}
	if name == "" {
		return nil
	}
	return s.lookUp(s.doc, kind, name)
}

// typeNamed returns the type that written names, and counts it as used. An unknown type is
// a fault, and an empty one stands in for it.
func (s *scope) typeNamed(kind Kind, written *value.Value, of *subject) *Type {
	t := s.findType(kind, written)
	if t == nil {
		s.fail(written.Place(), "%s", s.unknownType(kind, written, of))
		return unknownType(kind, textOf(written))
	}
	s.markUsed(t)
	return t
}

func (s *scope) markUsed(t *Type) {
	if n := len(*s.uses); n == 0 || (*s.uses)[n-1] != t {
		*s.uses = append(*s.uses, t)
	}
}

func unknownType(kind Kind, name string) *Type {
	return &Type{Name: name, Kind: kind, incomplete: true}
}

// unknownType words the finding that written names no type.
func (s *scope) unknownType(kind Kind, written *value.Value, of *subject) string {
	name := textOf(written)
	if name == "" {
		return fmt.Sprintf("%s needs the name of a %s here, not %s", of, kind, shown(written))
	}
	return fmt.Sprintf("%s names the %s %q, which does not exist%s", of, kind, name, s.typeHint(kind, name))
}

func (s *scope) typeHint(kind Kind, name string) string {
	hint := s.hint(name, kind.String(), func(yield func(string) bool) {
		for known := range s.types.names(kind) {
			if !yield(known) || !yield(strings.TrimPrefix(known, normativePrefix(kind))) {
				return
			}
		}
		if kind == DataType {
			maps.Keys(primitives)(yield)
		}
	})
	switch {
	case hint != "":
		return hint
	case strings.HasPrefix(name, "yorc."):
		return yorcAdvice
	case s.doc.dialect.is2() && len(s.types.builtin) == 0 && strings.HasPrefix(name, "tosca"):
		return "; TOSCA 2.0 has no normative types until the profile " + simpleProfiles[0] + " is imported"
	default:
		return ""
	}
}

func normativePrefix(kind Kind) string {
	return strings.TrimSuffix(normativePrefixes[kind][0], "network.")
}
