// Package plan composes the three answers: for each component of an app and each
// cluster that its intent selects, the instances that run there and their files.
//
// Compute makes a Plan and compares it with the committed one. Given its own earlier
// Result it renders only what has changed, and still gives the same answer.
//
// The package is pure. It imports placement, topology, render and what they may.
package plan
