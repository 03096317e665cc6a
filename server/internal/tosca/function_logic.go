package tosca

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var logicFunctions = []*function{
	{name: "and", min: 1, max: Unbounded, takesUnset: true, apply: settledBy(false)},
	{name: "or", min: 1, max: Unbounded, takesUnset: true, apply: settledBy(true)},
	{name: "not", min: 1, max: 1, apply: trueCount(0)},
	{name: "xor", min: 2, max: 2, apply: trueCount(1)},
	{name: "equal", min: 2, max: 2, apply: func(c call) (*value.Value, error) {
		return value.NewBool(equal(c.args[0], c.args[1], c.schema)), nil
	}},
	{name: "greater_than", min: 2, max: 2, apply: ordered(func(order int) bool { return order > 0 })},
	{name: "greater_or_equal", min: 2, max: 2, apply: ordered(func(order int) bool { return order >= 0 })},
	{name: "less_than", min: 2, max: 2, apply: ordered(func(order int) bool { return order < 0 })},
	{name: "less_or_equal", min: 2, max: 2, apply: ordered(func(order int) bool { return order <= 0 })},
	{name: "in_range", min: 2, max: 3, apply: inRange},
	{name: "valid_values", min: 2, max: 2, byType: true, apply: validValues},
}

// settledBy makes `and` and `or`, whose outcome one argument can settle.
func settledBy(decisive bool) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		outcome := value.NewBool(!decisive)
		for _, arg := range c.args {
			switch b := asBoolean(arg, false); {
			case arg.IsNull():
				outcome = nil
			case b == nil:
				return nil, needs("true or false", arg)
			case b.Bool() == decisive:
				return value.NewBool(decisive), nil
			}
		}
		return outcome, nil
	}
}

func trueCount(wanted int) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		count := 0
		for _, arg := range c.args {
			b := asBoolean(arg, false)
			if b == nil {
				return nil, needs("true or false", arg)
			}
			if b.Bool() {
				count++
			}
		}
		return value.NewBool(count == wanted), nil
	}
}

func ordered(holds func(order int) bool) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		order, err := compare(c.args[0], c.args[1], c.schema)
		if err != nil {
			return nil, err
		}
		return value.NewBool(holds(order) && !slices.ContainsFunc(c.args, isNaN)), nil
	}
}

// inRange takes its bounds as a list or as two arguments. Of a range, both ends must be inside.
func inRange(c call) (*value.Value, error) {
	bounds := c.args[1:]
	if len(bounds) == 1 {
		bounds = bounds[0].Items()
	}
	if len(bounds) != 2 {
		return nil, needs("a lower and an upper bound", c.args[1])
	}
	schema := c.schema
	if isList(c.args[0]) {
		schema = schema.entrySchema()
	}
	for _, v := range itemsOf(c.args[0]) {
		for side, bound := range bounds {
			if isUnbounded(bound) || isUnbounded(v) && side == 0 {
				continue
			}
			if isUnbounded(v) || isNaN(v) || isNaN(bound) {
				return value.NewBool(false), nil
			}
			order, err := compare(v, bound, schema)
			if err != nil {
				return nil, err
			}
			if side == 0 && order < 0 || side == 1 && order > 0 {
				return value.NewBool(false), nil
			}
		}
	}
	return value.NewBool(true), nil
}

// validValues also accepts a list whose items are all valid, as other tools do.
func validValues(c call) (*value.Value, error) {
	v, valid := c.args[0], c.args[1]
	if !isList(valid) {
		return nil, needs("a list of values", valid)
	}
	schema := c.schema
	if v.IsScalar() {
		schema = schema.ofEntries()
	}
	if holds(valid.Items(), v, schema) {
		return value.NewBool(true), nil
	}
	itemwise := isList(v) && !slices.ContainsFunc(valid.Items(), isList)
	return value.NewBool(itemwise && countHeld(valid.Items(), v.Items(), c.schema.entrySchema()) == v.Len()), nil
}

// isNaN tells `.nan`, which is neither below nor above any number.
func isNaN(v *value.Value) bool { return v.Kind() == value.Double && math.IsNaN(v.Double()) }

func isNumber(v *value.Value) bool {
	return v.Kind() == value.Int || v.Kind() == value.Uint || v.Kind() == value.Double
}

// equal compares by meaning: with a schema, "1 GB" is "1000 MB" and the text "80" is 80.
func equal(a, b *value.Value, s *Schema) bool {
	if !a.IsScalar() || !b.IsScalar() {
		return equalParts(a, b, s)
	}
	switch s.base() {
	case stringType, bytesType:
		return a.Text() == b.Text()
	case booleanType:
		return value.Equal(asBoolean(a, true), asBoolean(b, true))
	case integerType, floatType, numberType, scalarType, versionType, timestampType:
	default:
		if !isNumber(a) || !isNumber(b) {
			return value.Equal(a, b)
		}
	}
	order, err := compare(a, b, s)
	return err == nil && order == 0 || a.Text() == b.Text()
}

func equalParts(a, b *value.Value, s *Schema) bool {
	if a.Kind() != b.Kind() || a.Len() != b.Len() {
		return false
	}
	for _, e := range a.Entries() {
		if !equal(e.Value, b.Get(e.Key), s.at(e.Key)) {
			return false
		}
	}
	return slices.EqualFunc(a.Items(), b.Items(), func(x, y *value.Value) bool { return equal(x, y, s.entrySchema()) })
}

func compare(a, b *value.Value, s *Schema) (int, error) {
	switch base := s.base(); {
	case !a.IsScalar() || !b.IsScalar():
		return 0, incomparable(a, b)
	case base == versionType:
		return compareVersions(a.Text(), b.Text())
	case base == timestampType:
		x, okX := parseTimestamp(a.Text())
		y, okY := parseTimestamp(b.Text())
		if !okX || !okY {
			return 0, incomparable(a, b)
		}
		return x.Compare(y), nil
	case base == integerType, base == floatType, base == numberType:
		return compareNumbers(a, b)
	}
	if u := unitsOf(s, a, b); u != nil {
		return compareAmounts(a, b, u)
	}
	if isNumber(a) || isNumber(b) {
		return compareNumbers(a, b)
	}
	return strings.Compare(a.Text(), b.Text()), nil
}

func incomparable(a, b *value.Value) error {
	return fmt.Errorf("%s cannot be compared with %s", shown(a), shown(b))
}

func compareNumbers(a, b *value.Value) (int, error) {
	if x, y := asInteger(a), asInteger(b); x.Kind() == value.Int && y.Kind() == value.Int {
		return cmp.Compare(x.Int(), y.Int()), nil
	}
	x, okX := floatOf(a)
	y, okY := floatOf(b)
	if !okX || !okY {
		return 0, incomparable(a, b)
	}
	return cmp.Compare(x, y), nil
}

// roundingError is how far apart two spellings of one amount, "0.1 s" and "100 ms", can land.
const roundingError = 1e-15

func compareAmounts(a, b *value.Value, u *units) (int, error) {
	x, err := u.amount(a)
	if err != nil {
		return 0, err
	}
	y, err := u.amount(b)
	if err != nil || math.Abs(x-y) <= roundingError*math.Abs(x) {
		return 0, err
	}
	return cmp.Compare(x, y), nil
}
