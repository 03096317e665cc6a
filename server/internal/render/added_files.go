package render

import (
	"slices"
	"sync"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// addedFiles checks, when first asked, the files that an override set adds.
func addedFiles(spec OverridesSpec, lim limits.Limits) func() (*Set, error) {
	return sync.OnceValues(func() (*Set, error) {
		if len(spec.Files) == 0 {
			return &Set{}, nil
		}
		s, err := NewSet("", spec.Files, lim)
		if err != nil {
			return nil, within(err, "override set %q", spec.Name)
		}
		return s, nil
	})
}

// filesFor returns the files that o adds, as files of the named config set.
func (o *Overrides) filesFor(set string) ([]*setFile, error) {
	added, err := o.added()
	if err != nil {
		return nil, err
	}
	files := make([]*setFile, len(added.files))
	for i, r := range added.files {
		files[i] = new(*r)
		files[i].set, files[i].keys, files[i].addedBy = set, overrideKeys(set, r.FileSpec), o.name
	}
	return files, nil
}

// filesWith returns the files of s and those that overrides add, in natural order.
func (s *Set) filesWith(overrides []*Overrides) ([]*setFile, error) {
	files := slices.Clip(s.files)
	for _, o := range overrides {
		added, err := o.filesFor(s.name)
		if err != nil {
			return nil, err
		}
		for _, r := range added {
			at, taken := slices.BinarySearchFunc(files, r.Name, func(f *setFile, name string) int { return sortorder.NaturalCompare(f.Name, name) })
			if taken {
				return nil, nameTaken(s.name, r, files[at])
			}
			files = slices.Concat(files[:at], []*setFile{r}, files[at:])
		}
	}
	return files, nil
}

func nameTaken(set string, added, earlier *setFile) error {
	if earlier.addedBy != "" {
		return problem.New(problem.Precondition, ReasonBadOverride,
			"override sets %q and %q both add the file %q; give them selectors that no cluster shares", earlier.addedBy, added.addedBy, added.Name)
	}
	return problem.New(problem.Precondition, ReasonBadOverride,
		"override set %q adds the file %q, which config set %q has already; to change that file, put a document under its name", added.addedBy, added.Name, set)
}

// WithAdded returns a set that also has each file that any of overrides adds. It is for
// checking keys, and not for merging: no one cluster need get all those files.
func (s *Set) WithAdded(overrides ...*Overrides) *Set {
	all := &Set{name: s.name, files: slices.Clip(s.files)}
	for _, o := range overrides {
		added, _ := o.filesFor(s.name) // Check has refused what is wrong with them
		all.files = append(all.files, added...)
	}
	return all
}
