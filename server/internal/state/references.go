package state

import (
	"fmt"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// Kind is a kind of resource, spelt as in resource files.
type Kind string

// The kinds of resource.
const (
	KindCluster    Kind = "Cluster"
	KindIntent     Kind = "Intent"
	KindDeployment Kind = "Deployment"
	KindOverrides  Kind = "Overrides"
	KindConfigSet  Kind = "ConfigSet"
	KindApp        Kind = "App"
)

// Ref names a resource. A cluster's name is PROVIDER/NAME.
type Ref struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (r Ref) String() string { return fmt.Sprintf("%s %q", r.Kind, r.Name) }

// referrers is fixed after start-up.
var referrers []func(s *Snapshot, target Ref) []Ref

// newReferrer declares, as `var _ = newReferrer(...)`, that the records of a table are
// resources of a kind and name other resources. One that cannot be read names none.
func newReferrer[T any](table *Table[T], kind Kind, names func(resource T, target Ref) bool) struct{} {
	referrers = append(referrers, func(s *Snapshot, target Ref) (users []Ref) {
		for found := range table.All(s) {
			if resource, err := found.Value(); err == nil && names(resource, target) {
				users = append(users, Ref{Kind: kind, Name: found.Name})
			}
		}
		return users
	})
	return struct{}{}
}

// checkUnused refuses to delete a resource that another names.
func checkUnused(s *Snapshot, target Ref) error {
	const mostNamed = 10
	var users []string
	for _, referrer := range referrers {
		for _, user := range referrer(s, target) {
			users = append(users, user.String())
		}
	}
	if len(users) == 0 {
		return nil
	}
	named := strings.Join(users[:min(len(users), mostNamed)], ", ")
	if len(users) > mostNamed {
		named += fmt.Sprintf(" and %d more", len(users)-mostNamed)
	}
	return problem.New(problem.Precondition, problem.ReasonInUse, "%s is used by %s; change or delete that first", target, named).
		With("kind", string(target.Kind)).With("name", target.Name)
}
