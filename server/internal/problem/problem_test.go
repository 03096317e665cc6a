package problem

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"web", "vm", "database", "node2", "node1"}
	for name, want := range map[string]string{
		"vn": "vm", "wbe": "web", "WEB": "web", "databsae": "database", "node3": "node1", "web": "", "cache": "", "": "",
	} {
		for range 2 {
			if got, _ := Nearest(name, slices.Values(candidates)); got != want {
				t.Errorf("%q among %q: got %q, want %q", name, candidates, got, want)
			}
			slices.Reverse(candidates)
		}
	}
}

func TestAnErrorListsItsProblemsWithTheirPlaces(t *testing.T) {
	var problems List
	if err := problems.Err(ReasonSyntax); err != nil {
		t.Errorf("no problems gave %v", err)
	}
	problems.Add(Pos{File: "a.yaml", Line: 3, Column: 7}, "first")
	problems.Add(Pos{File: "b.yaml"}, "second")
	problems.Add(Pos{}, "third")
	err := fmt.Errorf("wrapped: %w", problems.Err(ReasonSyntax))
	if want := "wrapped: a.yaml:3:7: first\nb.yaml: second\nthird"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if ClassOf(err) != Invalid || !slices.Equal(Of(err), problems) {
		t.Errorf("wrapping lost the class or the problems: %v, %v", ClassOf(err), Of(err))
	}
	if plain := errors.New("plain"); ClassOf(plain) != 0 || !slices.Equal(Of(plain), List{{Message: "plain"}}) {
		t.Errorf("a plain error gave %v, %v", ClassOf(plain), Of(plain))
	}
}
