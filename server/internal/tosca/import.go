package tosca

import (
	"path"
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// location names a file in the upload or on the import path. A name means one file, in
// whichever of the two it is found.
type location struct {
	folder *indexedFolder
	name   string
}

// importer reads the entry file and, breadth first, all that it imports.
type importer struct {
	report
	suggester
	limits             limits.Limits
	upload, importPath *indexedFolder
	entry              string

	docs     []*document // an importer comes before what it imports
	opened   map[string]*document
	joined   [][2]string // see Needed.Joined
	exceeded error

	// visit, if set, sees each file that is needed, and says whether to look inside it.
	visit func(at location, data string, err error) bool
}

func newImporter(upload, importPath Folder, lim limits.Limits) *importer {
	return &importer{
		report: newReport(), limits: lim, opened: map[string]*document{},
		upload: &indexedFolder{folder: upload, limits: lim}, importPath: &indexedFolder{folder: importPath, limits: lim},
	}
}

// run returns an error only if there is no entry or a limit is passed. The rest is reported.
func (im *importer) run(entry string) error {
	var err error
	if entry == "" {
		if entry, err = findEntry(im.upload.folder); err != nil {
			return err
		}
	}
	im.entry = path.Clean(slashed(entry))
	if !im.upload.has(im.entry) {
		return refusal("", "the entry file %q does not exist%s",
			entry, problem.DidYouMean(entry, slices.Values(im.upload.folder.Names())))
	}
	im.open(location{im.upload, im.entry}, nil)
	for i := 0; i < len(im.docs) && im.exceeded == nil; i++ {
		im.followImports(im.docs[i])
	}
	return im.exceeded
}

// open returns the document of a file, or nil if it has none to give.
func (im *importer) open(at location, from *document) *document {
	if doc, seen := im.opened[at.name]; seen {
		return doc
	}
	im.opened[at.name] = nil
	data, err := at.folder.read(at.name)
	if im.visit != nil && !im.visit(at, data, err) {
		return nil
	}
	if err != nil {
		im.cannotRead(err)
		return nil
	}
	root, warnings, err := parse(at.name, data, im.limits)
	if err != nil {
		im.cannotRead(err)
		return nil
	}
	*im.warnings = append(*im.warnings, warnings...)
	doc := &document{location: at, root: root}
	if !doc.readDialect(from, im.report) {
		return nil
	}
	im.opened[at.name], im.docs = doc, append(im.docs, doc)
	return doc
}

func (im *importer) cannotRead(err error) {
	if problem.ClassOf(err) == problem.Exhausted {
		im.exceeded = err
	} else {
		*im.faults = append(*im.faults, problem.Of(err)...)
	}
}

func (im *importer) followImports(doc *document) {
	for _, item := range itemsOf(doc.root.Get("imports")) {
		for _, request := range im.readImport(item) {
			at, found := im.find(request, doc)
			if !found {
				continue
			}
			if at == builtinTypes {
				doc.imports = append(doc.imports, imported{prefix: request.prefix})
			} else if target := im.open(at, doc); target != nil {
				doc.imports = append(doc.imports, imported{doc: target, prefix: request.prefix})
			}
		}
	}
}

// importRequest is an import as written. It has a file or a profile.
type importRequest struct {
	place         value.Place
	file, profile string
	prefix        string
	inRepository  bool
}

var importKeys = keys("file url profile repository namespace namespace_prefix namespace_uri description metadata")

// readImport reads a string, a definition, or labels that each hold either.
func (im *importer) readImport(item *value.Value) []importRequest {
	forms := []*value.Value{item}
	if item.Kind() == value.Map && !firstOf(item, "file", "url", "profile").IsScalar() && !importKeys.hasAll(item) {
		forms = nil
		for _, label := range item.Entries() {
			forms = append(forms, label.Value)
		}
	}
	var requests []importRequest
	for _, form := range forms {
		request := importRequest{
			place:        form.Place(),
			file:         textOf(form) + textOf(firstOf(form, "file", "url")),
			profile:      textOf(form.Get("profile")),
			prefix:       textOf(firstOf(form, "namespace", "namespace_prefix")),
			inRepository: !form.Get("repository").IsNull(),
		}
		if request.file == "" && request.profile == "" {
			im.fail(form.Place(), "this import names no file, url or profile")
			continue
		}
		for _, e := range form.Entries() {
			if !importKeys.has(e.Key) {
				im.warn(e.Place, "the import has the unknown key %q, which is ignored%s",
					e.Key, im.hint(e.Key, "keys of an import", slices.Values(importKeys)))
			}
		}
		requests = append(requests, request)
	}
	return requests
}
