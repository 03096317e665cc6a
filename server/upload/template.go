package upload

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
)

// Template gathers a TOSCA template and just the local files that it imports, and the
// scripts and artifacts of up to 1 MiB that lie beside them. path is the
// entry file, a CSAR, or the folder of an unpacked CSAR; importPaths are folders, searched
// in order. The caller adds the id and the inputs.
//
// Files are named from the nearest folder that holds them all, and an import path
// elsewhere by its last element, so the result does not depend on the working directory.
// Faults in the template are left for the server to report, all at once.
func Template(path string, importPaths []string) (*berthv1.Deployment, error) {
	if !isFolder(path) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return TemplateData(path, data, importPaths)
	}
	absolute, folders, err := absolutePaths(path, importPaths)
	if err != nil {
		return nil, err
	}
	deployment, err := gatherTemplate(&diskFolder{root: absolute, listed: []string{absolute}}, "", folders)
	return deployment, about(path, err)
}

// TemplateData is Template for an entry file or CSAR that has been read already, such as
// standard input. Imports are looked for as if it lay at path.
func TemplateData(path string, data []byte, importPaths []string) (*berthv1.Deployment, error) {
	absolute, folders, err := absolutePaths(path, importPaths)
	if err != nil {
		return nil, err
	}
	if tosca.IsArchive(data) || slices.Contains(archiveExtensions, strings.ToLower(filepath.Ext(path))) {
		deployment, err := gatherArchive(data, folders)
		return deployment, about(path, err)
	}
	root, entry := filepath.Dir(absolute), filepath.Base(absolute)
	return gatherTemplate(&diskFolder{root: root, listed: []string{root}, held: tosca.File{Name: entry, Data: string(data)}}, entry, folders)
}

// Problems returns an error of Template as the problems that the server would have listed.
func Problems(err error) []*berthv1.Problem { return problemsToProto(problem.Of(err)) }

func problemsToProto(list problem.List) (problems []*berthv1.Problem) {
	for _, p := range list {
		problems = append(problems, &berthv1.Problem{
			File: p.Pos.File, Line: int32(p.Pos.Line), Column: int32(p.Pos.Column), Message: strings.ToValidUTF8(p.Message, "\uFFFD"),
		})
	}
	return problems
}

var archiveExtensions = []string{".csar", ".zip", ".tar", ".tgz", ".gz"}

