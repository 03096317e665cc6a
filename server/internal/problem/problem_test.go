package problem

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	candidates := []string{"web", "vm", "database", "node2", "node1"}
	for name, want := range map[string]string{
		"vn": "vm", "wbe": "web", "WEB": "web", "databsae": "database", "node3": "node1", "web": "", "cache": "", "": "",
	} {
		for range 2 {
			got, _ := Nearest(name, slices.Values(candidates))
			assert.Equal(t, want, got, "%q among %q", name, candidates)
			slices.Reverse(candidates)
		}
	}
}

func TestAnErrorListsItsProblemsWithTheirPlaces(t *testing.T) {
	var problems List
	assert.NoError(t, problems.Err(ReasonSyntax))
	problems.Add(Pos{File: "a.yaml", Line: 3, Column: 7}, "first")
	problems.Add(Pos{File: "b.yaml"}, "second")
	problems.Add(Pos{}, "third")
	err := fmt.Errorf("wrapped: %w", problems.Err(ReasonSyntax))
	assert.EqualError(t, err, "wrapped: a.yaml:3:7: first\nb.yaml: second\nthird")
	assert.Equal(t, Invalid, ClassOf(err))
	assert.Equal(t, problems, Of(err))
	plain := errors.New("plain")
	assert.Zero(t, ClassOf(plain))
	assert.Equal(t, List{{Message: "plain"}}, Of(plain))
}
