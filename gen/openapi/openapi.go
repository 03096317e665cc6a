// Package openapi holds the OpenAPI 2.0 description of Berth's REST routes.
//
// It imports nothing of Berth's.
package openapi

import _ "embed"

//go:embed berth.swagger.json
var document string

// JSON returns the document that a server gives at /openapi.json.
func JSON() string { return document }
