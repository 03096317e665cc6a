package value

// Stack gathers the children of the lists or maps that a reader has open. Each depth fills
// a batch of its own, so that children are written once, where they will stay.
type Stack[T any] struct {
	levels []level[T]
	depth  int
	batch  int
}

type level[T any] struct {
	children []T // of what is open at this depth; the capacity is what is left of the batch
	size     int // of that batch
}

// NewStack returns a stack that allocates as a Builder with the same batch does.
func NewStack[T any](batch int) Stack[T] { return Stack[T]{batch: batch} }

// Open starts a list or map.
func (s *Stack[T]) Open() {
	if s.depth == len(s.levels) {
		s.levels = append(s.levels, level[T]{})
	}
	s.depth++
}

// Push adds a child to the innermost one that is open.
func (s *Stack[T]) Push(child T) {
	l := &s.levels[s.depth-1]
	if len(l.children) == cap(l.children) {
		if s.batch == Discard {
			return
		}
		l.grow(s.batch)
	}
	l.children = append(l.children, child)
}

func (l *level[T]) grow(batch int) {
	const first = 8
	l.size = max(min(2*l.size, batch), 2*len(l.children), first)
	l.children = append(make([]T, 0, l.size), l.children...)
}

// Close ends the innermost list or map, and returns its children.
func (s *Stack[T]) Close() []T {
	s.depth--
	l := &s.levels[s.depth]
	n := len(l.children)
	children := l.children[:n:n]
	if n > 0 && n < s.batch {
		l.children = l.children[n:]
		return children
	}
	// A slice of its own keeps no spare room alive.
	l.children = l.children[:0]
	return append(make([]T, 0, n), children...)
}
