package render

import (
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// kubernetesDirectives are the siblings of $patch in a strategic merge patch, which Berth
// does not apply, each with what does its job here.
var kubernetesDirectives = map[string]string{
	"$retainKeys":              "$patch: replace keeps only the keys beside it",
	"$deleteFromPrimitiveList": "give the whole list, without the items to delete",
	"$setElementOrder":         "give the whole list, in its new order",
}

// kubernetesAdvice returns what to write in place of key, if that is such a directive.
func kubernetesAdvice(key string) string {
	name, _, _ := strings.Cut(key, "/")
	return kubernetesDirectives[name]
}

// findFalseDirectives warns of the keys in an override that look like directives but are
// written to the file as data.
func findFalseDirectives(v *value.Value, warnings *problem.List) {
	for _, e := range v.Entries() {
		if !strings.HasPrefix(e.Key, "$") || isEscaped(e.Key) || len(*warnings) >= mostWarnings {
			continue
		}
		near, _ := problem.Nearest(e.Key, slices.Values([]string{patchKey}))
		switch advice := kubernetesAdvice(e.Key); {
		case advice != "":
			warnings.Add(e.Pos(), "%q is a directive of Kubernetes that Berth does not apply, so it is written out as data; "+
				"%s, and $%[1]s is a literal key", e.Key, advice)
		case v.Get(patchKey) != nil || v.Get(escapedPatchKey) != nil:
		case near != "" && slices.Contains(directives, e.Value.Text()):
			warnings.Add(e.Pos(), "%q is no directive, so it is written out as data; did you mean %q?", e.Key, patchKey)
		case e.Key == itemsKey && e.Value.Kind() == value.List:
			warnings.Add(e.Pos(), "$items has no $patch beside it, so it is written out as data; add $patch: append or $patch: merge")
		}
	}
	for _, child := range children(v) {
		findFalseDirectives(child, warnings)
	}
}

// isEscaped reports whether key is the literal form of a directive's key.
func isEscaped(key string) bool {
	return key == escapedPatchKey || strings.HasPrefix(key, "$$") && kubernetesAdvice(key[1:]) != ""
}

func unescape(key string) string {
	if isEscaped(key) {
		return key[1:]
	}
	return key
}

func unescapeKeys(v *value.Value) *value.Value {
	if !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return isEscaped(e.Key) }) {
		return v
	}
	var unescaped value.MapBuilder
	for _, e := range v.Entries() {
		e.Key = unescape(e.Key)
		unescaped.Set(e)
	}
	return value.NewMap(unescaped.Entries()).At(v.Place())
}
