package value

// Stack gathers the children of the lists or maps that a reader has open, so that each
// ends up in a slice of exactly its size.
type Stack[T any] struct {
	open  []T
	batch int
	spare []T
}

// NewStack returns a stack that allocates as a Builder with the same batch does.
func NewStack[T any](batch int) Stack[T] { return Stack[T]{batch: batch} }

// Mark returns what to give Pop when the list or map that starts now ends.
func (s *Stack[T]) Mark() int { return len(s.open) }

// Push adds a child.
func (s *Stack[T]) Push(child T) {
	if s.batch != Discard {
		s.open = append(s.open, child)
	}
}

// Pop removes and returns the children pushed since mark.
func (s *Stack[T]) Pop(mark int) []T {
	n := len(s.open) - mark
	if n > len(s.spare) {
		s.spare = make([]T, max(n, s.batch))
	}
	children := s.spare[:n:n]
	copy(children, s.open[mark:])
	s.open, s.spare = s.open[:mark], s.spare[n:]
	return children
}
