package value

// Up to this many keys, comparing them all is faster than hashing one.
const largestScannedMap = 16

func scan(entries []Entry, key string) int {
	for i := range entries {
		if entries[i].Key == key {
			return i
		}
	}
	return -1
}

func indexOf(entries []Entry) map[string]int {
	index := make(map[string]int, len(entries))
	for i := range entries {
		index[entries[i].Key] = i
	}
	return index
}

func lookUp(index map[string]int, key string) int {
	if i, ok := index[key]; ok {
		return i
	}
	return -1
}

// MapBuilder gathers the entries of a map, each key once. The zero value is empty.
type MapBuilder struct {
	entries []Entry
	index   map[string]int
}

// Find returns the entry of key, valid until the next Set, or nil.
func (m *MapBuilder) Find(key string) *Entry {
	var i int
	if m.index != nil {
		i = lookUp(m.index, key)
	} else {
		i = scan(m.entries, key)
	}
	if i < 0 {
		return nil
	}
	return &m.entries[i]
}

// Set adds e at the end, or in the place of the entry that has its key.
func (m *MapBuilder) Set(e Entry) {
	if old := m.Find(e.Key); old != nil {
		*old = e
		return
	}
	m.entries = append(m.entries, e)
	switch {
	case m.index != nil:
		m.index[e.Key] = len(m.entries) - 1
	case len(m.entries) > largestScannedMap:
		m.index = indexOf(m.entries)
	}
}

// Entries returns what was gathered, for NewMap. The builder must not be used again.
func (m *MapBuilder) Entries() []Entry { return m.entries }
