package topology

import (
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// ID names one instance of a node. The API writes it in decimal.
type ID int64

// ParseID reads an id as String writes it: "07" and "+7" name no instance.
func ParseID(text string) (ID, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || ID(n).String() != text {
		return 0, false
	}
	return ID(n), true
}

func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// Range is the ids from First to Last, both included.
type Range struct{ First, Last ID }

// Len returns the number of ids in r.
func (r Range) Len() int { return int(r.Last-r.First) + 1 }

// IDs is a set of ids, as ascending ranges that neither touch nor overlap. Its cost
// follows the number of gaps, not of ids. Methods never change their receiver.
type IDs []Range

// Span returns count ids, starting at first.
func Span(first ID, count int) IDs {
	if count <= 0 {
		return nil
	}
	return IDs{{first, first + ID(count) - 1}}
}

// IDsOf returns the set of the given ids, in any order and with any repeats.
func IDsOf(ids ...ID) IDs {
	var set IDs
	for _, id := range slices.Sorted(slices.Values(ids)) {
		set = set.extend(Range{id, id})
	}
	return set
}

// extend adds, in place, a range that starts no earlier than the last one.
func (s IDs) extend(r Range) IDs {
	if n := len(s); n > 0 && r.First-1 <= s[n-1].Last {
		s[n-1].Last = max(s[n-1].Last, r.Last)
		return s
	}
	return append(s, r)
}

// Len returns the number of ids.
func (s IDs) Len() int {
	n := 0
	for _, r := range s {
		n += r.Len()
	}
	return n
}

// search returns the index of the first range that does not end before id.
func (s IDs) search(id ID) int {
	return sort.Search(len(s), func(i int) bool { return s[i].Last >= id })
}

// Contains reports whether id is in the set.
func (s IDs) Contains(id ID) bool {
	i := s.search(id)
	return i < len(s) && s[i].First <= id
}

// Position returns how many ids of the set are below id.
func (s IDs) Position(id ID) int {
	i := s.search(id)
	position := s[:i].Len()
	if i < len(s) && s[i].First < id {
		position += int(id - s[i].First)
	}
	return position
}

// At returns the id at a position, counted from 0.
func (s IDs) At(position int) (ID, bool) {
	if position < 0 {
		return 0, false
	}
	for _, r := range s {
		if position < r.Len() {
			return r.First + ID(position), true
		}
		position -= r.Len()
	}
	return 0, false
}

// All yields the ids in ascending order.
func (s IDs) All() iter.Seq[ID] { return s.From(0) }

// From yields the ids that are not below start, in ascending order.
func (s IDs) From(start ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, r := range s[s.search(start):] {
			for id := max(r.First, start); id <= r.Last; id++ {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// Last returns the count highest ids, or all if there are fewer.
func (s IDs) Last(count int) IDs {
	var last IDs
	for i := len(s) - 1; i >= 0 && count > 0; i-- {
		take := min(count, s[i].Len())
		last = append(last, Range{s[i].Last - ID(take) + 1, s[i].Last})
		count -= take
	}
	slices.Reverse(last)
	return last
}

// Union returns the ids that are in either set.
func (s IDs) Union(other IDs) IDs {
	var union IDs
	for len(s) > 0 || len(other) > 0 {
		if len(s) == 0 || len(other) > 0 && other[0].First < s[0].First {
			s, other = other, s
		}
		union, s = union.extend(s[0]), s[1:]
	}
	return union
}

// Minus returns the ids of s that are not in other.
func (s IDs) Minus(other IDs) IDs {
	var rest IDs
	for _, r := range s {
		other = other[other.search(r.First):]
		covered := false
		for _, cut := range other {
			if cut.First > r.Last {
				break
			}
			if cut.First > r.First {
				rest = append(rest, Range{r.First, cut.First - 1})
			}
			if covered = cut.Last >= r.Last; covered {
				break
			}
			r.First = cut.Last + 1
		}
		if !covered {
			rest = append(rest, r)
		}
	}
	return rest
}

// Intersect returns the ids that are in both sets.
func (s IDs) Intersect(other IDs) IDs { return s.Minus(s.Minus(other)) }

// String gives the set as people write it: "0-3, 7".
func (s IDs) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		parts[i] = r.First.String()
		if r.Last > r.First {
			parts[i] += "-" + r.Last.String()
		}
	}
	return strings.Join(parts, ", ")
}

// abridged is String for a message, which must stay short.
func (s IDs) abridged() string {
	if len(s) == 0 {
		return "none"
	}
	return abridge(strings.Split(s.String(), ", "), ", ")
}
