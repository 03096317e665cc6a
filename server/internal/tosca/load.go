package tosca

import (
	"path"
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidTemplate is the reason of the error that lists a template's faults.
const ReasonInvalidTemplate problem.Reason = "INVALID_TEMPLATE"

// File is a file's name, a path with forward slashes, and its content.
type File struct {
	Name string
	Data string // any bytes
}

// Bundle is all that a template is made from.
type Bundle struct {
	// Files are the upload. Entry names the one to start from; it may be empty if there
	// is a TOSCA.meta, or only one YAML file at the root.
	Files []File
	Entry string
	// Archive is a CSAR. With one, Files are only for the import path.
	Archive []byte
	// ImportPaths are the folders among Files that form the import path, in order.
	ImportPaths []string
	// Inputs is a map of input values, or nil. Text is converted to the declared type.
	Inputs *value.Value
}

// Load reads, links and checks a template, and returns it with the warnings.
//
// The error is a *problem.Error that lists every fault. If the files could at least be
// read, the template comes back with it, whole enough to look for further faults in:
// an unknown type is an empty one, and a faulty value is Deferred.
func Load(bundle Bundle, lim limits.Limits) (*Template, problem.List, error) {
	upload, importPath, err := bundle.folders(lim)
	if err != nil {
		return nil, nil, err
	}
	im := newImporter(upload, importPath, lim)
	if err := im.run(bundle.Entry); err != nil {
		return nil, nil, err
	}
	var template *Template
	if len(im.docs) > 0 {
		l := newLinker(im, uploaded{upload, importPath})
		if template = l.link(bundle.Inputs); l.exceeded != nil {
			return nil, nil, l.exceeded
		}
	}
	warnings, err := im.findings()
	return template, warnings, err
}

// ReadFile returns the content of an uploaded file, by the name that Artifact.Path gives it.
func (b Bundle) ReadFile(name string, lim limits.Limits) (string, error) {
	upload, importPath, err := b.folders(lim)
	if err != nil {
		return "", err
	}
	file, ok := uploaded{upload, importPath}.find(name)
	if !ok {
		return "", problem.NotFound("file", name, slices.Values(slices.Concat(upload.names, importPath.names)))
	}
	return file.read()
}

// uploaded is the upload and the import path.
type uploaded [2]*listedFolder

func (u uploaded) find(name string) (listedFile, bool) {
	for _, folder := range u {
		if file, ok := folder.files[name]; ok {
			return file, true
		}
	}
	return listedFile{}, false
}

// folders returns two views of Files. Either reads any of them, but lists only its own.
func (b Bundle) folders(lim limits.Limits) (upload, importPath *listedFolder, err error) {
	all, err := folderOf(b.Files)
	if err != nil {
		return nil, nil, err
	}
	rank := map[string]int{}
	for i, folder := range slices.Backward(b.ImportPaths) {
		rank[path.Clean(slashed(folder))] = i + 1
	}
	byRank := make([][]string, 1+len(b.ImportPaths))
	for _, name := range all.names {
		first := 0
		for folder := name; folder != "."; {
			if folder = path.Dir(folder); rank[folder] > 0 && (first == 0 || rank[folder] < first) {
				first = rank[folder]
			}
		}
		byRank[first] = append(byRank[first], name)
	}
	upload, importPath = &listedFolder{byRank[0], all.files}, &listedFolder{slices.Concat(byRank[1:]...), all.files}
	if len(b.Archive) > 0 {
		upload, err = openArchive(b.Archive, lim)
	}
	return upload, importPath, err
}
