package topology

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
)

// chain is a template of nodes n0 to n(length-1). Each after the first has the keys of
// later, in which BELOW is the node before it.
func chain(length int, first, later string) string {
	var out strings.Builder
	out.WriteString(`tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  Link:
    derived_from: tosca.nodes.Root
    properties: {v: {required: false}, w: {required: false}}
    capabilities: {host: tosca.capabilities.Compute}
    requirements: [{host: {capability: tosca.capabilities.Compute, relationship: tosca.relationships.HostedOn, occurrences: [0, 1]}}]
topology_template:
  node_templates:
`)
	fmt.Fprintf(&out, "    n0: {%s}\n", first)
	for i := 1; i < length; i++ {
		fmt.Fprintf(&out, "    n%d: {type: Link, %s}\n", i, strings.ReplaceAll(later, "BELOW", fmt.Sprint("n", i-1)))
	}
	return out.String()
}

func TestHostChainTenThousandDeep(t *testing.T) {
	const length = 10_000
	view, state := mustLoad(t, chain(length,
		"type: Compute, properties: {zone: north}, capabilities: {scalable: {properties: {max_instances: 9}}}",
		"requirements: [{host: BELOW}], properties: {v: {get_property: [HOST, zone]}, w: {get_attribute: [HOST, os, missing]}}"))
	bottom, top := view.Find("n0"), view.Find(fmt.Sprint("n", length-1))
	assert.LessOrEqual(t, view.spent.values, 20*length, "compiling must take linear time")
	found := view.Property(top, Query{Name: "zone"})
	assert.Equal(t, "north", found.Value.Text())
	assert.Len(t, found.Source.AppendThrough(nil, top), length-1)
	got := view.Property(top, Query{Name: "v"})
	assert.Equal(t, "north", got.Value.Text())
	assert.True(t, top.IsHostedOn(bottom))
	assert.Len(t, view.Hosted(bottom), length-1)
	scaled, err := view.Scale(bottom, By(2), limits.Default())
	require.NoError(t, err)
	state.apply(scaled.Changes)
	require.Len(t, scaled.Stack, length)
	require.Len(t, scaled.Pools, 1)
	assert.Equal(t, "0-2", view.Instances(top).String())
}

func TestOptionalPropertyIsEmptyHoweverLongTheChainBelow(t *testing.T) {
	view, _ := mustLoad(t, chain(3*hostsPerCheckpoint, "type: Link", "requirements: [{host: BELOW}]")+fmt.Sprintf(
		"    top: {type: SoftwareComponent, requirements: [{host: n%d}], properties: {v: {get_property: [SELF, component_version]}}}\n",
		3*hostsPerCheckpoint-1))
	assert.Equal(t, `""`, showLookup(view.Property(view.Find("top"), Query{Name: "v"})))
}

func TestDeploymentThatStandsForItself(t *testing.T) {
	const mapping = `tosca_definitions_version: tosca_simple_yaml_1_3
metadata: {template_name: loop}
topology_template:
  substitution_mappings:
    node_type: tosca.nodes.Compute
    capabilities: {endpoint: [service, endpoint]}
    attributes: {public_address: [service, public_address]}
  node_templates:
`
	d, _, err := Load(tosca.Bundle{Entry: "main.yaml", Files: []tosca.File{
		{Name: "loop.yaml", Data: mapping + "    service: {type: Compute}\n"},
		{Name: "main.yaml", Data: mapping + `    service:
      type: loop
      directives: [substitute]
      attributes: {public_address: 192.0.2.1}
imports: [loop.yaml]
`},
	}}, nil, limits.Default())
	require.NoError(t, err)
	state := newMapState()
	view := &View{Deployment: d, State: state}
	state.services["loop"] = view
	for name, want := range map[string]string{"public_address": `"192.0.2.1"`, "capabilities.endpoint.protocol": `"tcp"`} {
		got := view.Attribute(d.Find("service"), 0, Query{Name: name})
		assert.Equal(t, want, showLookup(got), name)
		assert.Equal(t, FromService, got.Source.Origin, name)
	}
}

func TestAttributeHandedUpTenThousandFunctions(t *testing.T) {
	view, _ := mustLoad(t, chain(10_000, "type: Link, properties: {v: {get_attribute: [SELF, tosca_id]}}",
		"properties: {v: {get_attribute: [BELOW, v]}}"))
	got := view.Attribute(view.Find("n9999"), 0, Query{Name: "v"})
	assert.Equal(t, "n0-0", got.Value.Text())
}

func TestRunawayTemplatesAreRefused(t *testing.T) {
	const seed, below = "type: Link, properties: {v: laugh}", "{get_property: [BELOW, v]}"
	lim := limits.Default()
	lim.Values, lim.UnpackedBytes = 500_000, 4<<20
	for name, c := range map[string]struct {
		template string
		class    problem.Class
		message  string
	}{
		"lists that double":  {chain(64, seed, "properties: {v: ["+below+", "+below+"]}"), problem.Exhausted, "--max-values"},
		"text that doubles":  {chain(64, seed, "properties: {v: {concat: ["+below+", "+below+"]}}"), problem.Exhausted, "--max-unpacked-bytes"},
		"lists that nest":    {chain(300, seed, "properties: {v: ["+below+"]}"), problem.Exhausted, "--max-depth"},
		"lists of all nodes": {chain(1000, seed, "properties: {v: {get_nodes_of_type: Link}}"), problem.Exhausted, "--max-values"},
		"a long cycle of hosts": {
			chain(10_000, "type: Link, requirements: [{host: n9999}]", "requirements: [{host: BELOW}]"),
			problem.Invalid, `"n9993" on (9992 more) on "n0"`,
		},
		"a long cycle of functions": {
			chain(10_000, "type: Link, properties: {v: {get_property: [n9999, v]}}", "properties: {v: "+below+"}"),
			problem.Invalid, "(9991 more)",
		},
		"an endless chain of functions": {
			chain(longestChain+2, "type: Link, properties: {v: {get_property: [n12001, v]}}", "properties: {v: "+below+"}"),
			problem.Exhausted, "values in a row",
		},
		"too many instances": {
			chain(1, "type: Compute, capabilities: {scalable: {properties: {default_instances: 1000001}}}", ""),
			problem.Exhausted, "--max-instances",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := loadText(c.template, lim)
			assert.Equal(t, c.class, problem.ClassOf(err))
			require.Len(t, problem.Of(err), 1)
			assert.ErrorContains(t, err, c.message)
		})
	}
}
