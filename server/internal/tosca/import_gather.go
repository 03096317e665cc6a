package tosca

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/value"
)

// Needed lists the files that a template is made from.
type Needed struct {
	Entry              string
	Upload, ImportPath []File // by where each was first found
	// Joined are the pairs of files of which the first imports the second by a relative path.
	Joined [][2]string
	// Artifacts has an item for each script or artifact that the files seem to name: the names
	// that it may have, the likeliest first. None of them need exist.
	Artifacts [][3]string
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
		return mentions(data, "imports", "interfaces", "artifacts")
	}
	err := im.run(entry)
	needed.Entry, needed.Joined = im.entry, im.joined
	for _, doc := range im.docs {
		files := map[string]bool{}
		gatherArtifacts(doc.root, false, files)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			needed.Artifacts = append(needed.Artifacts, placesOf(file, doc.name, im.entry))
		}
	}
	return needed, cmp.Or(unreadable, err)
}

// valueKeys hold values or prose, in which nothing names a file of the template.
var valueKeys = keys("inputs outputs properties attributes description metadata type dsl_definitions")

// gatherArtifacts adds to files each text within interfaces or artifacts that could be a local
// file. It reads no types, so that gathering needs no linking.
func gatherArtifacts(v *value.Value, inside bool, files map[string]bool) {
	if file, ok := localFile(textOf(v)); ok && inside {
		files[file] = true
	}
	for _, item := range v.Items() {
		gatherArtifacts(item, inside, files)
	}
	for _, e := range v.Entries() {
		if !valueKeys.has(e.Key) {
			gatherArtifacts(e.Value, inside || e.Key == "interfaces" || e.Key == "artifacts", files)
		}
	}
}
