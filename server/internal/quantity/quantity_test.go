package quantity

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func amounts(t *testing.T, pairs ...string) Amounts {
	t.Helper()
	a := Amounts{}
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(t, a.Set(pairs[i], pairs[i+1]))
	}
	return a
}

func TestQuantitiesAreReadAsKubernetesReadsThem(t *testing.T) {
	for text, want := range map[string]string{"4": "4", "0.5": "500m", ".25": "250m", "1.5Gi": "1536Mi", "2G": "2G", "1e3": "1e3", "0": "0"} {
		a := amounts(t, "CPU", text)
		assert.Equal(t, "cpu "+want, a.String())
		back, err := FromTexts(a.Texts())
		require.NoError(t, err)
		assert.True(t, back.Equal(a), text)
	}
	for _, text := range []string{"", "-1", "2 GB", "2GB", "lots", "1e999999999", "1,5"} {
		assert.ErrorContains(t, Amounts{}.Set("cpu", text), "cpu must be a quantity from 0", text)
	}
	assert.ErrorContains(t, Amounts{}.Set("my cpu", "1"), "not the name of a resource")
	assert.ErrorContains(t, amounts(t, "cpu", "1").Set("Cpu", "1"), "cpu is here twice")
}

func TestArithmeticIsExactAndLeavesItsOperands(t *testing.T) {
	each, all := amounts(t, "cpu", "0.1", "memory", "1.5Gi"), amounts(t, "cpu", "0.3", "memory", "7Ei")
	assert.Equal(t, 3, all.Fitting(each, 1000))
	assert.Equal(t, 2, all.Fitting(each, 2))
	assert.Equal(t, "cpu 400m, memory 6Gi", each.Plus(each.Times(3)).String())
	assert.Equal(t, "cpu 1, memory 1536Mi", each.Max(amounts(t, "cpu", "1")).String())
	assert.Equal(t, "cpu 100m, memory 1536Mi", each.String())
	assert.Empty(t, each.Times(0))
}

func TestACapacityThatIsSilentOnADeviceHasNone(t *testing.T) {
	capacity := amounts(t, "cpu", "4")
	_, bounded := capacity.Free("memory", nil)
	assert.False(t, bounded)
	free, bounded := capacity.Free("nvidia.com/gpu", nil)
	assert.True(t, bounded && free.IsZero())
	_, bounded = Amounts{}.Free("nvidia.com/gpu", nil)
	assert.False(t, bounded, "with no capacity, nothing is bounded")
}
