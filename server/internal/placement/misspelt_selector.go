package placement

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/berth-io/berth/server/internal/problem"
)

// Misspellings describes each key and value of s that no cluster has, but that is close to
// one that some cluster has. Any other may be for clusters that are yet to come.
func (inv *Inventory) Misspellings(s Selector) []string {
	var found []string
	for _, r := range s.requirements {
		if inv.index.slots(indexKey{kind: hasKey, key: r.key}).size == 0 {
			if near, ok := misspelt(r.key, inv.index.known(hasKey, "")); ok {
				found = append(found, fmt.Sprintf("no cluster has the label %q; did you mean %q?", r.key, near))
			}
			continue
		}
		for _, value := range r.values {
			if inv.index.slots(indexKey{hasValue, r.key, value}).size > 0 {
				continue
			}
			if near, ok := misspelt(value, inv.index.known(hasValue, r.key)); ok {
				found = append(found, fmt.Sprintf("no cluster has %s=%s; did you mean %q?", quoteWord(r.key), quoteWord(value), near))
			}
		}
	}
	return found
}

// misspelt does not take the next of a series for a slip: zone c beside a, or rack-3 beside rack-2.
func misspelt(name string, known iter.Seq[string]) (string, bool) {
	near, ok := problem.Nearest(name, known)
	return near, ok && (strings.EqualFold(name, near) || seriesOf(name) != seriesOf(near))
}

// seriesOf returns a name without its digits, and without a last letter that stands alone.
func seriesOf(name string) string {
	if n := len(name); n == 1 || n > 1 && !unicode.IsLetter(rune(name[n-2])) {
		name = name[:n-1]
	}
	return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "")
}
