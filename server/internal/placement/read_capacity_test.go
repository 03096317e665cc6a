package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
)

func TestEveryInventoryFormatGivesACapacity(t *testing.T) {
	for format, text := range map[string]string{
		"own":     "- {name: a, capacity: {cpu: 0.5, memory: 1Gi}}",
		"json":    `[{"name": "a", "Capacity": {"cpu": 0.5, "memory": "1024Mi"}}]`,
		"csv":     "name,capacity.cpu,Capacity.Memory,capacity.pods\r\na,500m,1Gi,\r\n",
		"ocm":     "{apiVersion: " + ocmGroup + "/v1, kind: ManagedCluster, metadata: {name: a}, status: {allocatable: {cpu: 500m, memory: 1048576Ki}}}",
		"karmada": "{apiVersion: " + karmadaGroup + "/v1alpha1, kind: Cluster, metadata: {name: a}, status: {resourceSummary: {allocatable: {cpu: 500m, memory: 1Gi}}}}",
	} {
		clusters, warnings, err := ReadClusters("inventory", []byte(text), "", limits.Default())
		require.NoError(t, err, format)
		assert.Empty(t, warnings, format)
		assert.Equal(t, "cpu 500m, memory 1Gi", clusters[0].Capacity.String(), format)
	}
}

func TestABadCapacityNamesItsLine(t *testing.T) {
	_, _, err := ReadClusters("a.yaml", []byte("- name: a\n  capacity:\n    memory: 16 GB\n"), "", limits.Default())
	assert.ErrorContains(t, err, `a.yaml:3:5: in capacity, memory must be a quantity from 0, such as 4, 500m or 16Gi, not "16 GB"`)
}
