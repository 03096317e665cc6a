package sandbox

import (
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// reach says how far a function reads into its arguments, if not all the way. Charts pass
// their whole context through these, and must not pay for all of it each time.
var reach = map[string]int{
	"default": textOnly, "empty": textOnly, "coalesce": textOnly, "ternary": textOnly, "all": textOnly, "any": textOnly,
	"list": textOnly, "tuple": textOnly, "dict": textOnly, "dig": textOnly, "pluck": textOnly, "pick": textOnly,
	"get": textOnly, "set": textOnly, "unset": textOnly, "hasKey": textOnly,
	"first": textOnly, "mustFirst": textOnly, "last": textOnly, "mustLast": textOnly,
	"kindOf": textOnly, "kindIs": textOnly, "typeOf": textOnly, "typeIs": textOnly, "typeIsLike": textOnly,

	"append": topLevel, "mustAppend": topLevel, "push": topLevel, "mustPush": topLevel,
	"prepend": topLevel, "mustPrepend": topLevel, "concat": topLevel, "compact": topLevel, "mustCompact": topLevel,
	"rest": topLevel, "mustRest": topLevel, "initial": topLevel, "mustInitial": topLevel,
	"reverse": topLevel, "mustReverse": topLevel, "keys": topLevel, "values": topLevel, "omit": topLevel,
}

// call is the arguments of one call, with a variadic function's spread out, and their size.
type call struct {
	args []reflect.Value
	size float64
}

func (c call) number(i int) float64 { return float64(c.args[i].Int()) }
func (c call) text(i int) string    { return c.args[i].String() }
func (c call) length(i int) float64 { return float64(len(c.text(i))) }
func (c call) count(in, of int) float64 {
	return float64(strings.Count(c.text(in), c.text(of)))
}

func (c call) items(i int) float64 {
	if list := c.args[i].Elem(); list.Kind() == reflect.Slice {
		return float64(list.Len())
	}
	return 1
}

// extraCost estimates the work of a function that can do far more than read its arguments.
// It is a float so that no product overflows.
func extraCost(name string) func(call) float64 {
	switch name {
	case "repeat":
		return func(c call) float64 { return c.number(0) * c.length(1) }
	case "indent", "nindent":
		return func(c call) float64 { return c.number(0) * float64(1+strings.Count(c.text(1), "\n")) }
	case "replace":
		return func(c call) float64 { return c.count(2, 0) * c.length(1) }
	case "wrapWith":
		return func(c call) float64 { return c.length(2) / max(c.number(0), 1) * c.length(1) }
	case "join":
		return func(c call) float64 { return c.length(0) * c.items(1) }
	case "split", "splitList":
		return func(c call) float64 { return itemCost * c.count(1, 0) }
	case "splitn":
		return func(c call) float64 { return itemCost * c.count(2, 0) }
	case "until":
		return func(c call) float64 { return sequenceCost(0, c.number(0), 1) }
	case "untilStep":
		return func(c call) float64 { return sequenceCost(c.number(0), c.number(1), c.number(2)) }
	case "seq":
		return seqCost
	case "uniq", "mustUniq":
		return func(c call) float64 { return c.items(0) * c.size / 8 }
	case "without", "mustWithout":
		return func(c call) float64 { return float64(len(c.args)) * c.size / 8 }
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes":
		return func(c call) float64 { return itemCost * c.number(0) }
	case "printf":
		return printfCost
	case "mustFromJson":
		return func(c call) float64 { return documentFactor * c.length(0) }
	case "genPrivateKey":
		return func(call) float64 { return 24 << 20 }
	case "bcrypt", "htpasswd", "derivePassword", "genCA", "genSelfSignedCert", "genSignedCert":
		return func(call) float64 { return 4 << 20 }
	case "genCAWithKey", "genSelfSignedCertWithKey", "genSignedCertWithKey", "buildCustomCert":
		return func(call) float64 { return 1 << 20 }
	}
	if strings.HasPrefix(name, "regex") && name != "regexQuoteMeta" || strings.HasPrefix(name, "mustRegex") {
		return regexCost
	}
	return func(call) float64 { return 0 }
}

func sequenceCost(start, stop, step float64) float64 {
	if math.Abs(stop)+math.Abs(step) >= 1<<62 {
		return math.Inf(1) // the counter could overflow, and never reach stop
	}
	return itemCost * math.Abs(stop-start) / max(math.Abs(step), 1)
}

func seqCost(c call) float64 {
	switch len(c.args) {
	case 1:
		return sequenceCost(1, c.number(0), 1)
	case 2:
		return sequenceCost(c.number(0), c.number(1), 1)
	case 3:
		return sequenceCost(c.number(0), c.number(2), c.number(1))
	default:
		return 0
	}
}

// verbOptions matches what stands between a % and its verb, if that can add output.
var (
	verbOptions = regexp.MustCompile(`%[-+# .]*[\d*\[][-+# .\d*\[\]]*`)
	digits      = regexp.MustCompile(`\d+`)
)

// printfCost counts widths, which pad each item of a list, and arguments used again.
func printfCost(c call) (cost float64) {
	const widest = 1e6 // what fmt allows
	for _, options := range verbOptions.FindAllString(c.text(0), -1) {
		width := widest * float64(strings.Count(options, "*"))
		for _, number := range digits.FindAllString(options, -1) {
			n, _ := strconv.ParseFloat(number, 64)
			width += n
		}
		cost += width * (1 + (c.size-c.length(0))/itemCost)
		if strings.Contains(options, "[") {
			cost += c.size
		}
	}
	return cost
}

// regexCost is for functions that take a pattern, a text, and maybe a replacement or a count.
func regexCost(c call) float64 {
	parsed, err := syntax.Parse(c.text(0), syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	cost := float64(len(program.Inst)) * (itemCost + c.length(1)/8)
	if len(c.args) == 2 || cost > largestValue {
		return cost
	}
	matches := float64(len(regexp.MustCompile(c.text(0)).FindAllStringIndex(c.text(1), largestValue/itemCost)))
	if cost += itemCost * matches; c.args[2].Kind() == reflect.String {
		cost += matches*c.length(2) + float64(strings.Count(c.text(2), "$"))*c.length(1)
	}
	return cost
}
