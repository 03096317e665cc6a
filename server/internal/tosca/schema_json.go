package tosca

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

var errBreaksSchema = errors.New("breaks the schema constraint")

// schemaTest returns the test that a `schema` constraint makes: a JSON Schema, as text or as a map.
func schemaTest(written *value.Value) (*function, error) {
	const name = "urn:constraint"
	document, err := asJSON(written, true)
	if err != nil {
		return nil, errors.New("the schema is not JSON, and Berth reads only JSON Schema")
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // it has no scheme, so no reference opens a file
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(name)
	if err != nil {
		return nil, fmt.Errorf("the schema is not a valid JSON Schema: %s", firstCause(err))
	}
	return &function{name: "schema", apply: func(c call) (*value.Value, error) {
		// Text is a JSON document if its type says so, or if the schema asks for anything but text.
		isDocument := schema.Types != nil && !slices.Contains(schema.Types.ToStrings(), "string")
		for t := c.schema.typ(); t != nil; t = t.Parent {
			isDocument = isDocument || strings.HasSuffix(t.Name, "tosca.datatypes.json")
		}
		instance, err := asJSON(c.args[0], isDocument)
		if err != nil {
			return nil, fmt.Errorf("%w: it is not JSON", errBreaksSchema)
		}
		if err := schema.Validate(instance); err != nil {
			return nil, fmt.Errorf("%w: %s", errBreaksSchema, firstCause(err))
		}
		return value.NewBool(true), nil
	}}, nil
}

// asJSON returns v in the form that package jsonschema takes. Text is parsed if it is a document.
func asJSON(v *value.Value, isDocument bool) (any, error) {
	if isDocument && v.Kind() == value.String {
		return jsonschema.UnmarshalJSON(strings.NewReader(v.Text()))
	}
	text, err := json.WriteInOrder(v)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}

// firstCause picks one line of an error that lists its causes, in no fixed order, below a heading.
func firstCause(err error) string {
	lines := strings.Split(err.Error(), "\n")
	return shortened(strings.TrimPrefix(strings.TrimLeft(slices.Min(lines[min(1, len(lines)-1):]), " -"), "at '': "))
}
