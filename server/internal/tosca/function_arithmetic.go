package tosca

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/berth-io/berth/server/internal/value"
)

var arithmeticFunctions = []*function{
	{name: "sum", min: 1, max: Unbounded, arithmetic: true, apply: operation{
		whole: (*big.Int).Add, real: func(a, b float64) float64 { return a + b }, sameUnits: true,
	}.apply},
	{name: "difference", min: 2, max: 2, arithmetic: true, apply: operation{
		whole: (*big.Int).Sub, real: func(a, b float64) float64 { return a - b }, sameUnits: true,
	}.apply},
	{name: "product", min: 1, max: Unbounded, arithmetic: true, apply: operation{
		whole: (*big.Int).Mul, real: func(a, b float64) float64 { return a * b },
	}.apply},
	{name: "quotient", min: 2, max: 2, arithmetic: true, apply: operation{
		real: func(a, b float64) float64 { return a / b }, divides: true,
	}.apply},
	{name: "remainder", min: 2, max: 2, arithmetic: true, apply: operation{
		whole: (*big.Int).Rem, real: math.Mod, divides: true,
	}.apply},
	// TOSCA rounds a half down.
	{name: "round", min: 1, max: 1, apply: rounding(func(f float64) float64 { return math.Ceil(f - 0.5) })},
	{name: "floor", min: 1, max: 1, apply: rounding(math.Floor)},
	{name: "ceil", min: 1, max: 1, apply: rounding(math.Ceil)},
}

var errTooLarge = errors.New("the result is too large")

// operation combines its arguments from left to right. Integers give an integer.
type operation struct {
	whole     func(result, a, b *big.Int) *big.Int // nil if the result is always a float
	real      func(a, b float64) float64
	sameUnits bool // all arguments have units or none has; otherwise only one may
	divides   bool
}

func (op operation) apply(c call) (*value.Value, error) {
	numbers, unit, err := op.inOneUnit(c)
	if err != nil {
		return nil, err
	}
	if op.divides && numbers[1] == 0 {
		return nil, errors.New("the divisor is zero")
	}
	if v, ok, err := op.applyToIntegers(c.args); ok {
		return v, err
	}
	result := numbers[0]
	for _, n := range numbers[1:] {
		result = op.real(result, n)
	}
	switch {
	case math.IsInf(result, 0):
		return nil, errTooLarge
	case unit == "":
		return value.NewDouble(result), nil
	}
	result, unit = inWholeUnit(withoutNoise(result), unit, unitsOf(c.schema))
	return value.NewString(string(value.AppendShortDouble(nil, result)) + " " + unit), nil
}

// withoutNoise hides what converting units adds: 0.30000000000000004.
func withoutNoise(f float64) float64 {
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', 15, 64), 64)
	return f
}

// inWholeUnit restates a fraction in the largest unit that makes it whole, if u takes only integers.
func inWholeUnit(number float64, unit string, u *units) (float64, string) {
	if u == nil || u.number.base() != integerType || number == math.Trunc(number) {
		return number, unit
	}
	factor, err := u.factor(unit)
	if err != nil {
		return number, unit
	}
	amount, largest := number*factor, 0.0
	for name, size := range u.exact {
		n := withoutNoise(amount / size)
		if n == math.Trunc(n) && (size > largest || size == largest && name < unit) {
			number, unit, largest = n, name, size
		}
	}
	return number, unit
}

func (op operation) applyToIntegers(args []*value.Value) (result *value.Value, applies bool, err error) {
	integers := make([]*big.Int, len(args))
	for i, arg := range args {
		n := asInteger(arg)
		if op.whole == nil || n.Kind() != value.Int || arg.Kind() == value.Double {
			return nil, false, nil
		}
		integers[i] = big.NewInt(n.Int())
	}
	total := integers[0]
	for _, n := range integers[1:] {
		if !op.whole(total, total, n).IsInt64() {
			return nil, true, errTooLarge
		}
	}
	return value.NewInt(total.Int64()), true, nil
}

// inOneUnit returns the arguments' numbers, in the first unit that any of them has.
func (op operation) inOneUnit(c call) (numbers []float64, unit string, err error) {
	withUnit := 0
	for i, arg := range c.args {
		q, ok := quantityOf(arg)
		switch {
		case !ok:
			return nil, "", needs("a number", arg)
		case q.unit == "":
		case !op.sameUnits && (withUnit > 0 || op.divides && i > 0):
			return nil, "", needs("a number without a unit", arg)
		case unit == "" || unit == q.unit:
			unit, withUnit = q.unit, withUnit+1
		default:
			if q.number, err = convert(arg, unit, unitsOf(c.schema, c.args...)); err != nil {
				return nil, "", err
			}
			withUnit++
		}
		numbers = append(numbers, q.number)
	}
	if op.sameUnits && withUnit > 0 && withUnit < len(numbers) {
		return nil, "", errors.New("some arguments have a unit and some have none")
	}
	return numbers, unit, nil
}

func convert(v *value.Value, unit string, u *units) (float64, error) {
	if u == nil {
		return 0, fmt.Errorf("%s cannot be converted to %s", shown(v), shortened(unit))
	}
	factor, err := u.factor(unit)
	if err != nil {
		return 0, err
	}
	amount, err := u.amount(v)
	return amount / factor, err
}

func rounding(round func(float64) float64) func(call) (*value.Value, error) {
	return func(c call) (*value.Value, error) {
		if n := asInteger(c.args[0]); n != nil {
			return n, nil
		}
		f, ok := floatOf(c.args[0])
		if !ok {
			return nil, needs("a number", c.args[0])
		}
		if f = round(f); !(math.Abs(f) < 1<<63) {
			return nil, errTooLarge
		}
		return value.NewInt(int64(f)), nil
	}
}
