package value

// Notation marks a scalar whose spelling means more to some readers than its value does.
// A writer of the same format repeats its Text without quotes, so that it keeps that meaning.
type Notation uint8

// The notations. Most values have none.
const (
	PlainYAML Notation = iota + 1 // a number, a boolean, or a string that YAML 1.1 reads as another type
	TOMLDate                      // a date, a time or both
)

// Notation returns how v was written, if that matters.
func (v *Value) Notation() Notation {
	if v == nil {
		return 0
	}
	return v.notation
}

// Note gives a notation to a scalar that b has just made, and returns it.
func (b *Builder) Note(v *Value, n Notation) *Value {
	v.notation = n
	return v
}
