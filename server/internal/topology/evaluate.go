package topology

import (
	"fmt"
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// site is where an expression applies: a type's default applies to many nodes.
type site struct {
	node         *Node // nil for the template's outputs and substitution mapping
	relationship *tosca.Requirement
	expr         *tosca.Expr
}

// scope is what SELF means: an instance of a node, or one of its relationships.
type scope struct {
	view *View
	site
	id    ID
	index int // of the relationship, among those that its requirement makes
}

func (v *View) scope(n *Node, id ID) scope { return scope{view: v, site: site{node: n}, id: id} }

// outcome is the result of an expression. With no value and no reason it is unset.
type outcome struct {
	value        *value.Value
	waits        string
	waitingParts []waitingPart // the parts of a list or map that are still waiting
	varies       bool          // it may differ by instance, or change with the state
	reads        []Source      // see Source.Reads
	schema       *tosca.Schema // the declared type of a value that was read
}

// alreadyReported is the reason of a value for which the template is refused anyway.
const alreadyReported = "it rests on a faulty value"

type waitingPart struct {
	keys  []string
	waits string
}

// evaluator does the work of one lookup, or of one pass over a template. The zero maps
// cost nothing, so a lookup that meets no function allocates nothing.
type evaluator struct {
	limits   limits.Limits
	spent    cost
	stopped  string    // why, once a limit is passed
	findings *findings // nil when answering a query
	counting bool      // the counts are being read, so there are no instances yet

	peer peer

	active   []activation
	nesting  int
	varies   bool // what is being evaluated has read an instance or the state
	outcomes map[scope]*outcome
	walks    map[walkKey]walked
	ofType   map[*tosca.Type]*value.Value
	services map[string]*View
	keys     map[*tosca.Requirement]string // see Relationship.Key
	mapping  map[*tosca.CapabilityMapping]bool
}

// activation is a function whose evaluation has begun.
type activation struct {
	function
	at scope
}

// evaluator returns one that may do all that compiling did, and the default allowance more.
func (v *View) evaluator() evaluator {
	lim := limits.Default()
	lim.Values += v.spent.values
	lim.UnpackedBytes += v.spent.bytes
	lim.Depth = limits.MaxDepth
	return evaluator{limits: lim}
}

// read returns the part of f's value that keys lead to.
func (e *evaluator) read(s scope, f function, keys []string) Lookup {
	result := e.evaluate(s, f)
	found := Lookup{Source: Source{Expr: f.expr, Waits: result.waits, Reads: result.reads, place: f.expr.Place}}
	if f.def != nil {
		found.Source.schema = f.def.Schema.At(keys)
	}
	for _, h := range result.waitingParts {
		if shared := min(len(keys), len(h.keys)); slices.Equal(keys[:shared], h.keys[:shared]) {
			found.Source.Waits = h.waits
			return found
		}
	}
	found.Value = descend(result.value, keys)
	if at := found.Value.Pos(); len(keys) > 0 && f.expr.Op == tosca.Literal && f.expr.Name == "" && at.Line > 0 {
		found.Source.place = found.Value.Place()
	}
	return found
}

// evaluate returns the value of f in the declared type. Each function runs once.
func (e *evaluator) evaluate(s scope, f function) outcome {
	if f.expr.Op == tosca.Literal {
		return outcome{value: f.expr.Value}
	}
	key := s
	key.expr = f.expr
	if constant, ok := s.view.constants[key.site]; ok {
		return *constant
	}
	result, begun := e.outcomes[key]
	if begun && result == nil {
		return e.cycle(key)
	}
	if !begun {
		if e.outcomes == nil {
			e.outcomes = map[scope]*outcome{}
		}
		e.outcomes[key] = nil
		result = e.run(s, f)
		e.outcomes[key] = result
	}
	e.varies = e.varies || result.varies
	return *result
}

func (e *evaluator) run(s scope, f function) *outcome {
	outer := e.varies
	e.varies, e.active = false, append(e.active, activation{f, s})
	result := e.expression(s, f.expr, false)
	if result.value != nil && result.value != empty && f.def != nil && f.def.Schema != nil {
		typed, err := f.def.Schema.Conform(result.value, f.expr.Pos(), f.describe(s.site))
		if err == nil {
			result.value = typed
		} else if result.waitingParts == nil {
			result = e.fail(f.expr, err)
		}
	}
	result.varies = e.varies
	e.varies, e.active = outer, e.active[:len(e.active)-1]
	return &result
}

func (e *evaluator) cycle(key scope) outcome {
	start := len(e.active) - 1
	for ; ; start-- {
		at := e.active[start].at
		if at.expr = e.active[start].expr; at == key {
			break
		}
	}
	first := e.active[start]
	if e.findings != nil && e.findings.faulted[first.expr] {
		return outcome{waits: "it depends on itself"}
	}
	message := first.describe(first.at.site) + " depends on itself, in a cycle"
	var through []string
	for _, a := range e.active[start+1:] {
		through = append(through, a.describe(a.at.site))
	}
	if len(through) > 0 {
		message += " through " + abridge(through, ", then ")
	}
	return e.fail(first.expr, problem.NewAt(problem.Invalid, tosca.ReasonInvalidTemplate, first.expr.Pos(), "%s", message))
}

// fail records a fault when compiling. To a query, it is why there is no value.
func (e *evaluator) fail(x *tosca.Expr, err error) outcome {
	if problem.ClassOf(err) == problem.Exhausted {
		return e.stop(err)
	}
	if e.findings != nil && !e.findings.faulted[x] {
		e.findings.faulted[x] = true
		e.findings.faults = append(e.findings.faults, problem.Of(err)...)
	}
	return outcome{waits: problem.Of(err)[0].Message}
}

// unresolved is the outcome of a function that can never lead anywhere. That earns a warning.
func (e *evaluator) unresolved(x *tosca.Expr, format string, args ...any) outcome {
	reason := fmt.Sprintf(format, args...)
	if e.findings != nil && !e.findings.warned[x] {
		e.findings.warned[x] = true
		a := e.active[len(e.active)-1]
		e.findings.warnings.Add(x.Pos(), "%s has no value: %s", a.describe(a.at.site), reason)
	}
	return outcome{waits: reason}
}
