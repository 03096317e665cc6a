package render

import (
	"regexp"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

// These plain scalars are numbers by YAML's rules, but likelier a version or a commit.
var (
	versionLike = regexp.MustCompile(`^[0-9]+\.[1-9][0-9]*0$`)
	hashLike    = regexp.MustCompile(`^(?:[0-9]{4,}[eE][0-9]+|[0-9]+[eE][0-9]{3,})$`)
)

func isVersion(v *value.Value) bool {
	return v.Notation() == value.PlainYAML && versionLike.MatchString(v.Text())
}

// findRespelt warns of the plain YAML scalars that lose their likely meaning in another format.
// The reader has already warned of yes, no, on, off and leading zeros.
func findRespelt(v *value.Value, to format.Format, warnings *problem.List) {
	for _, child := range children(v) {
		findRespelt(child, to, warnings)
	}
	if v.Notation() != value.PlainYAML || len(*warnings) >= mostWarnings {
		return
	}
	hasTypes := to != format.Env && to != format.Properties
	switch text := v.Text(); {
	case v.Kind() == value.Double && (isVersion(v) && text[0] != '0' || hashLike.MatchString(text)):
		warnings.Add(v.Pos(), "this is a number, which %s spells with other digits; put it in quotes if it is a version or a hash", to)
	case v.Kind() != value.String || !hasTypes:
	case yaml.HelmKind(text) == value.Bool && len(text) == 1:
		warnings.Add(v.Pos(), "a plain y or n is a boolean to Helm, but is written to %s as a string; "+
			"write true or false, or put it in quotes", to)
	case yaml.HelmKind(text) != value.Bool && yaml.HelmKind(text) != value.String:
		warnings.Add(v.Pos(), "this is a number to Helm, but is written to %s as a string; "+
			"write it in decimal digits alone, or put it in quotes", to)
	}
}

// spelling returns the text of a scalar if some readers take that for more than its value:
// N is a boolean to Helm and "N" is not, though both are the same string here.
func spelling(v *value.Value) string {
	if v.Notation() == value.TOMLDate || yaml.ReadersDisagree(v) {
		return v.Text()
	}
	return ""
}

// readsAlike reports whether every reader finds the same data in a and b.
func readsAlike(a, b *value.Value) bool { return value.Equal(a, b) && speltAlike(a, b) }

// speltAlike compares the spelling of two equal values.
func speltAlike(a, b *value.Value) bool {
	if a == b {
		return true
	}
	for step, child := range children(a) {
		if !speltAlike(child, childAt(b, step)) {
			return false
		}
	}
	return spelling(a) == spelling(b)
}
