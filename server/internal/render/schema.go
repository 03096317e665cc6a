package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// schema is a compiled JSON Schema.
type schema struct {
	compiled *jsonschema.Schema
	patterns *patterns
	pos      problem.Pos
}

const schemaURL = "berth:///schema"

// noLoader keeps a schema from reaching any file or URL.
type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func compileSchema(source Source, lim limits.Limits) (*schema, error) {
	documents, _, err := yaml.ReadAny(source.Name, source.Data, yaml.Options{Limits: lim})
	if err != nil {
		return nil, err
	}
	pos := problem.Pos{File: source.Name}
	if len(documents) != 1 {
		return nil, problem.NewAt(problem.Invalid, ReasonBadSchema, pos, "a schema is one document, and this has %d", len(documents))
	}
	compiler, engine := jsonschema.NewCompiler(), &patterns{}
	compiler.UseRegexpEngine(engine.compile)
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(schemaURL, asJSON(documents[0])); err != nil {
		return nil, badSchema(err, documents[0])
	}
	compiled, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, badSchema(err, documents[0])
	}
	engine.compiled = true
	return &schema{compiled: compiled, patterns: engine, pos: pos}, nil
}

func badSchema(err error, source *value.Value) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return problem.NewAt(problem.Invalid, ReasonBadSchema, source.Pos(),
			"a schema may refer only to itself, and this one refers to %q", strings.TrimPrefix(outside.URL, "berth:///"))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return within(violations(invalid.Err, source, nil).Err(ReasonBadSchema), "the schema is not a valid JSON Schema")
	}
	return problem.NewAt(problem.Invalid, ReasonBadSchema, source.Pos(), "%s", strings.ReplaceAll(err.Error(), schemaURL, ""))
}

// check returns every way in which v breaks the schema. A nil schema allows anything.
func (s *schema) check(v *value.Value, m mask) error {
	if s == nil {
		return nil
	}
	var failure error
	if err := s.patterns.timed(s.pos, func() { failure = s.compiled.Validate(asJSON(v)) }); err != nil {
		return err
	}
	if failure != nil {
		return violations(failure, v, m).Err(ReasonSchemaBroken)
	}
	return nil
}

// asJSON gives v in the form that the validator takes. Attributes are left out.
func asJSON(v *value.Value) any {
	switch v.Kind() {
	case value.Bool:
		return v.Bool()
	case value.Int, value.Uint, value.Double:
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return v.Canonical() // JSON Schema has no such number
		}
		return json.Number(v.Canonical())
	case value.String:
		return v.Text()
	case value.List:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = asJSON(item)
		}
		return items
	case value.Map:
		entries := make(map[string]any, v.Len())
		for _, e := range v.Entries() {
			entries[e.Key] = asJSON(e.Value)
		}
		return entries
	default:
		return nil
	}
}

// violations turns the validator's tree of errors into problems, each at its value.
func violations(err error, root *value.Value, m mask) problem.List {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return problem.Of(err)
	}
	var found problem.List
	printer := message.NewPrinter(language.English)
	var visit func(failure *jsonschema.ValidationError, context string)
	visit = func(failure *jsonschema.ValidationError, context string) {
		switch failure.ErrorKind.(type) {
		case *kind.AnyOf, *kind.OneOf:
			context = " (one of several alternatives, none of which fits)"
		case *kind.PropertyNames, *kind.Contains, *kind.MinContains:
			failure = &jsonschema.ValidationError{ // its causes are no faults of the values that they name
				SchemaURL: failure.SchemaURL, InstanceLocation: failure.InstanceLocation, ErrorKind: failure.ErrorKind,
			}
		}
		for _, cause := range failure.Causes {
			visit(cause, context)
		}
		if len(failure.Causes) == 0 {
			path, v := locate(root, failure.InstanceLocation)
			found.Add(v.Pos(), "%s: %s%s", path, describe(failure, m.at(path), printer), context)
		}
	}
	visit(failure, "")
	// The validator walks maps in no fixed order.
	slices.SortFunc(found, func(a, b problem.Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column,
			cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(found)
}

func locate(v *value.Value, tokens []string) (value.Path, *value.Value) {
	var path value.Path
	for _, token := range tokens {
		step := value.Step{Kind: value.KeyStep, Key: token}
		if i, err := strconv.Atoi(token); err == nil && v.Kind() == value.List {
			step = value.Step{Kind: value.IndexStep, Index: i}
		}
		path, v = append(path, step), childAt(v, step)
	}
	return path, v
}

// describe words one failure. The validator's own words may quote the value or its size.
func describe(failure *jsonschema.ValidationError, m mask, printer *message.Printer) string {
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
	case *kind.Type, *kind.Required, *kind.DependentRequired:
	default:
		if len(m) > 0 {
			_, location, _ := strings.Cut(failure.SchemaURL, "#")
			rule := strings.Join(append([]string{"#" + location}, k.KeywordPath()...), "/")
			return Hidden + " does not satisfy the schema's " + rule
		}
	}
	return failure.ErrorKind.LocalizedString(printer)
}
