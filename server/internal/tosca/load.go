package tosca

import (
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidTemplate is the reason of the error that lists a template's faults.
const ReasonInvalidTemplate problem.Reason = "INVALID_TEMPLATE"

// File is a file's name, a path with forward slashes, and its content.
type File struct {
	Name string
	Data []byte
}

// Bundle is all that a template is made from.
type Bundle struct {
	// Files are the upload. Entry names the one to start from; it may be empty if there
	// is a TOSCA.meta, or only one YAML file at the root.
	Files []File
	Entry string
	// Archive is a CSAR, given in place of Files.
	Archive []byte
	// ImportPath holds the files of the import path. Of two that fit, the earlier wins.
	ImportPath []File
	// Inputs is a map of input values, or nil. Text is converted to the declared type.
	Inputs *value.Value
}

// Load reads, links and checks a template, and returns it with the warnings.
//
// The error is a *problem.Error that lists every fault. If the files could at least be
// read, the template comes back with it, whole enough to look for further faults in:
// an unknown type is an empty one, and a faulty value is Deferred.
func Load(bundle Bundle, lim limits.Limits) (*Template, problem.List, error) {
	upload, err := bundle.upload(lim)
	if err != nil {
		return nil, nil, err
	}
	importPath, err := folderOf(bundle.ImportPath)
	if err != nil {
		return nil, nil, err
	}
	im := newImporter(upload, importPath, lim)
	if err := im.run(bundle.Entry); err != nil {
		return nil, nil, err
	}
	var template *Template
	if len(im.docs) > 0 {
		l := newLinker(im)
		if template = l.link(bundle.Inputs); l.exceeded != nil {
			return nil, nil, l.exceeded
		}
	}
	return template, inFileOrder(*im.warnings), inFileOrder(*im.faults).Err(ReasonInvalidTemplate)
}

func (b Bundle) upload(lim limits.Limits) (Folder, error) {
	if len(b.Archive) > 0 {
		return OpenArchive(b.Archive, lim)
	}
	return folderOf(b.Files)
}
