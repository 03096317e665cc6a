package db

import "slices"

// Schema is what a database holds, and what runs on it in the background.
type Schema struct {
	Tables      []AnyTable
	Views       []AnyView
	Reconcilers []*Reconciler
	// EventTypes are all that a write may emit, so that a filter by any other can be refused.
	EventTypes []string
}

// Join returns a schema with everything in the given ones.
func Join(schemas ...Schema) (all Schema) {
	for _, s := range schemas {
		all.Tables = append(all.Tables, s.Tables...)
		all.Views = append(all.Views, s.Views...)
		all.Reconcilers = append(all.Reconcilers, s.Reconcilers...)
		all.EventTypes = append(all.EventTypes, s.EventTypes...)
	}
	return all
}

// withOwnTables adds what the database keeps for itself.
func (s Schema) withOwnTables() *Schema {
	return new(Join(s, Schema{
		Tables:     []AnyTable{eventLog, marks, pastRequests, requestAges, previousEpochs},
		EventTypes: []string{restoredEvent, confirmedEvent},
	}))
}

// Empty returns a snapshot with no records, for drafts that need no store.
func (s Schema) Empty() *Snapshot { return s.withOwnTables().emptySnapshot("") }

func (s *Schema) declares(id tableID) bool {
	return slices.ContainsFunc(s.Tables, func(t AnyTable) bool { return t.tableID() == id })
}

// EventTypes returns the types of event that a write may emit.
func (db *DB) EventTypes() []string { return db.schema.EventTypes }
