package tosca

import (
	"iter"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidTemplate is the reason of the error that lists a template's faults.
const ReasonInvalidTemplate problem.Reason = "INVALID_TEMPLATE"

// File is a file's name, a path with forward slashes, and its content.
type File struct {
	Name string
	Data []byte
}

// Bundle is all that a template is made from.
type Bundle struct {
	// Files are the upload. Entry names the one to start from; it may be empty if there
	// is a TOSCA.meta, or only one YAML file at the root.
	Files []File
	Entry string
	// Archive is a CSAR, given in place of Files.
	Archive []byte
	// ImportPath holds the files of the import path. Of two that fit, the earlier wins.
	ImportPath []File
	// Inputs is a map of input values, or nil. Text is converted to the declared type.
	Inputs *value.Value
}

// Load reads, links and checks a template, and returns it with the warnings.
//
// The error is a *problem.Error that lists every fault. If the files could at least be
// read, the template comes back with it, whole enough to look for further faults in:
// an unknown type is an empty one, and a faulty value is Deferred.
func Load(_ Bundle, _ limits.Limits) (*Template, problem.List, error) {
	return nil, nil, problem.BadRequest("templates cannot be loaded yet")
}

// Type returns the type that the entry file would mean by name, short or full, or nil.
func (t *Template) Type(kind Kind, name string) *Type { return t.types.byName[kind][name] }

// TypeNames yields the full names of the types of one kind, in no order.
func (t *Template) TypeNames(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range t.types.byName[kind] {
			if !yield(name) {
				return
			}
		}
	}
}

// Schema is a declared type with its constraints. A nil *Schema accepts anything.
type Schema struct {
	Type       *Type   // a data type; the primitives, such as "string", are types too
	Key, Entry *Schema // of a map or list, or nil
}

// Conform converts v to the declared type, fills in defaults at every depth and checks the
// constraints. Null stays null. The error is a *problem.Error; its problems are placed
// at pos, and their messages start with what, such as `property "port" of node "web"`.
func (s *Schema) Conform(v *value.Value, pos problem.Pos, what string) (*value.Value, error) {
	return v, nil
}

// Optional reports whether p, or else the nested field that keys lead to, is declared
// and need not be set. A nil p is not declared.
func (p *Property) Optional(keys []string) bool { return p != nil && !p.Required }

// Apply returns the result of a Pure function, given the values of its Args. The result is
// nil if it is unset: a key led nowhere, or text was to be made of an argument that is null.
// The error is a *problem.Error placed at e.
func (e *Expr) Apply(args []*value.Value, lim limits.Limits) (*value.Value, error) {
	return nil, nil
}

type typeIndex struct{ byName [kindCount]map[string]*Type }

type typeDetails struct{}

type requirementDetails struct{}
