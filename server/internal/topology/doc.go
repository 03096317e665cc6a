// Package topology compiles a checked TOSCA template into a Deployment, and answers
// questions about it: hosts, values, instances, scaling, operations, order and upgrades.
//
// A Deployment is immutable, and holds what follows from the template alone. What changes
// at run time (the ids of each stack, the attributes reported for each instance) is kept
// by the caller, in records whose size does not depend on the deployment's. A View joins
// the two: it reads those records through State, and returns changes for the caller to
// store.
//
// It imports only tosca, value, problem and limits.
package topology
