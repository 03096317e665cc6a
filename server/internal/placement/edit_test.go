package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

func readYAML(t *testing.T, src string) *value.Value {
	t.Helper()
	docs, _, err := yaml.Read("", src, yaml.Options{Limits: limits.Default()})
	require.NoError(t, err)
	return docs[0]
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	c, _, err := ReadCluster(readYAML(t, "{name: a, state: cordoned, weight: 3, labels: {a: 1, b: 2, c: 3}, vars: {z: 1, db: {port: 1, host: h}, l: [1], s: x}}"))
	require.NoError(t, err)
	before := describeClusters([]*Cluster{c})
	edit := Edit{
		Labels: map[string]string{"a": "", "d": "4"}, RemoveLabels: []string{"b", "absent"},
		Vars: readYAML(t, "{db: {port: 2, host: null}, l: [null], s: {a: 1, b: null}, absent: null, new: 1}"),
	}
	require.NoError(t, edit.Validate())
	assert.Equal(t, `default/a cordoned weight=3 a="" c="3" d="4" vars={z: 1, db: {port: 2}, l: [null], s: {a: 1}, new: 1}`+"\n",
		describeClusters([]*Cluster{edit.Apply(c)}))
	assert.Equal(t, before, describeClusters([]*Cluster{c}))
}

func TestBadEditsSayWhatIsWrong(t *testing.T) {
	for want, edit := range map[string]Edit{
		"both set and removed": {Labels: map[string]string{"a": "1"}, RemoveLabels: []string{"a"}},
		"is empty":             {Labels: map[string]string{"": "1"}},
		"vars must be a map":   {Vars: value.NewInt(1)},
	} {
		assert.ErrorContains(t, edit.Validate(), want)
	}
}
