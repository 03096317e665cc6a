package upload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/upload"
)

func TestAClusterReadsAlikeInAResourceAndAnInventory(t *testing.T) {
	const written = `Name: a, WEIGHT: 2.00, vars: "", labels: [edge], state: ""`
	enter(t, tree{
		"resource.yaml": "{kind: Cluster, " + written + "}",
		"yaml.yaml":     "{kind: Cluster, inventory: {text: '[{" + written + "}]'}}",
	})
	want := parse(t, `resources {cluster {provider: "default" name: "a" weight: 2 labels {key: "edge"}}}`)
	expectSame(t, want, read(t, "resource.yaml"))
	expectSame(t, want, read(t, "yaml.yaml"))
}

func TestAStateFromTaintsIsSentAsSuch(t *testing.T) {
	enter(t, tree{
		"r.yaml":   "{kind: Cluster, inventory: hub.yaml}",
		"hub.yaml": "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: a}}",
	})
	expectSame(t, parse(t, `resources {cluster {provider: "default" name: "a" weight: 1 state: "ready" state_from_taints: true}}`), read(t, "."))
}

func TestAFileForAnotherCommandIsRefusedOnce(t *testing.T) {
	const emcoctl = "version: emco/v2\nresourceContext:\n  anchor: cluster-providers/p/clusters\nmetadata: {name: a}\n---\n"
	for src, want := range map[string]string{
		emcoctl + emcoctl:           "an emcoctl file",
		emcoctl + "file: {{.Path}}": "an emcoctl file",
		"[{name: a}, {name: b}]":    "an inventory",
		"name;zone\na;1\nb;2\n":     "an inventory",
	} {
		enter(t, tree{"fleet": src})
		_, _, err := upload.Resources("fleet")
		assert.ErrorContains(t, err, "fleet: this is "+want)
		assert.ErrorContains(t, err, "berth cluster import")
		assert.Len(t, problem.Of(err), 1)
	}
}
