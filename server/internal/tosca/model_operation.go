package tosca

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// Operation is an operation or a notification of an interface.
type Operation struct {
	Interface     string
	InterfaceType *Type // nil if nothing names one
	Name          string
	Description   string
	Notification  bool
	// Place and Owner say what gave the implementation, or else what last spoke of the
	// operation. Owner is nil if that is a template.
	Place value.Place
	Owner *Type

	Implementation *Implementation // or nil
	// Inputs are the operation's and its interface's. The Default of each is its value.
	Inputs  Table[Property]
	Outputs Table[OutputMapping]

	hasOwnValues bool // something gave inputs or outputs to the operation itself
}

// Implementation is what carries out an operation.
type Implementation struct {
	Primary      *Artifact // or nil
	Dependencies []*Artifact
	Timeout      int // in seconds; 0 if there is none
	Host         string
}

// OutputMapping says in which attribute an output of an operation is to be stored.
type OutputMapping struct {
	Name string
	To   []string // such as SELF and an attribute's name; empty if it is only declared
}

// Artifact is a file that a node needs, or that implements an operation.
type Artifact struct {
	Name        string // empty if an implementation gives it in place
	Description string
	Place       value.Place
	Owner       *Type // nil if a template gives it
	Type        *Type // nil if none is given, and the file's extension tells none
	File        string
	// Path is the file's name for Bundle.ReadFile, or empty if it was not uploaded.
	Path string
	Size int
	// Digest differs for uploaded files that differ, except for large ones of one size.
	Digest string

	Repository, RepositoryURL   string
	DeployPath, Version         string
	Checksum, ChecksumAlgorithm string
	Properties                  Assignments
}

// interfaceDef is what one type or template says of an interface. An interface type has one,
// whose name is empty.
type interfaceDef struct {
	typ        *Type
	inputs     Table[Property]
	operations Table[Operation]
}

// layers are the interfaces of each type and template that has a say, the most general first.
// They are merged only when asked for, so that a node costs no more than what it writes.
type layers []Table[interfaceDef]

func (t *Type) layers() layers {
	var all layers
	for ; t != nil; t = t.Parent {
		if t.interfaces.Len() > 0 {
			all = append(all, t.interfaces)
		}
	}
	slices.Reverse(all)
	return all
}

func (n *Node) layers() layers { return append(n.Type.layers(), n.interfaces) }

func (r *Requirement) layers() layers {
	all := r.Relationship.layers()
	if r.Def != nil && (r.Def.Relationship == nil || r.Relationship.DerivesFrom(r.Def.Relationship)) {
		all = append(all, r.Def.interfaces...)
	}
	return append(all, r.interfaces...)
}

// definitions returns all that is said of one interface, its type's words first, and that type.
func (ls layers) definitions(name string) (defs []*interfaceDef, typ *Type) {
	for _, layer := range ls {
		if def := layer.Get(name); def != nil {
			defs, typ = append(defs, def), cmp.Or(def.typ, typ)
		}
	}
	if typ == nil {
		return defs, nil
	}
	inherited, _ := typ.layers().definitions("")
	return append(inherited, defs...), typ
}

func (ls layers) interfaceNames() (names Table[struct{}]) {
	for _, layer := range ls {
		for name := range layer.Names() {
			names.set(name, &struct{}{})
		}
	}
	return names
}

func operationNames(defs []*interfaceDef) (names Table[struct{}]) {
	for _, def := range defs {
		for name := range def.operations.Names() {
			names.set(name, &struct{}{})
		}
	}
	return names
}

// merged returns one operation. Each definition overrides those before it, and within one
// the operation's inputs override the interface's.
func merged(defs []*interfaceDef, name string) Operation {
	op := Operation{Name: name}
	for _, def := range defs {
		op.addInputs(def.inputs)
		own := def.operations.Get(name)
		if own == nil {
			continue
		}
		if own.Implementation != nil || op.Implementation == nil {
			op.Implementation, op.Place, op.Owner = own.Implementation, own.Place, own.Owner
		}
		op.Description, op.Notification = cmp.Or(own.Description, op.Description), own.Notification
		op.addInputs(own.Inputs)
		for output := range own.Outputs.All() {
			if len(output.To) > 0 || op.Outputs.Get(output.Name) == nil {
				op.Outputs.set(output.Name, output)
			}
		}
		op.hasOwnValues = op.hasOwnValues || own.Inputs.Len()+own.Outputs.Len() > 0
	}
	return op
}

