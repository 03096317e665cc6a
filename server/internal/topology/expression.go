package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// expression evaluates x. Where text is being made, what is optional and unset counts as
// empty text; elsewhere it is null.
func (e *evaluator) expression(s scope, x *tosca.Expr, makingText bool) outcome {
	if x.Op == tosca.Literal {
		return outcome{value: x.Value, schema: x.Schema}
	}
	e.nesting++
	defer func() { e.nesting-- }()
	if !e.spend(x, cost{values: 1}) {
		return outcome{waits: e.stopped}
	}
	switch x.Op {
	case tosca.Pure:
		return e.pure(s, x, makingText)
	case tosca.GetProperty, tosca.GetAttribute:
		return e.counted(x, e.reference(s, x))
	case tosca.GetNodesOfType:
		return e.counted(x, e.nodesOfType(s, x))
	case tosca.NodeIndex:
		return e.nodeIndex(s, x)
	case tosca.RelationshipIndex:
		return e.relationshipIndex(s, x)
	default:
		return outcome{waits: e.whyNever(x)}
	}
}

// whyNever says why Berth has no value for x.
func (e *evaluator) whyNever(x *tosca.Expr) string {
	switch {
	case x.Op == tosca.WorkflowInput:
		return fmt.Sprintf("the workflow's input %q is given when it runs", x.Name)
	case !x.IsFaulty():
		return fmt.Sprintf("Berth does not evaluate %s; set the value on the instance", x.Name)
	case x.Value != nil && e.findings == nil:
		return x.Value.Text()
	default:
		return alreadyReported
	}
}

func (e *evaluator) pure(s scope, x *tosca.Expr, makingText bool) outcome {
	collection := x.IsList() || x.IsMap()
	if !collection {
		makingText = slices.Contains([]string{"concat", "join", "token"}, strings.TrimPrefix(x.Name, "$"))
	}
	var result outcome
	var declared *tosca.Schema
	args := make([]*value.Value, len(x.Args))
	// Every argument is evaluated even if one waits, so that no cycle hides behind it.
	for i, arg := range x.Args {
		part := e.expression(s, arg, makingText)
		declared, result.reads = cmp.Or(declared, part.schema), withReads(result.reads, part.reads)
		if args[i] = part.value; part.value == nil || part.value == empty && !makingText {
			args[i] = value.NewNull()
		}
		if part.waits != "" {
			part.waitingParts = []waitingPart{{waits: part.waits}}
		}
		for _, h := range part.waitingParts {
			switch {
			case x.IsList():
				result.waitingParts = append(result.waitingParts, h.under(strconv.Itoa(i)))
			case x.IsMap() && i%2 == 1:
				result.waitingParts = append(result.waitingParts, h.under(args[i-1].Text()))
			case result.waits == "":
				result.waits = h.waits
			}
		}
	}
	if result.waits != "" {
		return outcome{waits: result.waits}
	}
	var err error
	if result.value, err = x.Apply(args, declared, e.limits); err != nil {
		return e.fail(x, err)
	}
	if !e.spend(x, cost{values: len(args), bytes: len(result.value.Text())}) {
		return outcome{waits: e.stopped}
	}
	return result
}

func (h waitingPart) under(key string) waitingPart {
	return waitingPart{keys: slices.Concat([]string{key}, h.keys), waits: h.waits}
}

// words evaluates the arguments of x as text. If one has no value, it says why.
func (e *evaluator) words(s scope, args ...*tosca.Expr) (words []string, waits string) {
	for _, arg := range args {
		word := e.expression(s, arg, true)
		switch {
		case word.waits != "":
			return nil, word.waits
		case !word.value.IsScalar():
			return nil, e.unresolved(arg, "a name, key or index is %s", word.value.Kind()).waits
		}
		words = append(words, word.value.Text())
	}
	return words, ""
}

func (e *evaluator) nodesOfType(s scope, x *tosca.Expr) outcome {
	words, waits := e.words(s, x.Args[0])
	if waits != "" {
		return outcome{waits: waits}
	}
	t, err := s.view.Type(words[0], tosca.NodeType)
	if err != nil {
		return e.unresolved(x, "node %v", err)
	}
	if e.ofType[t] == nil {
		var names []*value.Value
		for _, n := range s.view.NodesOfType(t) {
			names = append(names, value.NewString(n.Name()))
		}
		if e.ofType == nil {
			e.ofType = map[*tosca.Type]*value.Value{}
		}
		e.ofType[t] = value.NewList(names)
	}
	return outcome{value: e.ofType[t]}
}

func (e *evaluator) nodeIndex(s scope, x *tosca.Expr) outcome {
	if s.node == nil {
		return e.unresolved(x, "%s has a meaning only in a node", x.Name)
	}
	id := e.instance(s)
	if id == noInstance {
		return outcome{waits: e.unreported(s, question{})}
	}
	return outcome{value: value.NewInt(int64(e.ids(s).Position(id)))}
}

func (e *evaluator) relationshipIndex(s scope, x *tosca.Expr) outcome {
	if s.relationship == nil && e.active[len(e.active)-1].kind != targetIndexKind {
		return e.unresolved(x, "%s has a meaning only in a requirement", x.Name)
	}
	e.varies = true
	return outcome{value: value.NewInt(int64(s.index))}
}

// withReads returns reads and those of more that are new, up to a few. It changes neither.
func withReads(reads, more []Source) []Source {
	const most = 8
	if len(reads) == 0 {
		return more
	}
	for _, read := range more {
		same := func(s Source) bool {
			return s.Node == read.Node && s.Instance == read.Instance && s.place == read.place
		}
		if len(reads) < most && !slices.ContainsFunc(reads, same) {
			reads = append(slices.Clip(reads), read)
		}
	}
	return reads
}
