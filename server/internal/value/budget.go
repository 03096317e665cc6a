package value

import (
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
)

// Budget holds a reader to the limits on values and nesting.
type Budget struct {
	Limits *limits.Limits
	Values int // read so far
	Depth  int // lists and maps now open
}

// Count adds n values that were found at a place.
func (b *Budget) Count(at Place, n int) error {
	if b.Values += n; b.Values > b.Limits.Values {
		return b.tooMany(at)
	}
	return nil
}

func (b *Budget) tooMany(at Place) error {
	return limits.Values.Exceeded(at.Pos(), "values in one file", b.Limits.Values)
}

// Enter opens a list or map.
func (b *Budget) Enter(at Place) error {
	b.Depth++
	return b.Reach(at, 0)
}

// Reach checks that a value with so many levels of its own fits at the present depth.
func (b *Budget) Reach(at Place, levels int) error {
	if b.Depth+levels > b.Limits.Depth {
		return limits.Depth.Exceeded(at.Pos(), "levels of nesting", b.Limits.Depth)
	}
	return nil
}

// Leave closes a list or map.
func (b *Budget) Leave() { b.Depth-- }

// BatchFor returns a good batch for the Builder and stacks that read so many bytes.
// One short of 512 leaves room for the allocator's header within a size class.
func BatchFor(size int) int { return min(size/32+1, 511) }

// MayExceed reports whether src can have more values than l allows, in a format where each
// value but the first needs one of the bytes of punctuation.
func MayExceed(l limits.Limits, src, punctuation string) bool {
	count := 1
	for i := 0; i < len(punctuation) && len(src) >= l.Values; i++ {
		count += strings.Count(src, punctuation[i:i+1])
	}
	return count > l.Values
}
