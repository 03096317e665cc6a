package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
)

func TestAStateLastsAsLongAsItsSource(t *testing.T) {
	tainted := func(taints string) string {
		return "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {taints: [" + taints + "]}}"
	}
	var stored *Cluster
	for i, step := range []struct {
		file string
		want State
	}{
		{"name: a", Ready},
		{tainted("{effect: NoSchedule}"), Cordoned},
		{"name,state\na,\n", Cordoned},
		{tainted(""), Ready},
		{"{name: a, state: cordoned}", Cordoned},
		{tainted(""), Cordoned},
		{tainted("{effect: NoExecute}"), Draining},
		{"name: a", Draining},
		{tainted(""), Cordoned},
		{"name,state\na,draining\n", Draining},
		{tainted("{effect: NoSchedule}"), Draining},
		{"resourceContext: {anchor: cluster-providers/default/clusters}\nmetadata: {name: a}", Draining},
		{"{name: a, state: ready}", Ready},
	} {
		clusters, _, err := ReadClusters("", []byte(step.file), "", limits.Default())
		require.NoError(t, err)
		stored = clusters[0].Replacing(stored)
		require.Equal(t, step.want, stored.State, "step %d", i)
		assert.Equal(t, stored, clusters[0].Replacing(stored), "step %d, repeated", i)
	}
}
