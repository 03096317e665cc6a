package kube

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

// Hidden is shown in the place of a sensitive value.
const Hidden = "<sensitive>"

// SecretFields lead to what a Secret holds. kubectl copies all of it into the annotation.
var SecretFields = [][]string{{"data"}, {"stringData"}, {"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}}

// IsSecret reports whether a document is a Secret, or a patch of one.
func IsSecret(v *value.Value) bool { return IDOf(v).Kind == "Secret" }

// Redact hides more of an object than its Secret data. It may be nil.
type Redact func(*value.Value) *value.Value

// Apply returns an object with Hidden in the place of each sensitive value. A Secret's keys stay.
func (r Redact) Apply(v *value.Value) *value.Value {
	if IsSecret(v) {
		for _, field := range SecretFields {
			v = replace(v, field, hide)
		}
	}
	if r == nil {
		return v
	}
	return r(v)
}

func hide(v *value.Value) *value.Value {
	hidden := value.NewString(Hidden).At(v.Place())
	if v.Kind() != value.Map {
		return hidden
	}
	return mapChildren(v, func(_ string, child *value.Value) *value.Value { return hidden.At(child.Place()) })
}

func isHidden(v *value.Value) bool { return v.Kind() == value.String && v.Text() == Hidden }

// Show gives a value on one line, cut short if it is long. An absent value is empty.
func Show(v *value.Value) string {
	const longest = 2000
	switch {
	case v == nil:
		return ""
	case isHidden(v), v.Kind() == value.String && v.Text() == kept:
		return v.Text()
	}
	text := v.String()
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

// ShowAt gives the value at a pointer of an object that Redact has been applied to.
func ShowAt(redacted *value.Value, pointer string) string {
	for _, token := range tokensOf(pointer) {
		if !isHidden(redacted) {
			redacted = childAt(redacted, token)
		}
	}
	return Show(redacted)
}

// Secrets takes known texts out of the errors of Helm and Kustomize, which quote their
// input freely. It maps each text to what is shown in its place.
type Secrets map[string]string

// Add notes a text, in each form that an error may have it. A very short one is left out:
// it would match parts of the message, and so show itself.
func (s Secrets) Add(text, shown string) {
	const shortest = 4
	if text = strings.TrimSpace(text); len(text) < shortest {
		return
	}
	quoted := strconv.Quote(text)
	s[text], s[quoted[1:len(quoted)-1]], s[base64.StdEncoding.EncodeToString([]byte(text))] = shown, shown, shown
}

// AddObject notes what a document holds, if it is a Secret.
func (s Secrets) AddObject(v *value.Value) {
	if IsSecret(v) {
		s.AddAll(v.Get("data"))
		s.AddAll(v.Get("stringData"))
	}
}

// AddAll notes each scalar in v.
func (s Secrets) AddAll(v *value.Value) {
	if v.IsScalar() {
		s.Add(v.Text(), Hidden)
	}
	for _, child := range (Field{}).children(v) {
		s.AddAll(child)
	}
}

// Scrub returns a message without the texts, on one line, and short enough for an RPC's status.
func (s Secrets) Scrub(message string) string {
	const longest = 1000
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, text, s[text])
	}
	message = strings.Join(strings.Fields(strings.NewReplacer(pairs...).Replace(message)), " ")
	if len(message) > longest {
		message = message[:longest] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
