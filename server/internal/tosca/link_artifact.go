package tosca

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/value"
)

var artifactKeys = keys(`type file repository description metadata deploy_path artifact_version version
	checksum checksum_algorithm properties mime_type`)

func (s *scope) artifacts(body *value.Value, h holder) (own Table[Artifact]) {
	written := body.Get("artifacts")
	var entries []value.Entry
	for _, item := range written.Items() {
		// Alien4Cloud lists `name: file` with the other keys beside it.
		for _, flat := range splitRequirements(item, artifactKeys) {
			if flat.short().IsScalar() && flat.body != nil {
				flat.body = withKeywords(flat.body, []value.Entry{{Key: "file", Value: flat.Value, Place: flat.Place}}, artifactKeys)
			}
			entries = append(entries, value.Entry{Key: flat.Key, Place: flat.Place, Value: cmp.Or(flat.body, flat.Value)})
		}
	}
	for _, e := range append(entries, written.Entries()...) {
		inner := h
		inner.of = h.of.part("artifact", e.Key)
		if a := s.artifact(e.Value, inner); a != nil {
			a.Name, a.Place = e.Key, e.Place
			own.set(e.Key, a)
		}
	}
	return own
}

// artifact reads a definition, or the name of a file. It returns nil for anything else.
func (s *scope) artifact(written *value.Value, h holder) *Artifact {
	if written.Kind() != value.Map && textOf(written) == "" || !s.spend(1, written.Place()) {
		return nil
	}
	a := &Artifact{Place: written.Place(), Owner: h.owner}
	text := func(v *value.Value) string {
		if v.Kind() == value.Map { // an input may give it
			v = s.expr(v, nil).Value
		}
		return textOf(v)
	}
	if _, isCall := s.callIn(written, nil); isCall || written.IsScalar() {
		a.File = text(written)
	} else {
		s.checkKeys(written, artifactKeys, h.of)
		a.File, a.Description = text(written.Get("file")), s.description(written, h.of)
		a.Repository, a.DeployPath = text(written.Get("repository")), text(written.Get("deploy_path"))
		a.Checksum, a.ChecksumAlgorithm = text(written.Get("checksum")), text(written.Get("checksum_algorithm"))
		a.Version = text(firstOf(written, "artifact_version", "version"))
	}
	definitions := &noProperties
	if name := written.Get("type"); !name.IsNull() {
		a.Type = s.typeNamed(ArtifactType, name, h.of)
		definitions = &a.Type.Properties
	} else {
		a.Type = s.typeByExtension(a.File)
	}
	a.Properties = s.assign(written, propertiesKey, definitions, a.Type != nil && !a.Type.incomplete, h.of)
	for _, p := range a.Properties {
		s.tryLater(h.at, "artifact property", p.Name, p.Value)
	}
	if a.Repository != "" {
		s.findRepository(a, written.Get("repository").Place(), h.of)
	} else {
		s.findFile(a)
	}
	return a
}

// typeByExtension returns the first artifact type that claims the extension of a file, or nil.
func (s *scope) typeByExtension(file string) *Type {
	if s.extensions == nil {
		s.extensions = map[string]*Type{}
		for _, t := range slices.Backward(s.types.all) {
			for _, extension := range itemsOf(s.declarations[t].body.Get("file_ext")) {
				s.extensions["."+strings.TrimPrefix(textOf(extension), ".")] = t
			}
		}
	}
	return s.extensions[path.Ext(file)]
}

func (s *scope) findRepository(a *Artifact, at value.Place, of *subject) {
	if s.repositories.Len() == 0 {
		for _, doc := range slices.Backward(s.docs) {
			for _, e := range namedItems(doc.root.Get("repositories")) {
				s.repositories.set(e.Key, e.Value)
			}
		}
	}
	_, unprefixed, _ := strings.Cut(a.Repository, ":")
	if found := cmp.Or(s.doc.root.Get("repositories").Get(a.Repository), s.repositories.Get(a.Repository), s.repositories.Get(unprefixed)); found != nil {
		a.RepositoryURL = textOf(found) + textOf(found.Get("url"))
	} else {
		s.warn(at, "%s names the repository %q, which does not exist%s", of, a.Repository, s.hint(a.Repository, "repositories", s.repositories.Names()))
	}
}

// localFile returns written as a path within the upload, unless it is a URL or nothing.
func localFile(written string) (string, bool) {
	written = strings.TrimPrefix(written, "file://")
	return slashed(written), written != "" && !strings.Contains(written, "://") && !strings.Contains(written, "\n")
}

// findFile looks for an artifact where an import would be. It may well be missing.
func (s *scope) findFile(a *Artifact) {
	file, ok := localFile(a.File)
	if !ok {
		return
	}
	for _, name := range placesOf(file, s.doc.name, s.docs[0].name) {
		if found, ok := s.files.find(name); ok {
			a.Path, a.Size, a.Digest = name, found.size, s.digest(name, found)
			return
		}
	}
}

func (s *scope) digest(name string, file listedFile) string {
	if s.digests[name] == "" {
		s.digests[name] = fmt.Sprintf("%d bytes", file.size)
		if file.size > largestKeptScript {
			return s.digests[name]
		}
		// A file that cannot be unpacked is refused when it is asked for.
		if data, err := file.read(); err == nil {
			s.digests[name] = fmt.Sprintf("sha256:%.6x", sha256.Sum256([]byte(data)))
		}
	}
	return s.digests[name]
}
