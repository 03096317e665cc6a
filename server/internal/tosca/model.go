package tosca

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// Template is a service template, linked and checked. Nothing in it changes after Load,
// and of the documents it keeps at most their text.
type Template struct {
	Dialect     string // the entry file's tosca_definitions_version
	Name        string // template_name
	Version     string // template_version
	Description string
	Metadata    Metadata

	Nodes        []*Node // in the order written
	Inputs       Assignments
	Outputs      Assignments
	Substitution *Substitution // or nil
	Groups       []*Group
	Policies     []*Policy
	Workflows    []*Workflow
	FunctionUses []FunctionUse

	nodes    map[string]*Node
	types    *typeIndex
	language *language
}

// FunctionUse is a function in an operation, an artifact, a group, a policy or a workflow.
// The template works without these, so a fault that evaluating one shows is only a warning.
type FunctionUse struct {
	Node        *Node        // nil in a group, a policy or a workflow
	Requirement *Requirement // nil unless the interface is its relationship's
	Kind, Name  string       // of what it gives a value to
	Value       *Expr
}

// Node returns the node of that name, or nil.
func (t *Template) Node(name string) *Node { return t.nodes[name] }

// Node is a node template, with what it copies merged in. It holds only what the
// template assigns; defaults are in its Type.
type Node struct {
	Name        string
	Place       value.Place
	Index       int   // in Template.Nodes
	Type        *Type // never nil; a substitutable node has its real type here
	Description string
	Metadata    Metadata

	Substitutable bool
	// Service is the template_name that a substitutable node gave in place of a type.
	Service string
	// Count is the number of instances, from 2.0's count or 1.3's instance_count, or nil.
	Count *Expr
	// Occurrences are 1.3's bounds on the number of instances, or nil.
	Occurrences *Bounds

	Properties   Assignments
	Attributes   Assignments  // names are as written, `capabilities.CAP.NAME` too
	Capabilities []Capability // sorted by name
	Requirements []Requirement

	interfaces Table[interfaceDef]
	artifacts  Table[Artifact]
}

// Bounds are the least and the most of something. Max may be Unbounded.
type Bounds struct{ Min, Max int }

// Capability returns what the node assigns to that capability, or nil.
func (n *Node) Capability(name string) *Capability {
	i, ok := slices.BinarySearchFunc(n.Capabilities, name, func(c Capability, name string) int {
		return strings.Compare(c.Name, name)
	})
	if !ok {
		return nil
	}
	return &n.Capabilities[i]
}

// Capability is what a node assigns to one of its capabilities.
type Capability struct {
	Name       string
	Place      value.Place
	Def        *CapabilityDef // nil if the node's type does not declare it
	Properties Assignments
	Attributes Assignments
}

// Requirement is a requirement that a node assigns.
type Requirement struct {
	Name    string // as written
	DefName string // Alien4Cloud's type_requirement, else Name
	Place   value.Place
	Def     *RequirementDef // nil if the node's type does not declare it

	Target      *Node // nil while the requirement is open
	TargetIndex *Expr // the index of `[node, index]`, or nil
	// Capability is the target's capability that fulfils the requirement, or nil.
	Capability *CapabilityDef
	// CapabilityType is the type that the assignment or else Def asks for, or nil.
	CapabilityType *Type
	// CapabilityName is the capability that the assignment or else Def asks for by name, if either does.
	CapabilityName string
	// Count is how many relationships each instance makes, or nil if the template does not say.
	Count *Expr
	// Allocation is how much of the capability's properties each relationship takes.
	Allocation Assignments
	Optional   bool

	Relationship *Type // nil if nothing names one
	Hosts        bool  // the relationship is a HostedOn
	// Properties and Attributes are the relationship's, with its template's merged in.
	Properties Assignments
	Attributes Assignments
	Template   string // the name of the relationship template, if it has one

	interfaces []Table[interfaceDef] // the template's, and then its own
}

// Is reports whether the requirement has that name, or assigns the definition that has.
func (r *Requirement) Is(name string) bool { return r.Name == name || r.DefName == name }

// Definitions returns the definitions of the relationship's properties and attributes.
func (r *Requirement) Definitions() (properties, attributes *Table[Property]) {
	switch {
	case r.Def != nil && r.Def.Relationship == r.Relationship:
		return &r.Def.Properties, &r.Def.Attributes
	case r.Relationship != nil:
		return &r.Relationship.Properties, &r.Relationship.Attributes
	default:
		return &noProperties, &noProperties
	}
}

var noProperties Table[Property]

// Assignment gives a value to a property, an attribute, an input or an output.
type Assignment struct {
	Name  string
	Value *Expr     // never a literal null: that is unset, and left out
	Def   *Property // nil if undeclared
}

// Assignments are sorted by name.
type Assignments []Assignment

// Get returns the assignment of that name, or nil.
func (a Assignments) Get(name string) *Assignment {
	i, ok := slices.BinarySearchFunc(a, name, func(a Assignment, name string) int {
		return strings.Compare(a.Name, name)
	})
	if !ok {
		return nil
	}
	return &a[i]
}

// Metadata is a list of keys with their text, in the order written. Empty values are left out.
type Metadata []MetadataEntry

// MetadataEntry is one key of Metadata.
type MetadataEntry struct{ Key, Value string }

// Substitution is a substitution mapping: how the whole template appears as one node.
type Substitution struct {
	Place    value.Place
	NodeType *Type // nil if unknown
	// Properties and Attributes hold what each mapping leads to: an input's value, an
	// output's, or a call of GetProperty or GetAttribute on a named node.
	Properties   Assignments
	Attributes   Assignments
	Capabilities []CapabilityMapping
	Requirements []RequirementMapping
}

// CapabilityMapping exposes a node's capability under Name, or gives values of its own.
type CapabilityMapping struct {
	Name       string
	Place      value.Place
	Node       *Node // nil if it only gives values
	Capability string
	Properties Assignments
	Attributes Assignments
}

// RequirementMapping exposes a node's requirement under Name.
type RequirementMapping struct {
	Name        string
	Place       value.Place
	Node        *Node
	Requirement string
}
