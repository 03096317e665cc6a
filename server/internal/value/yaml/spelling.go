package yaml

import (
	"regexp"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// These are the plain scalars to which YAML 1.1, as Helm, PyYAML or SnakeYAML has it,
// gives a type: booleans, numbers with underscores, in binary or in base 60, and timestamps.
var (
	oldBoolean = regexp.MustCompile(`^(?:[yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`)
	oldNumber  = regexp.MustCompile(`^[-+]?(?:0[bB][01_]+|0[oO][0-7_]+|0[xX][0-9a-fA-F_]+|` +
		`(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?)$`)
	oldTime = regexp.MustCompile(`^(?:[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}` +
		`(?:(?:[Tt]| +)[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(?:\.[0-9]*)?(?: *(?:Z|[-+][0-9]{1,2}(?::[0-9]{2})?))?)?)$`)
)

// HelmKind returns the type that Helm gives to a plain scalar which is a string in YAML 1.2.
func HelmKind(s string) value.Kind {
	switch {
	case s == "":
		return value.String
	case len(s) <= len("yes") && oldBoolean.MatchString(s):
		return value.Bool
	case s[0] > '9' || !oldNumber.MatchString(s):
		return value.String
	case strings.ContainsAny(s, ".eE") && !strings.ContainsAny(s, "xX"):
		return value.Double
	default:
		return value.Int
	}
}

// typedByOldReaders reports whether a plain s is no string in YAML 1.1, numbers included.
func typedByOldReaders(s string) bool {
	return HelmKind(s) != value.String || s != "" && s[0] <= '9' && oldTime.MatchString(s)
}

// keepSpelling marks a plain scalar that quotes or another spelling would change for some reader.
func (c *composer) keepSpelling(v *value.Value) *value.Value {
	if v.IsNull() || v.Kind() == value.String && !typedByOldReaders(v.Text()) {
		return v
	}
	return c.build.Note(v, value.PlainYAML)
}

// isTypedKey reports whether other readers take a plain key for something else than a string.
func (c *composer) isTypedKey(key string) bool {
	if !c.options.Config {
		return false
	}
	switch key {
	case "~", "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE":
		return true
	}
	return typedByOldReaders(key)
}

// ReadersDisagree reports whether v is a plain scalar that YAML 1.1 and 1.2 read differently.
func ReadersDisagree(v *value.Value) bool {
	if v.Notation() != value.PlainYAML {
		return false
	}
	digits := trimSign(v.Text())
	return v.Kind() == value.String || len(digits) > 1 && digits[0] == '0' && numberForm(digits) == decimalInteger
}
