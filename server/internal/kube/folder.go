package kube

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// Folder is a tree of uploaded files.
type Folder struct {
	// Name is where the tree came from. Messages put it before a file's path.
	Name string
	// Entry is the folder within it to start from, when a kustomization refers to files
	// above its own. Empty means the top.
	Entry string
	// Files holds any bytes, by a path with slashes.
	Files map[string]string
}

// Check refuses a folder with no files, or with a path that could lead out of it.
func (f *Folder) Check() error {
	if len(f.Files) == 0 {
		return problem.BadRequest("the folder %q has no files", f.Name)
	}
	for _, name := range append(f.Paths(), path.Clean(f.Entry)) {
		if _, isFile := f.Files[name]; !fs.ValidPath(name) || strings.Contains(name, `\`) || isFile && name == "." {
			return problem.BadRequest("%q is no path within a folder: write it as a/b.yaml, with no .. and no leading slash", name)
		}
	}
	return nil
}

// Paths returns the paths of the files, sorted.
func (f *Folder) Paths() []string { return slices.Sorted(maps.Keys(f.Files)) }

// Label names a path of the folder in messages.
func (f *Folder) Label(name string) string { return path.Join(f.Name, name) }

// Size returns the bytes of all files. A nil folder has none.
func (f *Folder) Size() (size int) {
	if f == nil {
		return 0
	}
	for name, data := range f.Files {
		size += len(name) + len(data)
	}
	return size
}
