package tosca

import "github.com/berth-io/berth/server/internal/limits"

// Gather returns the files that a template needs, found as Load would find them. An empty
// entry is looked for as in a CSAR. Faults in the files are left for Load to report.
func Gather(upload Folder, entry string, importPath Folder, lim limits.Limits) (Bundle, error) {
	var needed Bundle
	im := newImporter(upload, importPath, lim)
	im.visit = func(at location, data []byte) bool {
		if at.shelf == im.upload {
			needed.Files = append(needed.Files, File{Name: at.name, Data: data})
		} else {
			needed.ImportPath = append(needed.ImportPath, File{Name: at.name, Data: data})
		}
		return mentions(data, "imports")
	}
	if err := im.run(entry); err != nil {
		return Bundle{}, err
	}
	for at := range im.opened {
		if _, err := at.shelf.read(at.name); err != nil {
			return Bundle{}, err
		}
	}
	needed.Entry = im.entry
	return needed, nil
}
