package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

func TestCompareWithLiveFiles(t *testing.T) {
	secret := spec("secret.yaml", "key: new")
	secret.Sensitive = []string{"/key"}
	env := FileSpec{Name: "app.env", Base: Source{Name: "base.yaml", Data: "a: 1"}}
	wanted := renderAll(t, env, spec("broken.json", "{}"), spec("layout.yson", "{a=1;b=2}"), spec("motd.txt", "hi"), secret)
	changes, warnings, err := Compare(map[string]Source{
		"app.env":     {Data: "A=2\n"},
		"broken.json": {Name: "live/broken.json", Data: "{"},
		"layout.yson": {Data: "{ b = 2; a = 1 }"},
		"mtod.txt":    {Name: "live/mtod.txt", Data: "hi"},
		"secret.yaml": {Data: "key: old"},
	}, wanted, limits.Default())
	require.NoError(t, err)
	assert.Equal(t, []Change{
		{File: "app.env", Kind: FileChanged}, {File: "broken.json", Kind: FileChanged},
		{File: "motd.txt", Kind: FileAdded}, {File: "mtod.txt", Kind: FileRemoved},
		{File: "secret.yaml", Kind: Changed, Path: "key", Pointer: "/key", Old: Hidden, New: Hidden},
	}, changes)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].String(), "live/broken.json:1:")
	assert.Equal(t, `live/mtod.txt: the config set has no file "mtod.txt"; did you mean "motd.txt"?`, warnings[1].String())
}

func TestCompareKeepsToTheLimits(t *testing.T) {
	tight := limits.Default()
	tight.Depth = 2
	_, _, err := Compare(map[string]Source{"a.json": {Data: "[[[[1]]]]"}}, renderAll(t, spec("a.json", "{}")), tight)
	assert.Equal(t, problem.Exhausted, problem.ClassOf(err))
}
