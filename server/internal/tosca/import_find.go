package tosca

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// builtinTypes is where an import of the normative types leads.
var builtinTypes = location{}

var simpleProfiles = []string{"org.oasis-open.simple:2.0", "org.oasis-open.tosca.simple:2.0"}

var simpleProfilePath = regexp.MustCompile(`(^|/)oasis-open/simple/[0-9.]+/`)

const yorcAdvice = "; put Yorc's type files (data/tosca in its repository) on the import path"

// find returns the file that an import means, or reports that there is none.
func (im *importer) find(r importRequest, from *document) (location, bool) {
	file := strings.TrimSpace(r.file)
	scheme, rest, hasColon := strings.Cut(file, ":")
	switch {
	case file == "":
		return im.findProfile(r)
	case strings.HasPrefix(file, "<") && strings.HasSuffix(file, ">"):
		return im.findBracketed(r, file[1:len(file)-1], from)
	case scheme == "file" && hasColon:
		return im.findPath(r, strings.TrimPrefix(rest, "//"), from)
	case r.inRepository, strings.HasPrefix(rest, "//"):
		return im.findRemote(r, from)
	case hasColon && !IsYAML(file) && !strings.Contains(file, "/"):
		return im.findNamed(r, strings.TrimSpace(scheme), strings.TrimSpace(rest))
	default:
		return im.findPath(r, file, from)
	}
}

// spellings returns a path as it is written and, since it may be a URL, with its %20 decoded.
func spellings(file string) []string {
	if decoded, err := url.PathUnescape(file); err == nil && decoded != file {
		return []string{slashed(file), slashed(decoded)}
	}
	return []string{slashed(file)}
}

// placesOf returns the names that a path in the file from may stand for, the likeliest first.
func placesOf(file, from, entry string) [3]string {
	return [...]string{path.Join(path.Dir(from), file), path.Join(".", file), path.Join(path.Dir(entry), file)}
}

func (im *importer) findPath(r importRequest, written string, from *document) (location, bool) {
	var places [3]string
	for _, file := range spellings(written) {
		places = placesOf(file, from.name, im.entry)
		for _, at := range []location{{from.folder, places[0]}, {im.upload, places[1]}, {im.upload, places[2]}} {
			if at.folder.has(at.name) {
				im.joined = append(im.joined, [2]string{from.name, at.name})
				return at, true
			}
		}
		if at, ok := im.importPath.closestTo(places[1], from.name); ok && strings.HasSuffix("/"+at.name, "/"+places[1]) {
			return at, true
		}
	}
	hint := im.hint(places[0], "the upload", slices.Values(im.upload.folder.Names()))
	return im.notFound(r, "beside this file, in the upload or on the import path", hint)
}

func (im *importer) findBracketed(r importRequest, file string, from *document) (location, bool) {
	if at, ok := im.importPath.closestTo(file, from.name); ok {
		return at, true
	}
	if file == "normative-types.yml" {
		return builtinTypes, true
	}
	if at, ok := im.upload.closestTo(file, from.name); ok {
		return at, true
	}
	return im.notFound(r, "on the import path", im.hint(file, "the import path", im.importPath.baseNames()))
}

func (im *importer) findRemote(r importRequest, from *document) (location, bool) {
	file, _, _ := strings.Cut(r.file, "?")
	file, _, _ = strings.Cut(file, "#")
	if simpleProfilePath.MatchString(file) {
		return builtinTypes, true
	}
	for _, file = range spellings(file) {
		for _, s := range []*indexedFolder{im.upload, im.importPath} {
			if at, ok := s.closestTo(file, from.name); ok {
				return at, true
			}
		}
	}
	return im.notFound(r, "in the upload or on the import path",
		"; Berth never downloads, so put a copy of "+path.Base(file)+" in either")
}

func (im *importer) findNamed(r importRequest, name, version string) (location, bool) {
	normative := name == "tosca-normative-types"
	candidates := im.importPath.catalog().templates[name]
	if len(candidates) == 0 && normative {
		return builtinTypes, true
	}
	if len(candidates) == 0 {
		candidates = im.upload.catalog().templates[name]
	}
	if len(candidates) == 0 {
		return im.notFound(r, "on the import path: no file there has this template_name",
			im.hint(name, "templates", im.importPath.catalog().templateNames()))
	}
	best := bestVersion(candidates, version)
	if best.version != version && !normative {
		im.warn(r.place, "version %s of %q is not on the import path; version %s is used, from %s", version, name, best.version, best.name)
	}
	return best.location, true
}

func (im *importer) findProfile(r importRequest) (location, bool) {
	if slices.Contains(simpleProfiles, r.profile) {
		return builtinTypes, true
	}
	for _, s := range []*indexedFolder{im.upload, im.importPath} {
		if at, ok := s.catalog().profiles[r.profile]; ok {
			return at, true
		}
	}
	return im.notFound(r, "in the upload or on the import path: no file there declares this profile",
		im.hint(r.profile, "profiles", slices.Values(simpleProfiles)))
}

func (im *importer) notFound(r importRequest, where, hint string) (location, bool) {
	written := r.file + r.profile
	if hint == "" && strings.HasPrefix(strings.TrimPrefix(written, "<"), "yorc") {
		hint = yorcAdvice
	}
	im.fail(r.place, "the import %q is not found %s%s", written, where, hint)
	return location{}, false
}
