package tosca

import (
	"strconv"

	"github.com/berth-io/berth/server/internal/value"
)

// Schema is a declared type with its constraints. A nil *Schema accepts anything.
type Schema struct {
	Type       *Type   // a data type; the primitives, such as "string", are types too
	Key, Entry *Schema // of a map or list, or nil

	rules   []*rule
	dialect dialect // of the file that declared it
}

// shape is what a data type adds to a Type.
type shape struct {
	base       primitive
	key, entry *Schema
	rules      []*rule
	units      *units
}

// primitive is what a data type's values are made of.
type primitive uint8

const (
	anything primitive = iota
	fieldsType
	stringType
	integerType
	floatType
	numberType
	booleanType
	nullType
	bytesType
	timestampType
	versionType
	scalarType
	rangeType
	listType
	mapType
)

var primitives = func() map[string]*Type {
	types := map[string]*Type{}
	for name, s := range map[string]shape{
		"any": {}, "string": {base: stringType}, "integer": {base: integerType}, "float": {base: floatType},
		"number": {base: numberType}, "boolean": {base: booleanType}, "null": {base: nullType}, "nil": {base: nullType},
		"bytes": {base: bytesType}, "timestamp": {base: timestampType}, "version": {base: versionType},
		"range": {base: rangeType}, "list": {base: listType}, "map": {base: mapType}, "scalar": {base: scalarType},
		"scalar-unit.size":      {base: scalarType, units: sizeUnits},
		"scalar-unit.time":      {base: scalarType, units: timeUnits},
		"scalar-unit.frequency": {base: scalarType, units: frequencyUnits},
		"scalar-unit.bitrate":   {base: scalarType, units: bitrateUnits},
	} {
		types[name] = &Type{Name: name, Kind: DataType, Builtin: true, shape: s}
	}
	return types
}()

func (s *Schema) base() primitive {
	if s == nil {
		return anything
	}
	return s.Type.base
}

func (s *Schema) typ() *Type {
	if s == nil {
		return nil
	}
	return s.Type
}

func (s *Schema) keySchema() *Schema {
	switch {
	case s == nil:
		return nil
	case s.Key != nil:
		return s.Key
	default:
		return s.Type.key
	}
}

func (s *Schema) entrySchema() *Schema {
	switch {
	case s.base() != listType && s.base() != mapType:
		return nil
	case s.Entry != nil:
		return s.Entry
	default:
		return s.Type.entry
	}
}

// ofEntries returns the type of the entries that a function searches. s is the declared type
// of either the collection or the value that is looked for.
func (s *Schema) ofEntries() *Schema {
	if s.IsCollection() {
		return s.entrySchema()
	}
	return s
}

// IsCollection reports whether s is a list or a map.
func (s *Schema) IsCollection() bool { return s.base() == listType || s.base() == mapType }

// At returns the type of the part that keys lead to, or nil.
func (s *Schema) At(keys []string) *Schema {
	for _, key := range keys {
		s = s.at(key)
	}
	return s
}

// field returns the definition of a data type's field, or nil.
func (s *Schema) field(name string) *Property {
	if s.base() != fieldsType {
		return nil
	}
	return s.Type.Properties.Get(name)
}

// at returns the schema of the field, entry or item that key selects.
func (s *Schema) at(key string) *Schema {
	if field := s.field(key); field != nil {
		return field.Schema
	}
	return s.entrySchema()
}

func (p *Property) schema() *Schema {
	if p == nil {
		return nil
	}
	return p.Schema
}

// Optional reports whether p, or else the nested field that keys lead to, is declared
// and need not be set. A nil p is not declared.
func (p *Property) Optional(keys []string) bool {
	if p == nil || !p.Required {
		return p != nil
	}
	s := p.Schema
	for _, key := range keys {
		if field := s.field(key); field != nil && !field.Required {
			return true
		}
		s = s.at(key)
	}
	return false
}

// child returns the entry or item of v that key selects, or nil.
func child(v *value.Value, key string) *value.Value {
	if v.Kind() != value.List {
		return v.Get(key)
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < v.Len() {
		return v.Items()[i]
	}
	return nil
}