func (op *Operation) addInputs(inputs Table[Property]) {
	for own := range inputs.All() {
		input := *own
		if before := op.Inputs.Get(input.Name); before != nil {
			if !input.declared {
				input.Schema, input.Required, input.declared = before.Schema, before.Required, before.declared
			}
			if input.Default == nil {
				input.Default, input.DefaultOwner = before.Default, before.DefaultOwner
			}
		}
		op.Inputs.set(input.Name, &input)
	}
}

// operations leaves out those that are merely declared: they give an orchestrator nothing to do.
func (ls layers) operations(artifacts Table[Artifact]) []Operation {
	var all []Operation
	for name := range ls.interfaceNames().Names() {
		defs, typ := ls.definitions(name)
		for operation := range operationNames(defs).Names() {
			if op := merged(defs, operation); op.Implementation != nil || op.hasOwnValues {
				op.Interface, op.InterfaceType, op.Implementation = name, typ, op.Implementation.resolved(artifacts)
				all = append(all, op)
			}
		}
	}
	return all
}

// resolved puts in the artifacts that are given by name.
func (impl *Implementation) resolved(artifacts Table[Artifact]) *Implementation {
	if impl == nil {
		return nil
	}
	out := &Implementation{Timeout: impl.Timeout, Host: impl.Host}
	if impl.Primary != nil {
		out.Primary = cmp.Or(artifacts.Get(impl.Primary.File), impl.Primary)
	}
	for _, dependency := range impl.Dependencies {
		out.Dependencies = append(out.Dependencies, cmp.Or(artifacts.Get(dependency.File), dependency))
	}
	return out
}

// Operations returns the node's operations, with what its types give them, in the order in
// which they were first declared.
func (n *Node) Operations() []Operation { return n.layers().operations(n.Artifacts()) }

// Operations returns the operations of the relationship, whose source is n.
func (r *Requirement) Operations(n *Node) []Operation {
	return r.layers().operations(r.Relationship.addArtifacts(n.Artifacts()))
}

// Artifacts returns the artifacts of the node and of its types.
func (n *Node) Artifacts() Table[Artifact] {
	all := n.Type.addArtifacts(Table[Artifact]{})
	for a := range n.artifacts.All() {
		all.set(a.Name, a)
	}
	return all
}

func (t *Type) addArtifacts(all Table[Artifact]) Table[Artifact] {
	if t == nil {
		return all
	}
	all = t.Parent.addArtifacts(all)
	for a := range t.artifacts.All() {
		all.set(a.Name, a)
	}
	return all
}

// WithOperationOutputs returns the outputs of one of the node's operations, and those that its
// attributes take from it with get_operation_output.
func (n *Node) WithOperationOutputs(op Operation) Table[OutputMapping] {
	outputs := op.Outputs.clone()
	add := func(attribute string, e *Expr) {
		if e == nil || e.Op != Deferred || !strings.HasSuffix(e.Name, "get_operation_output") || e.Value.Len() != 4 {
			return
		}
		args := e.Value.Items()
		if textOf(args[0]) == "SELF" && normativeInterface(textOf(args[1])) == normativeInterface(op.Interface) && textOf(args[2]) == op.Name {
			outputs.set(textOf(args[3]), &OutputMapping{Name: textOf(args[3]), To: []string{"SELF", attribute}})
		}
	}
	for def := range n.Type.Attributes.All() {
		if n.Attributes.Get(def.Name) == nil {
			add(def.Name, def.Default)
		}
	}
	for _, a := range n.Attributes {
		add(a.Name, a.Value)
	}
	return outputs
}
