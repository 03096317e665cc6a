// Package db is Berth's database: typed tables of records, read through immutable
// snapshots and changed by atomic writes. It knows no kind of resource, and is the only
// user of storage.Store. Of Berth it imports only storage, stored, encryption and problem.
//
// # Using it
//
// Open is given a Schema: the tables, the views that index them, and the reconcilers that
// act on them. DB.Read gives a Snapshot, DB.Update commits a Tx, and Snapshot.Draft gives
// a Tx that is never committed, for dry runs.
//
// # In the store
//
// Every replica holds all records in memory. The store holds their history:
//
//	head        JSON: the format, the epoch, the latest revision, the log's position and the key
//	log/HEX     the writes of one commit, under its position in the log
//	checkpoint  all records at one position, so that older log entries can go
//	chunk/HASH  a compressed piece of a log entry or checkpoint too large for one value
//	gc          rewritten by each sweep of unreferenced chunks, and by each rotation
//	retired/ID  an encryption key that was replaced, and is not used again
//	turn        present while a replica that keeps losing asks the others to wait
//
// A commit compares head, and puts head and one log entry, whatever the size of its
// writes. That keeps any write atomic within etcd's limits on a transaction.
package db
