package resource

import (
	"strings"
	"unicode"

	"github.com/berth-io/berth/server/internal/problem"
)

// CheckName refuses a name for a resource that could not be typed, or put in a URL.
// What says whose it is: "an app".
func CheckName(what, name string) error {
	const longest = 253
	switch {
	case name == "":
		return problem.BadRequest("%s needs a name", what)
	case name == "." || name == "..":
		return problem.BadRequest("%q cannot name %s, since it cannot be a part of a URL", name, what)
	case len(name) > longest || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return problem.BadRequest("%.300q cannot name %s: a name has at most %d bytes, no control character and no space at either end",
			name, what, longest)
	}
	return nil
}
