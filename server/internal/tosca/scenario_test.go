package tosca

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// TestScenarios loads each file of testdata, and each folder there from its main.yaml, with
// its inputs.yaml and with its folder "path" as the import path. Comments say what to expect:
//
//	# fault: TEXT        a fault on this line holds TEXT
//	# warning: TEXT      likewise
//	# want FACT = TEXT   see facts
//
// Any finding that no comment expects fails the test.
func TestScenarios(t *testing.T) {
	for _, path := range scenarios(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			bundle := scenarioBundle(t, path)
			template, warnings, err := Load(bundle, limits.Default())
			found := map[string]problem.List{"fault": problem.Of(err), "warning": warnings}
			known, expectations := facts(template), 0
			for _, file := range bundle.Files {
				for i, line := range strings.Split(file.Data, "\n") {
					for _, m := range expectation.FindAllStringSubmatch(line, -1) {
						expectations++
						kind, text := m[1], strings.TrimSpace(m[2])
						if fact, want, _ := strings.Cut(text, " = "); kind == "want" {
							assert.Equal(t, want, orNothing(known[fact]), fact)
						} else {
							assert.True(t, takeFinding(found, kind, file.Name, i+1, text), "%s:%d: no %s says %q", file.Name, i+1, kind, text)
						}
					}
				}
			}
			for kind, rest := range found {
				assert.Empty(t, rest, "unexpected %ss", kind)
			}
			assert.NotZero(t, expectations, "the scenario expects nothing")
		})
	}
}

var expectation = regexp.MustCompile(`# (fault|warning|want):? ([^#]*)`)

func orNothing(fact string) string {
	if fact == "" {
		return "nothing"
	}
	return fact
}

func takeFinding(found map[string]problem.List, kind, file string, line int, text string) bool {
	at := slices.IndexFunc(found[kind], func(p problem.Problem) bool {
		return p.Pos.File == file && p.Pos.Line == line && p.Pos.Column > 0 && strings.Contains(p.Message, text)
	})
	if at >= 0 {
		found[kind] = slices.Delete(found[kind], at, at+1)
	}
	return at >= 0
}

func scenarios(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/scenarios/*")
	require.NoError(t, err)
	require.NotEmpty(t, paths, "no scenarios")
	return paths
}

func scenarioBundle(t testing.TB, path string) Bundle {
	t.Helper()
	bundle := Bundle{Entry: "main.yaml", ImportPaths: []string{"path"}}
	err := filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(file, path+string(filepath.Separator)))
		if file == path {
			name = bundle.Entry
		}
		data, err := os.ReadFile(file)
		if bundle.Files = append(bundle.Files, File{Name: name, Data: string(data)}); err == nil && name == "inputs.yaml" {
			bundle.Inputs, _, err = parse(name, string(data), limits.Default())
		}
		return err
	})
	require.NoError(t, err)
	return bundle
}

// facts describes a template:
//
//	web                the node's type and its ancestors
//	web.port           a property: what is assigned, else the default
//	web@state          an attribute
//	web/endpoint.port  a capability's
//	web>host           a requirement's target, capability and relationship
//	web>host.port      a relationship's
//	count web, output url, mapping.port, mapping/endpoint, mapping>host
func facts(t *Template) map[string]string {
	known := map[string]string{}
	if t == nil {
		return known
	}
	values := func(prefix string, defs Table[Property], assigned Assignments) {
		for def := range defs.All() {
			known[prefix+def.Name] = describe(def.Default)
		}
		for _, a := range assigned {
			known[prefix+a.Name] = describe(a.Value)
		}
	}
	for _, n := range t.Nodes {
		known[n.Name], known["count "+n.Name] = lineage(n.Type), describe(n.Count)
		values(n.Name+".", n.Type.Properties, n.Properties)
		values(n.Name+"@", n.Type.Attributes, n.Attributes)
		for def := range n.Type.Capabilities.All() {
			values(n.Name+"/"+def.Name+".", def.Properties, nil)
		}
		for _, c := range n.Capabilities {
			values(n.Name+"/"+c.Name+".", noProperties, c.Properties)
		}
		for _, r := range n.Requirements {
			properties, _ := r.Definitions()
			known[n.Name+">"+r.Name] = describeRequirement(r)
			values(n.Name+">"+r.Name+".", *properties, r.Properties)
		}
	}
	values("output ", noProperties, t.Outputs)
	if m := t.Substitution; m != nil {
		values("mapping.", noProperties, m.Properties)
		values("mapping@", noProperties, m.Attributes)
		for _, c := range m.Capabilities {
			if values("mapping/"+c.Name+".", noProperties, c.Properties); c.Node != nil {
				known["mapping/"+c.Name] = c.Node.Name + "/" + c.Capability
			}
		}
		for _, r := range m.Requirements {
			known["mapping>"+r.Name] = r.Node.Name + ">" + r.Requirement
		}
	}
	return known
}

func lineage(t *Type) string {
	var names []string
	for ; t != nil; t = t.Parent {
		names = append(names, t.Name)
	}
	return strings.Join(names, " < ")
}

func describeRequirement(r Requirement) string {
	text := "open"
	if r.Target != nil {
		text = r.Target.Name
	}
	if r.TargetIndex != nil {
		text += "[" + describe(r.TargetIndex) + "]"
	}
	if r.Capability != nil {
		text += "/" + r.Capability.Name
	}
	if r.Relationship != nil {
		text += " by " + r.Relationship.Name
	}
	if r.Hosts {
		text += ", hosts"
	}
	return text
}

func describe(e *Expr) string {
	if e == nil {
		return ""
	}
	if e.Op == Literal {
		return e.Value.String()
	}
	var args []string
	if e.Ref != nil {
		args = append(args, describeReference(e.Ref))
	}
	for _, arg := range e.Args {
		args = append(args, describe(arg))
	}
	if e.Op == Deferred {
		return "deferred " + e.Name
	}
	return e.Name + "(" + strings.Join(args, ", ") + ")"
}

func describeReference(ref *Reference) string {
	text := [...]string{Self: "self", Host: "host", Source: "source", Target: "target", Named: "", NamedRelationship: "relationship"}[ref.Entity]
	if ref.Node != nil {
		text = ref.Node.Name
	}
	for _, step := range ref.Steps {
		kind := [...]string{
			ToInstance: "instance", ToCapability: "capability", ToRelationship: "relationship", ToSource: "source", ToTarget: "target",
		}[step.Kind]
		text += fmt.Sprintf(" %s[%s]", kind, strings.TrimSpace(step.Name+" "+describe(step.Index)))
	}
	return text
}
