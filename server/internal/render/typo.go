package render

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// misspelt returns the first of names that name almost surely misspells. It is far stricter
// than problem.Nearest, which explains a name that is known to be wrong: here a new name is
// usually meant, and minSize beside maxSize or worker2 beside worker1 must pass.
func misspelt(name string, names iter.Seq[string]) (string, bool) {
	const longest = 256
	if name == "" || len(name) > longest {
		return "", false
	}
	for known := range names {
		// A slip is hardly ever in the first letter, and other words often are: sync, async.
		if known != "" && known != name && len(known) <= longest && strings.EqualFold(known[:1], name[:1]) && isTypo(name, known) {
			return known, true
		}
	}
	return "", false
}

func isTypo(name, known string) bool {
	if name == strings.ToUpper(known) || known == strings.ToUpper(name) {
		return false // http_proxy and HTTP_PROXY are often both set
	}
	a, b := words(name), words(known)
	if strings.Join(a, "") == strings.Join(b, "") {
		return !strings.ContainsFunc(name, unicode.IsDigit) || slices.Equal(a, b)
	}
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] != b[i] {
			return slices.Equal(a[i+1:], b[i+1:]) && isSlip(a[i], b[i])
		}
	}
	return false
}

// words splits a name in camel case, snake case or kebab case into lower-case words.
func words(name string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte('_')
		}
		spaced.WriteRune(unicode.ToLower(r))
		afterLower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return r == '_' || r == '-' })
}

// isSlip reports whether two words differ by one slip of the hand. The shorter the words,
// the likelier it is that both are meant, so the fewer kinds of slip count.
func isSlip(a, b string) bool {
	if a[0] != b[0] || strings.ContainsFunc(a+b, unicode.IsDigit) {
		return false
	}
	same, length := 0, max(len(a), len(b))
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	atEnd := same == length-1
	switch {
	case len(a) == len(b) && !atEnd && a[same] == b[same+1] && a[same+1] == b[same] && a[same+2:] == b[same+2:]:
		return length >= 4 // prot
	case levenshtein.ComputeDistance(a, b) != 1:
		return false
	case len(a) == len(b):
		return length >= 7 && !atEnd // tineout, but not writer beside writes
	case atEnd:
		return length >= 7 // replica, but not http beside https
	default:
		return length >= 5 // imge
	}
}