// about names the archive or folder in an error that speaks only of what is inside.
func about(path string, err error) error {
	if problem.ClassOf(err) != 0 {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

func absolutePaths(path string, importPaths []string) (absolute string, folders []string, err error) {
	if folders, err = importFolders(importPaths); err == nil {
		absolute, err = filepath.Abs(path)
	}
	return absolute, folders, err
}

func importFolders(importPaths []string) ([]string, error) {
	var folders []string
	for _, folder := range importPaths {
		info, err := os.Stat(folder)
		if err != nil {
			return nil, fmt.Errorf("import path: %w", err)
		}
		if !info.IsDir() {
			return nil, fmt.Errorf("import path: %s is a file; give the folder that holds it", folder)
		}
		if folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

func gatherTemplate(disk *diskFolder, entry string, folders []string) (*berthv1.Deployment, error) {
	needed, err := tosca.Gather(disk, entry, &diskFolder{root: disk.root, listed: folders}, limits.Default())
	// The server's limits may be higher, and it is the one to refuse.
	if err != nil && problem.ClassOf(err) != problem.Exhausted {
		return nil, err
	}
	files := slices.Concat(needed.Upload, needed.ImportPath)
	for i := range files {
		files[i].Name = disk.pathOf(files[i].Name)
	}
	names := newLayout(disk.root, folders, files)
	names.join(disk, needed.Joined, files)
	deployment := names.deployment(append(files, disk.artifacts(needed.Artifacts, names.holds)...))
	deployment.Entry = names.of(disk.pathOf(needed.Entry))
	return deployment, nil
}

func gatherArchive(data []byte, folders []string) (*berthv1.Deployment, error) {
	var needed tosca.Needed
	disk := &diskFolder{listed: folders}
	archive, err := tosca.OpenArchive(data, limits.Default())
	if err == nil && len(folders) > 0 {
		needed, err = tosca.Gather(archive, "", disk, limits.Default())
	}
	if err != nil && problem.ClassOf(err) != problem.Exhausted {
		return nil, err
	}
	for i := range needed.ImportPath {
		needed.ImportPath[i].Name = filepath.FromSlash(needed.ImportPath[i].Name)
	}
	names := newLayout("", folders, needed.ImportPath)
	names.join(disk, needed.Joined, needed.ImportPath)
	deployment := names.deployment(append(needed.ImportPath, disk.artifacts(needed.Artifacts, names.holds)...))
	deployment.Csar = data
	return deployment, nil
}

// layout gives local files, known by their absolute paths, their names in a request.
type layout struct {
	top     string            // the folder that the upload's names start from, if there is one
	folders []string          // of the import path
	outside map[string]string // the name of each of those that is not below top
}

func newLayout(root string, folders []string, files []tosca.File) *layout {
	l := &layout{top: root, folders: folders, outside: map[string]string{}}
	for _, file := range files {
		// An import path that holds the template shares its tree, so that paths between them hold.
		at := slices.IndexFunc(folders, func(folder string) bool { return isBelow(file.Name, folder) })
		switch {
		case at < 0 && l.top == "":
			l.top = filepath.Dir(file.Name)
		case at < 0:
			l.top = commonFolder(l.top, file.Name)
		case isBelow(l.top, folders[at]):
			l.top = folders[at]
		}
	}
	l.nameOutside(files)
	return l
}

// join moves top up where a relative import leads from one tree into another, which would
// otherwise be named apart.
func (l *layout) join(disk *diskFolder, pairs [][2]string, files []tosca.File) {
	for moved := true; moved; {
		moved = false
		for _, pair := range pairs {
			from, to := disk.pathOf(pair[0]), disk.pathOf(pair[1])
			if l.holds(from) && relative(filepath.Dir(from), to) != relative(filepath.Dir(l.of(from)), l.of(to)) {
				top := commonFolder(commonFolder(cmp.Or(l.top, filepath.Dir(from)), from), to)
				l.top, moved = top, moved || top != l.top
				l.nameOutside(files)
			}
		}
	}
}

// holds reports whether path lies in one of the folders that the upload is made from.
func (l *layout) holds(path string) bool {
	return isBelow(path, l.top) || slices.ContainsFunc(l.folders, func(folder string) bool { return isBelow(path, folder) })
}

func (l *layout) nameOutside(files []tosca.File) {
	clear(l.outside)
	taken := map[string]bool{}
	for _, file := range files {
		if isBelow(file.Name, l.top) {
			first, _, _ := strings.Cut(l.of(file.Name), "/")
			taken[first] = true
		}
	}
	for _, folder := range l.folders {
		if !isBelow(folder, l.top) && l.outside[folder] == "" {
			base := strings.Trim(filepath.Base(folder), `/\`)
			name := base
			for n := 2; taken[name] || name == ""; n++ {
				name = fmt.Sprintf("%s-%d", base, n)
			}
			l.outside[folder], taken[name] = name, true
		}
	}
}

func (l *layout) of(path string) string {
	if isBelow(path, l.top) {
		return relative(l.top, path)
	}
	for _, folder := range l.folders {
		if isBelow(path, folder) {
			return strings.TrimSuffix(l.outside[folder]+"/"+relative(folder, path), "/.")
		}
	}
	return filepath.Base(path)
}

func (l *layout) deployment(files []tosca.File) *berthv1.Deployment {
	deployment, seen := &berthv1.Deployment{}, map[string]bool{}
	for _, file := range files {
		if name := l.of(file.Name); !seen[name] {
			deployment.Files, seen[name] = append(deployment.Files, templateFile(name, file.Data)), true
		}
	}
	for _, folder := range l.folders {
		if slices.ContainsFunc(files, func(file tosca.File) bool { return isBelow(file.Name, folder) }) {
			deployment.ImportPaths = append(deployment.ImportPaths, l.of(folder))
		}
	}
	return deployment
}

func templateFile(name, data string) *berthv1.File {
	if utf8.ValidString(data) {
		return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: data}}
	}
	return &berthv1.File{Name: name, Content: &berthv1.File_Data{Data: []byte(data)}}
}
