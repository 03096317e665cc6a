package topology

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// runInContext runs the commands that take `NODE ID`, and then may name one of its relationships
// as `>REQUIREMENT[,INDEX[,TARGET]]`.
func (s *scenario) runInContext(verb string, c Context, args []string) (string, error) {
	var r Relationship
	if len(args) > 0 && args[0][0] == '>' {
		parts := append(strings.Split(args[0][1:], ","), "", "")
		index, _ := strconv.Atoi(parts[1])
		var err error
		if r, err = s.view.Relationship(c.Node, parts[0], index); err != nil {
			return "", err
		}
		if target, ok := ParseID(parts[2]); ok {
			c.Target = &target
		}
		c.Relationship, args = r.Requirement, args[1:]
	}
	switch verb {
	case "evaluate":
		found, warnings, err := s.view.Evaluate(c, s.parse(args), limits.Default())
		return strings.TrimSpace(showLookup(found) + " " + showProblems(warnings)), err
	case "operations":
		return showOperations(s.view.Operations(c)), nil
	case "relationship":
		return showValues(s.view.RelationshipProperties(r, c.Instance)) + " " + showValues(s.view.RelationshipAttributes(r, c.Instance)), nil
	case "relate":
		attributes, err := s.view.ReportRelationship(r, c.Instance, s.parse(args))
		if err == nil {
			s.state.report(r.Key(), c.Instance, attributes)
		}
		return attributes.String(), err
	}
	return "", fmt.Errorf("unknown command %q", verb)
}

func (s *scenario) parse(words []string) *value.Value {
	documents, _, err := yaml.Read("command", []byte(strings.Join(words, " ")), yaml.Options{Limits: limits.Default()})
	require.NoError(s.t, err)
	return documents[0]
}

func showValues(values []NamedLookup) string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.Name+"="+showLookup(v.Lookup))
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func showOperations(operations []Operation) string {
	var texts []string
	for _, op := range operations {
		text := op.Interface + "." + op.Name
		if impl := op.Implementation; impl != nil {
			text += " " + impl.Primary.File
			for _, dependency := range impl.Dependencies {
				text += "+" + dependency.File
			}
		}
		text += showValues(op.Values)
		for output := range op.Outputs.All() {
			text += fmt.Sprint(" ", output.Name, output.To)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " | ")
}

func showOrder(waves [][]*Node, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var texts []string
	for _, wave := range waves {
		texts = append(texts, strings.Join(Names(wave), " "))
	}
	return strings.Join(texts, " | ")
}

func showChanges(changes []NodeChange) string {
	side := func(text *string) string {
		if text == nil {
			return "none"
		}
		return *text
	}
	var texts []string
	for _, c := range changes {
		text := fmt.Sprintf("%s %s +[%v] -[%v]", c.Action, c.Node, c.Gained, c.Lost)
		for _, v := range c.Values {
			text += fmt.Sprintf(" %s: %s to %s", v.Path, side(v.Before), side(v.After))
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " | ")
}
