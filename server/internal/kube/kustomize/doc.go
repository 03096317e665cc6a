// Package kustomize builds manifests and kustomizations from uploaded files, and applies
// patches, with Kustomize's own libraries.
//
// Kustomize fetches URLs and runs git wherever a path may stand, and no option stops that.
// So [Collect] first follows every path of a kustomization, and refuses what is not a file
// at hand. The command uses it too, to learn which files to upload.
//
// The package imports kube, value, problem and limits, and does no I/O.
package kustomize

import (
	"fmt"
	"regexp"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// Each copy operation of a JSON Patch can double an object, and the only limit is this variable.
func init() {
	if jsonpatch.AccumulatedCopySizeLimit == 0 {
		jsonpatch.AccumulatedCopySizeLimit = 4 << 20
	}
}

// schemaLock guards the OpenAPI schema, which Kustomize keeps in a global variable and
// replaces for a kustomization that brings its own.
var schemaLock sync.RWMutex

// useLibrary runs work that calls Kustomize, which panics on some malformed input.
func useLibrary(ownSchema bool, work func() error) (err error) {
	if ownSchema {
		schemaLock.Lock()
		defer schemaLock.Unlock()
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	} else {
		schemaLock.RLock()
		defer schemaLock.RUnlock()
		openapi.Schema() // loads it under the library's lock, which its readers do not take
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return work()
}

// dump matches where an error of Kustomize's goes on to print whole objects or patches.
var dump = regexp.MustCompile(`(?s)(:? node contents:|\*\*\*\* Too many| in object |\[patch: |[:\n] ?(\{"|map\[|apiVersion:)| in\n).*`)

func withoutDump(err error) string { return dump.ReplaceAllString(err.Error(), "") }
