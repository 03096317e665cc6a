package tosca

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// units are those of one scalar type, each with its multiplier.
type units struct {
	exact  map[string]float64
	folded map[string]float64 // by lower case; NaN where that is ambiguous
	number *Schema            // of the number before the unit, or nil
}

func newUnits(exact map[string]float64) *units {
	u := &units{exact: exact, folded: map[string]float64{}}
	for name, factor := range exact {
		name = strings.ToLower(name)
		if other, taken := u.folded[name]; taken && other != factor {
			factor = math.NaN()
		}
		u.folded[name] = factor
	}
	return u
}

var (
	sizeUnits = newUnits(map[string]float64{
		"B": 1, "kB": 1e3, "KiB": 1 << 10, "MB": 1e6, "MiB": 1 << 20, "GB": 1e9, "GiB": 1 << 30, "TB": 1e12, "TiB": 1 << 40,
	})
	timeUnits = newUnits(map[string]float64{
		"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9,
	})
	frequencyUnits = newUnits(map[string]float64{"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9})
	bitrateUnits   = newUnits(map[string]float64{
		"bps": 1, "Kbps": 1e3, "Kibps": 1 << 10, "Mbps": 1e6, "Mibps": 1 << 20,
		"Gbps": 1e9, "Gibps": 1 << 30, "Tbps": 1e12, "Tibps": 1 << 40,
		"Bps": 8, "KBps": 8e3, "KiBps": 8 << 10, "MBps": 8e6, "MiBps": 8 << 20,
		"GBps": 8e9, "GiBps": 8 << 30, "TBps": 8e12, "TiBps": 8 << 40,
	})
)

// factor returns a unit's multiplier. Letter case counts only where it must.
func (u *units) factor(unit string) (float64, error) {
	if factor, ok := u.exact[unit]; ok {
		return factor, nil
	}
	factor, ok := u.folded[strings.ToLower(unit)]
	switch {
	case !ok:
		return 0, fmt.Errorf("the unit %q does not exist; the units are %s", shortened(unit), u.names())
	case math.IsNaN(factor):
		return 0, fmt.Errorf("the unit %q is ambiguous in this letter case; the units are %s", unit, u.names())
	}
	return factor, nil
}

func (u *units) names() string {
	const most = 50
	if len(u.exact) > most {
		return "those that its type declares"
	}
	return strings.Join(slices.Sorted(maps.Keys(u.exact)), ", ")
}

// quantity is a number with a unit, which is empty if none was written.
type quantity struct {
	number float64
	digits string
	unit   string
}

var quantityGrammar = regexp.MustCompile(`^\s*(` + decimalPattern + `)\s*([^\s\d.,].*?)?\s*$`)

func quantityOf(v *value.Value) (quantity, bool) {
	if v.Kind() != value.String {
		f, ok := floatOf(v)
		return quantity{number: f, digits: textOf(v)}, ok
	}
	m := quantityGrammar.FindStringSubmatch(v.Text())
	if m == nil {
		return quantity{}, false
	}
	f, err := strconv.ParseFloat(m[1], 64)
	return quantity{number: f, digits: m[1], unit: m[2]}, err == nil
}

// amount returns v in the base unit, which is also what a bare number is in.
func (u *units) amount(v *value.Value) (float64, error) {
	q, ok := quantityOf(v)
	if !ok {
		return 0, fmt.Errorf("%s is not a number with a unit", shown(v))
	}
	if q.unit == "" {
		return q.number, nil
	}
	factor, err := u.factor(q.unit)
	return q.number * factor, err
}

// Bytes returns a size such as "2 GB" in bytes.
func Bytes(v *value.Value) (float64, error) { return sizeUnits.amount(v) }

// unitsOf returns the units of s, or with no s the built-in ones that all the values are in.
func unitsOf(s *Schema, values ...*value.Value) *units {
	if s != nil {
		return s.Type.units
	}
	for _, u := range []*units{sizeUnits, timeUnits, frequencyUnits, bitrateUnits} {
		if !slices.ContainsFunc(values, func(v *value.Value) bool {
			q, _ := quantityOf(v)
			_, known := u.folded[strings.ToLower(q.unit)]
			return !known
		}) {
			return u
		}
	}
	return nil
}

func (c *typeChecker) scalar(v *value.Value, s *Schema) *value.Value {
	q, ok := quantityOf(v)
	u := s.Type.units
	switch {
	case !ok:
		return c.mismatch(v, s, "a number with a unit")
	case u == nil:
	case q.unit == "":
		c.warnOf(v, "%s has no unit; the units are %s", shown(v), u.names())
	default:
		if _, err := u.factor(q.unit); err != nil {
			return c.refuse(v, "%v", err)
		}
		c.value(value.NewString(q.digits).At(v.Place()), u.number)
	}
	return asString(v)
}

// Amount returns a number, or a scalar in its base unit, and reports whether v is either.
func (s *Schema) Amount(v *value.Value) (float64, bool) {
	if s.base() == scalarType && s.Type.units != nil {
		amount, err := s.Type.units.amount(v)
		return amount, err == nil
	}
	return floatOf(v)
}

// lacksUnit reports whether v is a scalar whose size nobody can tell.
func lacksUnit(v *value.Value, s *Schema) bool {
	if s.base() != scalarType {
		return false
	}
	q, _ := quantityOf(v)
	return q.unit == ""
}
