package upload

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/berth-io/berth/server/internal/tosca"
)

// A template may lie in a home folder, and a search for one import must not read all of that.
const mostListedFiles = 50_000

// diskFolder is a tosca.Folder on the local disk.
type diskFolder struct {
	root   string   // names are relative to it, and may climb; with no root they are absolute
	listed []string // the folders whose files Names lists
	held   tosca.File

	names []string
}

func (d *diskFolder) pathOf(name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.root, name)
}

// Read treats a folder or a device as missing: an import means neither.
func (d *diskFolder) Read(name string) (string, error) {
	if name == d.held.Name {
		return d.held.Data, nil
	}
	if info, err := os.Stat(d.pathOf(name)); err != nil || !info.Mode().IsRegular() {
		return "", fs.ErrNotExist
	}
	data, err := os.ReadFile(d.pathOf(name))
	return string(data), err
}

// Images and packages belong in a CSAR or a repository: uploading one unasked could pass the
// server's limit on a request.
const (
	largestArtifact   = 1 << 20
	mostArtifactBytes = 8 << 20
)

var hiddenPart = regexp.MustCompile(`(^|/)\.[^./]`)

// artifacts reads the first of each artifact's names that is a small file, neither hidden nor a link,
// in a folder that holds accepts, so that a template cannot name just any file and have it sent.
func (d *diskFolder) artifacts(artifacts [][3]string, holds func(path string) bool) (files []tosca.File) {
	room, seen := int64(mostArtifactBytes), map[string]bool{}
	for _, names := range artifacts {
		for _, name := range names {
			path := d.pathOf(name)
			info, err := os.Lstat(path)
			if err != nil || !info.Mode().IsRegular() || !holds(path) || hiddenPart.MatchString(relative(d.root, path)) {
				continue
			}
			if !seen[path] && info.Size() <= min(largestArtifact, room) {
				if data, err := os.ReadFile(path); err == nil {
					files, room, seen[path] = append(files, tosca.File{Name: path, Data: string(data)}), room-info.Size(), true
				}
			}
			break
		}
	}
	return files
}

// Names lists each folder in turn, the files nearest its top first.
func (d *diskFolder) Names() []string {
	if d.names == nil {
		d.names = []string{}
		for _, folder := range d.listed {
			for _, file := range filesBelow(folder) {
				d.names = append(d.names, relative(d.root, file))
			}
		}
	}
	return d.names
}

// filesBelow passes over hidden folders, and over those that it cannot read.
func filesBelow(top string) (files []string) {
	folders, visited := []string{top}, map[string]bool{}
	for i := 0; i < len(folders) && len(files)+len(folders) < mostListedFiles; i++ {
		target, err := filepath.EvalSymlinks(folders[i])
		if err != nil || visited[target] {
			continue
		}
		visited[target] = true
		entries, _ := os.ReadDir(folders[i])
		for _, entry := range entries {
			switch path := filepath.Join(folders[i], entry.Name()); {
			case strings.HasPrefix(entry.Name(), "."):
			case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(path):
				folders = append(folders, path)
			default:
				files = append(files, path)
			}
		}
	}
	return files
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// relative returns path as seen from folder, or else as it is, with forward slashes.
func relative(folder, path string) string {
	rel, _ := filepath.Rel(folder, path)
	return filepath.ToSlash(cmp.Or(rel, path))
}

// isBelow reports whether path is folder or lies in it. Both are absolute, or empty.
func isBelow(path, folder string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && folder != "" && filepath.IsLocal(rel)
}

func commonFolder(folder, path string) string {
	for !isBelow(path, folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}
