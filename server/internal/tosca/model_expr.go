package tosca

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// Expr is a value that may hold functions, in one form for every dialect.
//
// Load evaluates all it can: inputs are put in, and pure functions of literals are
// applied. So a Literal is final, with its type, defaults and constraints seen to. Any
// other Expr depends on the topology or the instance, and its result has yet to pass
// through Schema.Conform.
type Expr struct {
	Op    Op
	Place value.Place // where it was written
	// Value is a Literal's value. If it came from an input, its own place is the input's.
	Value *value.Value
	// Name is the function's name as written. In a Literal it is the input that gave the
	// value, if one did.
	Name string
	Args []*Expr
	Ref  *Reference // of GetProperty and GetAttribute
	// Schema is the declared type of an input's value. For arithmetic it is the scalar type
	// whose units the arguments are in.
	Schema *Schema

	fn *function // of Pure
}

// IsList reports whether e is a list whose items are Args.
func (e *Expr) IsList() bool { return e.fn == listOf }

// IsMap reports whether e is a map whose Args are key, value, key, value and so on.
func (e *Expr) IsMap() bool { return e.fn == mapOf }

// Pos returns where e was written.
func (e *Expr) Pos() problem.Pos { return e.Place.Pos() }

// String writes e for a person to read, such as `get_attribute(HOST, private_address)`.
func (e *Expr) String() string {
	switch {
	case e == nil:
		return ""
	case e.Op == Literal && e.Value.IsScalar():
		return e.Value.Text()
	case e.Op == Literal:
		return e.Value.String()
	}
	var words []string
	if e.Ref != nil {
		words = e.Ref.words()
	}
	for _, arg := range e.Args {
		words = append(words, arg.String())
	}
	for _, arg := range e.Value.Items() {
		words = append(words, literal(arg).String())
	}
	return e.Name + "(" + strings.Join(words, ", ") + ")"
}

func (ref *Reference) words() []string {
	var words []string
	switch ref.Entity {
	case Named:
		words = []string{ref.Node.Name}
	case NamedRelationship:
		words = []string{ref.Relationship.Template}
	default:
		words = []string{[...]string{Self: "SELF", Host: "HOST", Source: "SOURCE", Target: "TARGET"}[ref.Entity]}
	}
	for _, step := range ref.Steps {
		keyword := [...]string{ToCapability: "CAPABILITY", ToRelationship: "RELATIONSHIP", ToSource: "SOURCE", ToTarget: "TARGET"}[step.Kind]
		words = append(words, keyword, step.Name, step.Index.String())
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// Op is what an Expr does.
type Op uint8

// The operations.
const (
	// Literal is Value. Only among Args may that be null.
	Literal Op = iota
	// Pure is a function of the values of Args alone: evaluate them and call Expr.Apply.
	// A list or map that holds a function is one too.
	Pure
	// GetProperty and GetAttribute follow Ref. Args, of which there is at least one, are
	// the words that remain: the first is tried as a capability, then as a requirement
	// with an optional index, then as the name; nested keys follow.
	GetProperty
	GetAttribute
	// GetNodesOfType lists the nodes that derive from the node type whose name is Args[0].
	GetNodesOfType
	// NodeIndex is the position of the instance among those of its node.
	NodeIndex
	// RelationshipIndex is the position of a relationship among those that one requirement makes.
	RelationshipIndex
	// WorkflowInput is the input Name of a workflow, which has a value only while that runs.
	WorkflowInput
	// Deferred is a function that Berth never evaluates, such as get_secret. Name says which,
	// and Value lists its arguments if they are all known.
	Deferred
	// checkedValue is `$value`, which only a constraint holds.
	checkedValue
)

// Reference leads to what holds a property or attribute: from Entity, along Steps.
type Reference struct {
	Entity Entity
	Node   *Node // if Entity is Named
	// Relationship holds the values of the relationship template, if Entity is NamedRelationship.
	Relationship *Requirement
	Steps        []Step
}

// Entity is where a Reference starts.
type Entity uint8

// The entities. `REQ_TARGET, name` is Self, ToRelationship, ToTarget.
const (
	Self              Entity = iota // the node, or in a relationship's values the relationship
	Host                            // each host in turn, nearest first
	Source                          // of the relationship
	Target                          // of the relationship
	Named                           // Reference.Node
	NamedRelationship               // Reference.Relationship
)

// Step is one step of a Reference.
type Step struct {
	Kind StepKind
	Name string
	// Index picks an instance or a relationship, from 0. Nil is the default one, and
	// a Literal "ALL" asks for a list with an item for each.
	Index *Expr
}

// StepKind says where a Step leads.
type StepKind uint8

// The kinds of step.
const (
	ToInstance     StepKind = iota // from a node to its instance Index
	ToCapability                   // from a node to its capability Name; with no Name, from a relationship to its target's
	ToRelationship                 // from a node to the Index-th requirement Name; with no Name, from a capability to the Index-th relationship that targets it
	ToSource                       // from a relationship to its source
	ToTarget                       // from a relationship to its target
)

func literal(v *value.Value) *Expr { return &Expr{Op: Literal, Place: v.Place(), Value: v} }

// faulty stands in for a value whose fault has been reported.
func faulty(at value.Place) *Expr { return &Expr{Op: Deferred, Place: at, Name: faultyName} }

const faultyName = "a faulty value"

// IsFaulty reports whether e stands in for a value whose fault Load has reported. Its
// Value, if it has one, says what the fault is.
func (e *Expr) IsFaulty() bool { return e.Op == Deferred && e.Name == faultyName }

func (e *Expr) isUnset() bool { return e == nil || e.Op == Literal && e.Value.IsNull() }
