// Package state is what Berth stores: typed tables of records, read through
// immutable snapshots and changed by atomic writes. It is the only user of
// storage.Store, and may import the engines but nothing of gRPC or the API.
//
// # Using it
//
// Each kind of resource declares its tables (newTable), any index over them
// (newView) and any derived event (newObserver) in a file of its own, beside its
// operations: functions on a *Snapshot to read and on a *Tx to write. DB.Read gives
// a snapshot, DB.Update commits a Tx, and Snapshot.Draft gives a Tx that is never
// committed, for dry runs.
//
// # Storage format 1
//
// Every replica holds all records in memory. The store holds their history:
//
//	head        JSON: the format, the epoch and the latest revision
//	log/HEX     the writes of one commit, under the first of their revisions
//	checkpoint  all records at one revision, so that older log entries can go
//	chunk/SHA   a compressed piece of a log entry or checkpoint too large for one value
//	gc          rewritten by each sweep of unreferenced chunks
//	turn        present while a replica that keeps losing asks the others to wait
//
// A commit compares head, and puts head and one log entry, whatever the size of its
// writes. That keeps any write atomic within etcd's limits on a transaction.
package state
