package auth

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/access"
	"github.com/berth-io/berth/server/internal/value"
)

// rule gives a role to the tokens whose claims match.
type rule struct {
	claims  pattern
	role    access.Role
	cluster string // an agent's, in which ${CLAIM} stands for that claim
}

var claimReference = regexp.MustCompile(`\$\{([^}]+)\}`)

// apply reports whether the rule holds for claims, and returns the agent's cluster.
func (r rule) apply(claims *value.Value) (cluster string, ok bool) {
	ok = r.claims.matches(claims)
	cluster = claimReference.ReplaceAllStringFunc(r.cluster, func(reference string) string {
		text := claimText(claims.Get(claimReference.FindStringSubmatch(reference)[1]))
		ok = ok && text != ""
		return text
	})
	return cluster, ok && (r.role != access.Agent || isCluster(cluster))
}

func isCluster(text string) bool {
	provider, name, _ := strings.Cut(text, "/")
	return provider != "" && name != ""
}

// claimText is empty unless the claim is a single value.
func claimText(claim *value.Value) string {
	if !claim.IsScalar() {
		return ""
	}
	return claim.Text()
}

// pattern is what a claim must be: one of some texts, or an object whose fields all match.
type pattern struct {
	texts  []*regexp.Regexp
	fields map[string]pattern
}

// wildcard matches the whole of a text, with * for any run of characters.
func wildcard(text string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, `.*`) + `$`)
}

func (p pattern) matches(claim *value.Value) bool {
	if claim.Kind() == value.List {
		return slices.ContainsFunc(claim.Items(), p.matches)
	}
	if len(p.fields) == 0 {
		return claim.IsScalar() && slices.ContainsFunc(p.texts, func(text *regexp.Regexp) bool { return text.MatchString(claim.Text()) })
	}
	for name, field := range p.fields {
		if !field.matches(claim.Get(name)) {
			return false
		}
	}
	return true
}
