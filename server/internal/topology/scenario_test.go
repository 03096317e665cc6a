package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// A scenario is a template in testdata/ that ends in lines of `#> COMMAND => ANSWER`, which
// run in order. In an answer, "..." stands for any text. See scenario.run for the commands.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files, "no scenarios")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			s := &scenario{t: t, text: string(data), state: newMapState()}
			var d *Deployment
			d, s.warnings, s.err = loadText(s.text, limits.Default())
			s.view = &View{Deployment: d, ID: "shop", State: s.state}
			if !strings.Contains(s.text, "#> faults") {
				require.NoError(t, s.err)
			}
			for i, line := range strings.Split(s.text, "\n") {
				if step, ok := strings.CutPrefix(line, "#> "); ok {
					command, want, _ := strings.Cut(step, " =>")
					got := s.run(command)
					assert.True(t, fits(got, strings.TrimSpace(want)), "%s:%d: %s\n got: %s\nwant:%s", file, i+1, command, got, want)
				}
			}
		})
	}
}

func fits(got, pattern string) bool {
	parts := strings.Split(pattern, "...")
	rest, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && (rest == "" || strings.HasSuffix(pattern, "..."))
}

type scenario struct {
	t        *testing.T
	text     string
	view     *View
	state    *mapState
	warnings problem.List
	err      error
}

func (s *scenario) run(command string) string {
	words := strings.Fields(command)
	switch words[0] {
	case "faults":
		return showProblems(problem.Of(s.err))
	case "warnings":
		return showProblems(s.warnings)
	case "nodes":
		return strings.Join(Names(s.view.Nodes()), " ")
	case "update", "preview": // update OLD -> NEW, or several of those with && between them
		text := s.text
		for edit := range strings.SplitSeq(strings.TrimPrefix(command, words[0]+" "), " && ") {
			before, after, _ := strings.Cut(edit, " -> ")
			text = strings.Replace(text, before, after, 1)
		}
		next, _ := mustLoad(s.t, text)
		if words[0] == "preview" {
			return showChanges(s.view.Preview(next.Deployment))
		}
		s.text = text
		return showProblems(s.replace(next.Deployment))
	case "defaults":
		return showProblems(s.view.DefaultWarnings())
	case "order":
		return showOrder(s.view.Order())
	}
	n, err := s.view.Node(words[1])
	var answer string
	if err == nil {
		answer, err = s.runOnNode(words[0], n, words[2:])
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return answer
}

func (s *scenario) replace(next *Deployment) problem.List {
	changes, warnings := s.view.Update(next)
	s.state.apply(changes)
	s.view.Deployment = next
	return warnings
}

func (s *scenario) runOnNode(verb string, n *Node, args []string) (string, error) {
	v := s.view
	switch verb {
	case "hosts":
		return strings.Join(Names(slices.Collect(n.Hosts())), " "), nil
	case "hosted":
		return strings.Join(Names(v.Hosted(n)), " "), nil
	case "stack":
		return strings.Join(Names(v.Stack(n)), " "), nil
	case "scaling":
		return fmt.Sprint(n.Scaling()), nil
	case "instances":
		return v.Instances(n).String(), nil
	case "names":
		return strings.Join(v.AttributeNames(n), " "), nil
	case "property": // property NODE [@CAPABILITY] NAME KEY...
		return showLookup(v.Property(n, parseQuery(args))), nil
	case "source":
		from := v.Property(n, parseQuery(args)).Source
		text := fmt.Sprintf("%s line %d via %v", from.Node.Name(), from.Pos().Line, from.AppendThrough(nil, n))
		if from.Type != nil {
			text += " type " + from.Type.Name
		}
		return text, nil
	case "as", "mandatory": // as NODE CONVERSION NAME
		q := parseQuery(args[1:])
		converted, err := Conversion(args[0]).Convert(n, q, v.Property(n, q), verb == "mandatory")
		return converted.String(), err
	case "scale": // scale NODE by|to|remove NUMBER...
		return s.scale(n, args)
	case "delete": // delete NODE [cascade]
		next, gone, err := v.Without(n, len(args) > 0)
		if err == nil {
			s.replace(next)
		}
		return strings.Join(Names(gone), " "), err
	}
	id, err := v.Instance(n, args[0])
	if err != nil {
		return "", err
	}
	return s.runOnInstance(verb, n, id, args[1:])
}

func (s *scenario) runOnInstance(verb string, n *Node, id ID, args []string) (string, error) {
	switch verb {
	case "attribute": // attribute NODE ID [@CAPABILITY] NAME KEY...
		return showLookup(s.view.Attribute(n, id, parseQuery(args))), nil
	case "reads": // reads NODE ID ATTRIBUTE
		var reads []string
		for _, read := range s.view.Attribute(n, id, parseQuery(args)).Source.Reads {
			reads = append(reads, fmt.Sprintf("%s[%d] line %d", read.Node.Name(), read.Instance, read.Pos().Line))
		}
		return strings.Join(reads, ", "), nil
	case "on":
		host, ok := s.view.HostInstance(n, id)
		return fmt.Sprint(host, " ", ok), nil
	case "targets": // targets NODE ID REQUIREMENT
		r, _ := n.requirement(args[0], 0)
		return s.view.Targets(n, id, r).String(), nil
	case "report": // report NODE ID MAP
		patch := s.parse(args)
		attributes, err := s.view.Report(n, id, patch)
		if err == nil {
			s.state.report(n.Name(), id, attributes)
		}
		return strings.TrimSpace(attributes.String() + " " + showProblems(n.CheckReport(patch))), err
	}
	return s.runInContext(verb, Context{Node: n, Instance: id}, args)
}

func (s *scenario) scale(n *Node, args []string) (string, error) {
	number, _ := strconv.Atoi(args[1])
	resize := map[string]Resize{"by": By(number), "to": To(number), "remove": Remove(args[1:])}[args[0]]
	scaled, err := s.view.Scale(n, resize, limits.Default())
	if err != nil {
		return "", err
	}
	s.state.apply(scaled.Changes)
	return fmt.Sprintf("+[%v] -[%v] = %d", scaled.Added, scaled.Removed, scaled.Count), nil
}

func parseQuery(words []string) Query {
	if capability, ok := strings.CutPrefix(words[0], "@"); ok {
		return Query{Capability: capability, Name: words[1], Keys: words[2:]}
	}
	return Query{Name: words[0], Keys: words[1:]}
}

func showLookup(found Lookup) string {
	if found.Source.Waits != "" {
		return "waits: " + found.Source.Waits
	}
	return found.Value.String()
}

func showProblems(list problem.List) string {
	lines := make([]string, len(list))
	for i, p := range list {
		lines[i] = fmt.Sprintf("%d: %s", p.Pos.Line, p.Message)
	}
	return strings.Join(lines, " | ")
}
