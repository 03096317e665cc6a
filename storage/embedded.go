package storage

// Embedded marks a Store that no other process can write to. The one server that
// is given it always knows the latest revision, and so reads without asking the store.
type Embedded interface {
	Store
	Embedded()
}
