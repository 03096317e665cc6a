package sandbox

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/berth-io/berth/server/internal/problem"
)

// The functions that instrumented templates call.
const (
	stepCheck     = "_step"
	printCheck    = "_print"
	rangeCheck    = "_range"
	valueCheck    = "_value"
	documentCheck = "_document"
	tplCheck      = "_tpl"
	lookupAt      = "_lookup"
)

// argumentChecks is for the functions that Helm and Go keep to themselves. They cannot be
// wrapped, so their arguments pass through a check.
var argumentChecks = map[string]string{
	"toYaml": valueCheck, "mustToYaml": valueCheck, "toYamlPretty": valueCheck,
	"toJson": valueCheck, "mustToJson": valueCheck, "toToml": valueCheck, "mustToToml": valueCheck,
	"eq": valueCheck, "ne": valueCheck, // their errors print the arguments
	"fromYaml": documentCheck, "fromYamlArray": documentCheck,
	"fromJson": documentCheck, "fromJsonArray": documentCheck, "fromToml": documentCheck,
}

// mostActions bounds how deep the parser can recurse.
const mostActions = 50_000

var syntaxError = regexp.MustCompile(`(?s)^template: :(\d+): (.*)`)

// Instrument returns a template that does what text does, and calls the checks that Run
// supplies. Everything stays on its line. The file names it in messages.
func Instrument(file, text string) (string, error) {
	if strings.Count(text, "{{") > mostActions {
		return "", problem.NewAt(problem.Exhausted, problem.ReasonLimitExceeded, problem.Pos{File: file},
			"a template has at most %d actions", mostActions)
	}
	top, named := parse.New(""), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck | parse.ParseComments
	if _, err := top.Parse(text, "", "", named); err != nil {
		pos, message := problem.Pos{File: file}, err.Error()
		if parts := syntaxError.FindStringSubmatch(message); parts != nil {
			pos.Line, _ = strconv.Atoi(parts[1])
			message = strings.Replace(parts[2], "started at :", "started at line ", 1)
		}
		return "", problem.NewAt(problem.Invalid, problem.ReasonSyntax, pos, "%s", message)
	}
	w := newRewriter(file, text)
	if size := w.list(top.Root); !isBlank(top, size) {
		w.edits = append(w.edits, edit{text: "{{" + w.step(1, size) + "}}"})
	}
	for _, tree := range named {
		if tree == top {
			continue
		}
		if size := w.list(tree.Root); !isBlank(tree, size) {
			w.enter(tree.Root, size)
		}
	}
	return w.result(), nil
}

// isBlank is true of a template that must stay empty, because an empty definition does not
// replace an earlier one.
func isBlank(tree *parse.Tree, size int) bool { return size < stepCost && parse.IsEmptyTree(tree.Root) }

// edit puts text in the place of the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

type rewriter struct {
	file, text string
	lineEnds   []int
	edits      []edit
}

func newRewriter(file, text string) *rewriter {
	w, end := &rewriter{file: file, text: text}, 0
	for line := range strings.Lines(text) {
		end += len(line)
		w.lineEnds = append(w.lineEnds, end-1)
	}
	return w
}

func (w *rewriter) line(at int) int {
	before, _ := slices.BinarySearch(w.lineEnds, at)
	return before + 1
}

