package tosca

import (
	"iter"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/value"
)

// Kind says what a type is a type of. Each kind has names of its own.
type Kind uint8

// The kinds of type.
const (
	NodeType Kind = iota
	CapabilityType
	RelationshipType
	DataType
	ArtifactType
	InterfaceType
	GroupType
	PolicyType
	kindCount
)

var kindNames = [kindCount]string{
	"node", "capability", "relationship", "data", "artifact", "interface", "group", "policy",
}

// String gives "node type", "data type" and so on.
func (k Kind) String() string { return kindNames[k] + " type" }

// Type is a type of any kind, flattened: its tables hold what it inherits too. What it
// declares or refines itself has it as Owner.
type Type struct {
	Name        string // in full, as the entry file would write it
	Kind        Kind
	Place       value.Place
	Builtin     bool
	Parent      *Type // nil at the root; there are no cycles
	Description string
	Metadata    Metadata

	Properties   Table[Property]
	Attributes   Table[Property]
	Capabilities Table[CapabilityDef]  // of a node type
	Requirements Table[RequirementDef] // of a node type

	// These are the type's own, without its ancestors'. They are linked only if the topology uses it.
	interfaces Table[interfaceDef]
	artifacts  Table[Artifact]

	valid      validTypes
	shape           // of a data type
	hosts      bool // a relationship type that is a HostedOn
	incomplete bool // it or an ancestor is unknown, so it may declare more than it shows
}

// DerivesFrom reports whether t is ancestor or descends from it. Either may be nil.
func (t *Type) DerivesFrom(ancestor *Type) bool {
	for ; t != nil; t = t.Parent {
		if t == ancestor {
			return true
		}
	}
	return false
}

// Property defines a property, an attribute, an input or a field of a data type.
type Property struct {
	Name     string
	Place    value.Place
	Owner    *Type   // the type that last declared or refined it; nil for an input
	Schema   *Schema // nil if it declares no type
	Required bool    // false for an attribute
	Default  *Expr   // or nil
	// DefaultOwner is the type that gave Default. In a CapabilityDef that is either a
	// node type or a capability type.
	DefaultOwner *Type

	fixed    string // the value as written, if the definition allows no other
	declared bool   // of an operation's input: it is a definition, and not just a value
}

func (p *Property) overriddenBy(written *value.Value) bool {
	return p != nil && p.fixed != "" && !written.IsNull() && written.String() != p.fixed
}

// CapabilityDef defines a capability of a node type. Its tables are those of Type with
// the values and refinements of the node type, and of its ancestors, laid over them.
type CapabilityDef struct {
	Name       string
	Place      value.Place
	Owner      *Type
	Type       *Type // never nil
	Properties Table[Property]
	Attributes Table[Property]

	valid validTypes
}

// RequirementDef defines a requirement of a node type.
type RequirementDef struct {
	Name     string
	Place    value.Place
	Owner    *Type
	Min, Max int // Max is Unbounded if there is no limit
	// Each of these is nil if it is not given or not known.
	Capability, Node, Relationship *Type
	// Properties and Attributes are Relationship's, with this definition's refinements.
	Properties, Attributes Table[Property]

	capabilityName string                // TOSCA 2.0 may name a capability of Node in place of a type
	interfaces     []Table[interfaceDef] // that it and the definitions it refines give the relationship
}

// Unbounded is the upper bound of a range that has none.
const Unbounded = int(^uint32(0) >> 1)

// Table holds definitions by name, in the order they were first declared. The zero Table
// is empty.
type Table[T any] struct {
	names []string
	defs  map[string]*T
}

// Get returns the definition of that name, or nil.
func (t Table[T]) Get(name string) *T { return t.defs[name] }

// Len returns the number of definitions.
func (t Table[T]) Len() int { return len(t.names) }

// Names yields the names.
func (t Table[T]) Names() iter.Seq[string] { return slices.Values(t.names) }

// All yields the definitions.
func (t Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, name := range t.names {
			if !yield(t.defs[name]) {
				return
			}
		}
	}
}

func (t Table[T]) clone() Table[T] {
	return Table[T]{names: slices.Clone(t.names), defs: maps.Clone(t.defs)}
}

func (t *Table[T]) set(name string, def *T) {
	if t.defs == nil {
		t.defs = map[string]*T{}
	}
	if t.defs[name] == nil {
		t.names = append(t.names, name)
	}
	t.defs[name] = def
}
