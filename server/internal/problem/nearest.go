package problem

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Edit distance is quadratic, and nobody misspells a name this long by hand.
const longestComparedName = 256

// Nearest returns the candidate that name most likely misspells, if any is close.
// The answer does not depend on the order of the candidates.
func Nearest(name string, candidates iter.Seq[string]) (string, bool) {
	if len(name) > longestComparedName || candidates == nil {
		return "", false
	}
	folded := strings.ToLower(name)
	best, bestDistance, found := "", min(max(1, (len(name)+2)/3), 3), false
	for candidate := range candidates {
		if gap := len(candidate) - len(name); candidate == name || gap > bestDistance || -gap > bestDistance {
			continue
		}
		distance := editDistance(folded, strings.ToLower(candidate))
		if distance < bestDistance || distance == bestDistance && (!found || candidate < best) {
			best, bestDistance, found = candidate, distance, true
		}
	}
	return best, found
}

// editDistance counts two neighbouring letters in the wrong order as one slip, not two.
func editDistance(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if len(a) == len(b) && same+1 < len(a) && a[same] == b[same+1] && a[same+1] == b[same] && a[same+2:] == b[same+2:] {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}

// DidYouMean returns `; did you mean "x"?` to end a message with, or nothing.
func DidYouMean(name string, candidates iter.Seq[string]) string {
	if near, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// NotFound says that no thing of this kind has this name, and suggests a near match.
func NotFound(kind, name string, candidates iter.Seq[string]) *Error {
	return New(Missing, ReasonNotFound, "%s %q does not exist%s", kind, name, DidYouMean(name, candidates)).
		With("kind", kind).With("name", name)
}
