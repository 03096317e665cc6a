package value

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/problem"
)

// ReasonUnwritable is the reason of the error for a value that a format cannot hold.
const ReasonUnwritable problem.Reason = "UNWRITABLE_VALUE"

// Unwritable is what a writer's recursion returns for a value that its format cannot
// hold. Each level adds its step on the way out, so that success pays for no path.
type Unwritable struct {
	place    Place
	what     string
	reversed Path
}

// Cannot reports something that cannot be written. What says which kind of thing it is,
// as in "null in a list", and never gives the value.
func Cannot(at Place, what string) *Unwritable { return &Unwritable{place: at, what: what} }

// CheckText reports a string that is not UTF-8, or returns nil.
func CheckText(v *Value) *Unwritable {
	if utf8.ValidString(v.Text()) {
		return nil
	}
	return Cannot(v.Place(), "a string that is not valid UTF-8")
}

// CheckKey reports a key that is not UTF-8, or returns nil.
func CheckKey(e *Entry) *Unwritable {
	if utf8.ValidString(e.Key) {
		return nil
	}
	return Cannot(e.Place, "a key that is not valid UTF-8").InKey(e.Key)
}

// InKey says that the value was found under key, and returns u.
func (u *Unwritable) InKey(key string) *Unwritable {
	u.reversed = append(u.reversed, Step{Kind: KeyStep, Key: key})
	return u
}

// InItem says that the value was found in item i, and returns u.
func (u *Unwritable) InItem(i int) *Unwritable {
	u.reversed = append(u.reversed, Step{Kind: IndexStep, Index: i})
	return u
}

// Err returns the error to give for the named format.
func (u *Unwritable) Err(format string) error {
	path := slices.Clone(u.reversed)
	slices.Reverse(path)
	where := path.String()
	if len(path) == 0 {
		where = "the root"
	}
	return problem.NewAt(problem.Invalid, ReasonUnwritable, u.place.Pos(),
		"%s cannot hold %s, at %s", format, u.what, where).With("path", path.String())
}

// SortedEntries returns a map's entries in the order of their keys' bytes.
func (v *Value) SortedEntries() []Entry {
	byKey := func(a, b Entry) int { return strings.Compare(a.Key, b.Key) }
	entries := v.Entries()
	if !slices.IsSortedFunc(entries, byKey) {
		entries = slices.Clone(entries)
		slices.SortFunc(entries, byKey)
	}
	return entries
}

// SortKeys returns v with every map, attributes included, in the order of SortedEntries.
func SortKeys(v *Value) *Value {
	if v.Len() == 0 && v.Attrs() == nil {
		return v
	}
	sorted := *v
	sorted.extra = &extra{attrs: SortKeys(v.Attrs())}
	switch v.kind {
	case List:
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = SortKeys(items[i])
		}
		sorted.setItems(items)
	case Map:
		entries := slices.Clone(v.SortedEntries())
		for i := range entries {
			entries[i].Value = SortKeys(entries[i].Value)
		}
		sorted.setEntries(entries)
	default:
	}
	return &sorted
}
