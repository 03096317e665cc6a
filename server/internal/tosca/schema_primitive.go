package tosca

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/berth-io/berth/server/internal/value"
)

// primitive converts v to a type that has no parts of its own.
func (c *typeChecker) primitive(v *value.Value, s *Schema) *value.Value {
	var converted *value.Value
	var wanted string
	switch s.base() {
	case stringType:
		converted, wanted = asString(v), "a string"
	case integerType:
		// JSON and arithmetic give whole numbers with a point, but a template may not write one.
		if wanted = "an integer"; v.Kind() != value.Double || c.isData || v.Pos().Line == 0 {
			converted = asInteger(v)
		}
	case floatType:
		converted, wanted = asFloat(v), "a float"
	case numberType:
		converted, wanted = asFloat(v), "a number"
		if v.Kind() != value.Double {
			converted = cmp.Or(asInteger(v), converted)
		}
	case booleanType:
		converted, wanted = asBoolean(v, !s.dialect.is2()), "true or false"
	case nullType:
		wanted = "null"
	case bytesType:
		converted, wanted = asBytes(v), "base64 text"
	case timestampType:
		converted, wanted = asTimestamp(v), "a timestamp, such as 2024-05-17T09:30:00Z,"
	case versionType:
		converted, wanted = asString(v), "a version"
		if converted != nil && !versionGrammar.MatchString(v.Text()) {
			c.warnOf(v, "the version %s is not of the form MAJOR.MINOR[.FIX[.QUALIFIER[-BUILD]]]", shown(v))
		}
	case rangeType:
		converted, wanted = asRange(v), "a range, [LOWER, UPPER] in rising order,"
	case scalarType:
		return c.scalar(v, s)
	default:
		return v
	}
	if converted == nil {
		return c.mismatch(v, s, wanted)
	}
	if s.dialect.is2() && !c.isData && v.Pos().Line > 0 {
		c.checkSpelling(v, s)
	}
	return converted
}

// checkSpelling warns of what Berth converts, but TOSCA 2.0 does not allow a template to write.
func (c *typeChecker) checkSpelling(v *value.Value, s *Schema) {
	switch text := v.Text(); {
	case c.pinned || c.linker == nil || !c.linker.docs[0].dialect.is2():
	case s.base() == stringType && v.Kind() != value.String:
		c.warnOf(v, "%s is %s, and is taken as text; TOSCA 2.0 needs it in quotes", shown(v), v.Kind())
	case s.base() == booleanType && text != strings.ToLower(text):
		c.warnOf(v, "TOSCA 2.0 writes %s in lower case", text)
	case s.base() == timestampType && strings.ContainsAny(text, " \t"):
		c.warnOf(v, "TOSCA 2.0 writes a timestamp without spaces, such as 2024-05-17T09:30:00Z")
	}
}

func asString(v *value.Value) *value.Value {
	switch {
	case v.Kind() == value.String:
		return v
	case v.IsScalar():
		return value.NewString(v.Text()).At(v.Place())
	default:
		return nil
	}
}

func asInteger(v *value.Value) *value.Value {
	switch v.Kind() {
	case value.Int, value.Uint:
		return v
	case value.Double:
		if f := v.Double(); f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return value.NewInt(int64(f)).At(v.Place())
		}
	case value.String:
		text, base := strings.TrimSpace(v.Text()), 10
		if (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o")) && !strings.Contains(text, "_") {
			base = 0
		}
		if n, err := strconv.ParseInt(text, base, 64); err == nil {
			return value.NewInt(n).At(v.Place())
		}
		if n, err := strconv.ParseUint(text, base, 64); err == nil {
			return value.NewUint(n).At(v.Place())
		}
	}
	return nil
}

const decimalPattern = `[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?`

var decimal = regexp.MustCompile(`^` + decimalPattern + `$`)

