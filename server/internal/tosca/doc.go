// Package tosca turns TOSCA files of any dialect, with their inputs, into one checked
// Template that knows nothing of dialects.
//
// Load works in four phases, and the files are named for them:
//
//	read    bytes become documents: archives, YAML, dialects
//	import  each import finds its document, and each type its name
//	link    types are flattened, values typed, requirements bound, operations read
//	check   what is left to verify once everything is linked
//
// The model is in model*.go, and what is done to values in schema*.go and function*.go.
// Whatever walks the topology (host chains, get_property, counts) is package topology's.
//
// It imports only value, problem and limits, and opens no file.
package tosca
