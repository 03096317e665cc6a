package tosca

import (
	"cmp"

	"github.com/berth-io/berth/server/internal/limits"
)

// Needed lists the files that a template is made from.
type Needed struct {
	Entry              string
	Upload, ImportPath []File // by where each was first found
}

// Gather finds the files that a template needs, as Load would. An empty entry is looked for
// as in a CSAR. Faults in the files, and imports that lead nowhere, are left for Load to report.
func Gather(upload Folder, entry string, importPath Folder, lim limits.Limits) (Needed, error) {
	var (
		needed     Needed
		unreadable error
	)
	im := newImporter(upload, importPath, lim)
	im.visit = func(at location, data string, err error) bool {
		if at.folder == im.upload {
			needed.Upload = append(needed.Upload, File{Name: at.name, Data: data})
		} else {
			needed.ImportPath = append(needed.ImportPath, File{Name: at.name, Data: data})
		}
		unreadable = cmp.Or(unreadable, err)
		return mentions(data, "imports")
	}
	err := im.run(entry)
	needed.Entry = im.entry
	return needed, cmp.Or(unreadable, err)
}