// floatOf returns a number, or text that spells one, as a float.
func floatOf(v *value.Value) (float64, bool) {
	switch v.Kind() {
	case value.Int:
		return float64(v.Int()), true
	case value.Uint:
		return float64(v.Uint()), true
	case value.Double:
		return v.Double(), true
	case value.String:
		text := strings.TrimSpace(v.Text())
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && decimal.MatchString(text)
	default:
		return 0, false
	}
}

// asFloat keeps the text as it was written: the float 5 is still shown as "5".
func asFloat(v *value.Value) *value.Value {
	f, ok := floatOf(v)
	switch {
	case !ok:
		return nil
	case v.Kind() == value.Double:
		return v
	default:
		return value.NewBuilder("", 1).Double(v.Place(), strings.TrimSpace(v.Text()), f)
	}
}

// asBoolean takes yes, no, on and off from files that were written for YAML 1.1.
func asBoolean(v *value.Value, yaml11 bool) *value.Value {
	if v.Kind() == value.Bool {
		return v
	}
	switch word := strings.ToLower(strings.TrimSpace(textOf(v))); {
	case word == "true", yaml11 && (word == "yes" || word == "on"):
		return value.NewBool(true).At(v.Place())
	case word == "false", yaml11 && (word == "no" || word == "off"):
		return value.NewBool(false).At(v.Place())
	default:
		return nil
	}
}

func decodeBytes(v *value.Value) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(textOf(v)), ""))
}

func asBytes(v *value.Value) *value.Value {
	if _, err := decodeBytes(v); err != nil {
		return nil
	}
	return asString(v)
}

func isUnbounded(v *value.Value) bool {
	return v.Kind() == value.String && strings.EqualFold(v.Text(), "UNBOUNDED")
}

func asRange(v *value.Value) *value.Value {
	if v.Kind() != value.List || v.Len() != 2 {
		return nil
	}
	lower, upper := asInteger(v.Items()[0]), v.Items()[1]
	if lower == nil {
		return nil
	}
	if !isUnbounded(upper) {
		upper = asInteger(upper)
		if order, err := compareNumbers(lower, upper); err != nil || order > 0 {
			return nil
		}
	}
	return value.NewList([]*value.Value{lower, upper}).At(v.Place())
}

var timestampGrammar = regexp.MustCompile(
	`^(\d{4})-(\d\d?)-(\d\d?)(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?[ \t]*(?:[Zz]|([-+])(\d\d?)(?::?(\d\d))?)?)?$`)

// parseTimestamp reads YAML's forms of a timestamp, of which RFC 3339 is one.
func parseTimestamp(text string) (time.Time, bool) {
	m := timestampGrammar.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	second := cmp.Or(m[6], "00")
	if second == "60" { // a leap second, which package time does not know
		second = "59"
	}
	t, err := time.Parse(time.RFC3339Nano, fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%s%s%s%02s:%02s",
		m[1], m[2], m[3], m[4], m[5], second, m[7], cmp.Or(m[8], "+"), m[9], m[10]))
	return t, err == nil
}

func asTimestamp(v *value.Value) *value.Value {
	if _, ok := parseTimestamp(textOf(v)); !ok {
		return nil
	}
	return v
}

var versionGrammar = regexp.MustCompile(`^(\d+)(?:\.(\d+)(?:\.(\d+)(?:\.(\w+)(?:-(\d+))?)?)?)?$`)

// compareVersions puts a version with a qualifier before the same one without.
func compareVersions(a, b string) (int, error) {
	x, y := versionGrammar.FindStringSubmatch(a), versionGrammar.FindStringSubmatch(b)
	if x == nil || y == nil {
		return 0, errUndecided
	}
	if order := cmp.Or(compareDigits(x[1], y[1]), compareDigits(x[2], y[2]), compareDigits(x[3], y[3])); order != 0 {
		return order, nil
	}
	if x[4] == "" || y[4] == "" {
		return cmp.Compare(len(y[4]), len(x[4])), nil
	}
	return cmp.Or(strings.Compare(x[4], y[4]), compareDigits(x[5], y[5])), nil
}

func compareDigits(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
