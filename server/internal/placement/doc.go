// Package placement answers where an application may run: it resolves an Intent
// against an Inventory of clusters, and explains the answer.
//
// ReadClusters and ReadIntent turn files into values, Inventory.Apply indexes
// clusters, and Resolve chooses among them. Every value is immutable once it is
// returned, and safe for concurrent readers.
//
// The package is pure. Of Berth it imports only value, problem and limits.
package placement

import "github.com/berth-io/berth/server/internal/problem"

// The reasons for which this package refuses.
const (
	ReasonInvalidCluster   problem.Reason = "INVALID_CLUSTER"
	ReasonInvalidIntent    problem.Reason = "INVALID_INTENT"
	ReasonInvalidSelector  problem.Reason = "INVALID_SELECTOR"
	ReasonUnsatisfiable    problem.Reason = "INTENT_UNSATISFIABLE"
	ReasonAmbiguousCluster problem.Reason = "AMBIGUOUS_CLUSTER"
)
