// Package kube is the model of Kubernetes objects: how they are read, written as one stream
// in a stable order, and compared field by field without showing a Secret.
//
// Its subpackages make the objects:
//
//   - helm loads and renders a chart, and sandbox keeps its templates within a budget.
//   - kustomize builds manifests or a kustomization, and applies patches.
//   - build takes either through a file's overrides, and says what caused each field.
//
// None of them opens a path or a URL: they work on an uploaded [Folder]. This package
// imports value, problem and limits.
package kube

import "github.com/berth-io/berth/server/internal/problem"

// The reasons for which these packages refuse their input.
const (
	ReasonBadManifest problem.Reason = "INVALID_MANIFEST"
	ReasonBadChart    problem.Reason = "INVALID_CHART"
	ReasonBadPatch    problem.Reason = "INVALID_PATCH"
	ReasonRandom      problem.Reason = "RANDOM_OUTPUT"
)

// BadManifest refuses a manifest or a kustomization.
func BadManifest(pos problem.Pos, format string, args ...any) error {
	return problem.NewAt(problem.Invalid, ReasonBadManifest, pos, format, args...)
}
