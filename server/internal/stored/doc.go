// Package stored holds the records of storage format 2: protobuf messages of their own,
// apart from the API's, in a file under proto/ for each kind. `make generate` writes the Go.
//
// A field may be added at any time, if an earlier release that ignores it still does no
// harm. Never change a field's number or meaning. Strings may hold any bytes.
//
// The package imports nothing of Berth's.
package stored
