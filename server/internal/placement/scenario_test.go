package placement

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

var update = flag.Bool("update", false, "rewrite what the scenarios in testdata expect")

var stepHeader = regexp.MustCompile(`(?m)^-- (.+) --\n`)

const answerMark = "=>\n"

// TestScenarios runs each file of testdata. A file is a comment and then steps, each a
// header "-- VERB FILE [NAME] --", the file's text, and after "=>" what the step prints.
// The verbs are load and list for clusters, and resolve, explain, partial, commit and rebalance.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			got := (&scenario{inv: NewInventory()}).run(string(want))
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
			} else {
				assert.Equal(t, string(want), got)
			}
		})
	}
}

type scenario struct {
	inv   *Inventory
	saved *Placement
	out   strings.Builder
}

func (s *scenario) run(script string) string {
	bodies := stepHeader.Split(script, -1)
	transcript := []string{bodies[0]}
	for i, header := range stepHeader.FindAllStringSubmatch(script, -1) {
		input, _, _ := strings.Cut(bodies[i+1], answerMark)
		words := append(strings.Fields(header[1]), "")
		s.out.Reset()
		s.report("error", problem.Of(s.step(words[0], words[1], words[2], []byte(input))))
		if transcript = append(transcript, header[0], input); s.out.Len() > 0 {
			transcript = append(transcript, answerMark, s.out.String())
		}
	}
	return strings.Join(transcript, "")
}

func (s *scenario) report(label string, problems problem.List) {
	for _, p := range problems {
		fmt.Fprintf(&s.out, "%s: %s\n", label, p)
	}
}

func (s *scenario) step(verb, file, name string, input []byte) error {
	if verb == "load" || verb == "list" {
		clusters, warnings, err := ReadClusters(file, input, "", limits.Default())
		s.report("warning", warnings)
		if s.inv = s.inv.Apply(clusters, nil); verb == "list" {
			s.out.WriteString(describeClusters(clusters))
		}
		return err
	}
	intent, warnings, err := ReadIntent(file, input, name, limits.Default())
	if err != nil {
		return err
	}
	r, err := Resolve(s.inv, intent, Options{Saved: s.saved, Rebalance: verb == "rebalance", AllowPartial: verb == "partial"})
	if err != nil {
		return err
	}
	s.report("warning", append(warnings, r.Warnings...))
	s.print(r, verb == "explain" || verb == "partial")
	if verb == "commit" {
		s.saved = &r.Placement
	}
	return nil
}

func (s *scenario) print(r *Resolution, explain bool) {
	if len(r.Mandatory) > 0 {
		fmt.Fprintln(&s.out, "mandatory", r.Mandatory)
	}
	for _, g := range r.Groups {
		fmt.Fprintln(&s.out, "group", g.Number, "choice", g.Choice, g.Clusters)
	}
	fmt.Fprintln(&s.out, "selected", r.Selected)
	if explain {
		for v := range r.Explain() {
			fmt.Fprintf(&s.out, "%s: %s %s\n", v.Outcome, v.Cluster, v.Reason)
		}
	}
}

func describeClusters(clusters []*Cluster) string {
	var out strings.Builder
	for _, c := range clusters {
		fmt.Fprintf(&out, "%s %s weight=%d", c.ID, c.State, c.Weight)
		for _, l := range c.Labels {
			fmt.Fprintf(&out, " %s=%q", l.Key, l.Value)
		}
		if c.Vars != nil {
			fmt.Fprintf(&out, " vars=%s", c.Vars)
		}
		out.WriteString("\n")
	}
	return out.String()
}