func (w *rewriter) result() string {
	slices.SortFunc(w.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, e := range w.edits {
		out.WriteString(w.text[at:e.start])
		out.WriteString(e.text)
		at = e.end
	}
	out.WriteString(w.text[at:])
	return out.String()
}

func (w *rewriter) step(line, size int) string {
	return fmt.Sprintf("%s %q %d %d", stepCheck, w.file, line, size)
}

// enter adds a step to the start of a body. It goes in before the end of the action that
// opens the body, so that a "-}}" there still trims what it did.
func (w *rewriter) enter(body *parse.ListNode, size int) {
	at := w.beforeTrimMarker(strings.LastIndex(w.text[:body.Pos], "}}"))
	w.edits = append(w.edits, edit{start: at, end: at, text: "}}{{" + w.step(w.line(at), size)})
}

func (w *rewriter) beforeTrimMarker(delimiter int) int {
	if w.text[delimiter-1] == '-' && strings.ContainsAny(w.text[delimiter-2:delimiter-1], " \t\r\n") {
		return delimiter - 2
	}
	return delimiter
}

// list instruments the nodes of a list, and returns the size of their source.
func (w *rewriter) list(list *parse.ListNode) (size int) {
	if list == nil {
		return 0
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			size += len(n.Text)
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 {
				size += w.action(n.Pipe, " | "+printCheck)
			} else {
				size += w.action(n.Pipe, "")
			}
		case *parse.TemplateNode:
			size += len(n.Name) + w.action(n.Pipe, "")
		case *parse.IfNode:
			size += w.action(n.Pipe, "") + w.list(n.List) + w.list(n.ElseList)
		case *parse.WithNode:
			size += w.action(n.Pipe, "") + w.list(n.List) + w.list(n.ElseList)
		case *parse.RangeNode:
			body := w.list(n.List)
			w.enter(n.List, body)
			size += w.action(n.Pipe, " | "+rangeCheck) + body + w.list(n.ElseList)
		}
	}
	return size
}

// action rewrites the pipeline of an action, and returns the size of its source.
func (w *rewriter) action(pipe *parse.PipeNode, suffix string) int {
	if pipe == nil {
		return 0
	}
	start := int(pipe.Pos)
	end := w.endOfAction(start)
	text := w.pipeline(pipe) + suffix
	text += strings.Repeat("\n", max(0, strings.Count(w.text[start:end], "\n")-strings.Count(text, "\n")))
	w.edits = append(w.edits, edit{start: start, end: end, text: text})
	return end - start
}

// endOfAction finds what the parser does not record: where an action's content ends.
func (w *rewriter) endOfAction(at int) int {
	for ; !strings.HasPrefix(w.text[at:], "}}"); at++ {
		if c := w.text[at]; c == '"' || c == '`' || c == '\'' {
			quoted, _ := strconv.QuotedPrefix(w.text[at:]) // the parser has accepted it
			at += max(len(quoted)-1, 0)
		}
	}
	return w.beforeTrimMarker(at)
}

func (w *rewriter) pipeline(pipe *parse.PipeNode) string {
	var variables, commands []string
	for _, variable := range pipe.Decl {
		variables = append(variables, variable.String())
	}
	for i, command := range pipe.Cmds {
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok && i > 0 && argumentChecks[name.Ident] != "" {
			commands = append(commands, argumentChecks[name.Ident])
		}
		commands = append(commands, w.checkedCommand(command))
	}
	text := strings.Join(commands, " | ")
	switch {
	case len(variables) == 0:
		return text
	case pipe.IsAssign:
		return strings.Join(variables, ", ") + " = " + text
	default:
		return strings.Join(variables, ", ") + " := " + text
	}
}

func (w *rewriter) checkedCommand(command *parse.CommandNode) string {
	words := make([]string, len(command.Args))
	for i, arg := range command.Args {
		words[i] = w.operand(arg)
		switch check := argumentChecks[words[0]]; {
		case i == 0 && words[0] == "lookup":
			words[0] = fmt.Sprintf("%s %q %d", lookupAt, w.file, w.line(int(arg.Position())))
		case i == 1 && words[0] == "tpl":
			words[i] = "(" + tplCheck + " " + words[i] + ")"
		case i > 0 && check != "" && (check == documentCheck || !isConstant(arg)):
			words[i] = "(" + check + " " + words[i] + ")"
		}
	}
	return strings.Join(words, " ")
}

func isConstant(node parse.Node) bool {
	return slices.Contains([]parse.NodeType{parse.NodeString, parse.NodeNumber, parse.NodeBool, parse.NodeNil}, node.Type())
}

func (w *rewriter) operand(node parse.Node) string {
	var text string
	switch n := node.(type) {
	case *parse.PipeNode:
		text = "(" + w.pipeline(n) + ")"
	case *parse.ChainNode:
		text = w.operand(n.Node) + "." + strings.Join(n.Field, ".")
	default:
		text = node.String()
	}
	// Helm's values have a method that does what toYaml does.
	if receiver, ok := strings.CutSuffix(text, ".YAML"); ok {
		return "(" + valueCheck + " " + cmp.Or(receiver, ".") + ").YAML"
	}
	return text
}
