package tosca

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path"
	"strings"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value/text"
)

// indexedFolder is a Folder with the indexes that imports search, each built when first needed.
type indexedFolder struct {
	folder Folder
	limits limits.Limits

	files    map[string]content
	byBase   map[string][]string
	declared *catalog
}

type content struct {
	data string
	err  error
}

func (s *indexedFolder) read(name string) (string, error) {
	file, seen := s.files[name]
	if !seen {
		file.data, file.err = s.folder.Read(name)
		if s.files == nil {
			s.files = map[string]content{}
		}
		s.files[name] = file
	}
	return file.data, file.err
}

func (s *indexedFolder) has(name string) bool {
	_, err := s.read(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *indexedFolder) namesByBase() map[string][]string {
	if s.byBase == nil {
		s.byBase = map[string][]string{}
		for _, name := range s.folder.Names() {
			s.byBase[path.Base(name)] = append(s.byBase[path.Base(name)], name)
		}
	}
	return s.byBase
}

func (s *indexedFolder) baseNames() iter.Seq[string] { return maps.Keys(s.namesByBase()) }

// closestTo returns the file of the same name as wanted that shares most of its folders too.
func (s *indexedFolder) closestTo(wanted string, except string) (location, bool) {
	best, bestShared := location{}, 0
	for _, name := range s.namesByBase()[path.Base(wanted)] {
		if shared := sharedTail(name, wanted); shared > bestShared && name != except {
			best, bestShared = location{s, name}, shared
		}
	}
	return best, bestShared > 0
}

// sharedTail counts the elements in which two paths end alike.
func sharedTail(a, b string) int {
	shared := 0
	for a != "" && b != "" {
		dirA, baseA := path.Split(a)
		dirB, baseB := path.Split(b)
		if baseA != baseB {
			break
		}
		a, b, shared = strings.TrimSuffix(dirA, "/"), strings.TrimSuffix(dirB, "/"), shared+1
	}
	return shared
}

// catalog lists files by what they declare themselves to be.
type catalog struct {
	templates map[string][]versioned
	profiles  map[string]location
}

type versioned struct {
	location
	version string
}

func (c *catalog) templateNames() iter.Seq[string] { return maps.Keys(c.templates) }

// catalog passes over files that cannot be read, since nothing says that they are needed.
func (s *indexedFolder) catalog() *catalog {
	if s.declared != nil {
		return s.declared
	}
	s.declared = &catalog{templates: map[string][]versioned{}, profiles: map[string]location{}}
	for _, name := range s.folder.Names() {
		if !IsYAML(name) {
			continue
		}
		if data, err := s.folder.Read(name); err == nil && mentions(data, "template_name", "profile") {
			s.enter(name, data)
		}
	}
	return s.declared
}

func (s *indexedFolder) enter(name, data string) {
	root, _, err := parse(name, data, s.limits)
	if err != nil {
		return
	}
	c, at := s.declared, location{s, name}
	if template := header(root, "template_name"); template != "" {
		c.templates[template] = append(c.templates[template], versioned{at, header(root, "template_version")})
	}
	profile := textOf(root.Get("profile"))
	if _, taken := c.profiles[profile]; profile != "" && !taken {
		c.profiles[profile] = at
	}
}

// mentions spares parsing a file that lacks all of the words. It errs towards true.
func mentions(data string, words ...string) bool {
	content, err := text.Decode("", data)
	for _, word := range words {
		if err != nil || strings.Contains(content, word) {
			return true
		}
	}
	return false
}

// bestVersion returns the candidate of that version, or else the latest.
func bestVersion(candidates []versioned, version string) versioned {
	latest := candidates[0]
	for _, c := range candidates {
		if c.version == version {
			return c
		}
		if sortorder.NaturalLess(latest.version, c.version) {
			latest = c
		}
	}
	return latest
}
