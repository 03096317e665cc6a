package tosca

import (
	"io/fs"
	"path"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
)

// Folder is a tree of files, named by clean paths with forward slashes.
type Folder interface {
	// Read returns a file's content, or an error that is fs.ErrNotExist if there is none.
	Read(name string) (string, error)
	// Names lists the files that a search should consider, in order of preference.
	Names() []string
}

// listedFolder is a Folder whose files are all known in advance.
type listedFolder struct {
	names []string
	files map[string]listedFile
}

type listedFile struct {
	size int
	read func() (string, error)
}

func (f *listedFolder) Names() []string { return f.names }

func (f *listedFolder) Read(name string) (string, error) {
	if file, ok := f.files[name]; ok {
		return file.read()
	}
	return "", fs.ErrNotExist
}

// add lists a file under a name that passed cleanName.
func (f *listedFolder) add(name string, file listedFile) error {
	if _, taken := f.files[name]; taken {
		return refusal(name, "two files have this name")
	}
	if f.files == nil {
		f.files = map[string]listedFile{}
	}
	f.names, f.files[name] = append(f.names, name), file
	return nil
}

func held(data string) listedFile {
	return listedFile{size: len(data), read: func() (string, error) { return data, nil }}
}

func folderOf(files []File) (*listedFolder, error) {
	folder := &listedFolder{}
	for _, file := range files {
		name, err := cleanName(file.Name)
		if err == nil {
			err = folder.add(name, held(file.Data))
		}
		if err != nil {
			return nil, err
		}
	}
	return folder, nil
}

func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

// cleanName refuses a name that would lead out of the folder if it were ever unpacked.
func cleanName(written string) (string, error) {
	name := path.Clean(slashed(written))
	onDrive := len(name) > 2 && name[1:3] == ":/"
	switch {
	case written == "":
		return "", refusal("", "a file has no name")
	case path.IsAbs(name), onDrive, name == "..", strings.HasPrefix(name, "../"):
		return "", refusal("", "the path %q leads out of the archive or upload; paths must be relative and stay inside it", written)
	}
	return strings.ToValidUTF8(name, "\uFFFD"), nil
}

func refusal(file, format string, args ...any) error {
	return problem.NewAt(problem.Invalid, ReasonInvalidTemplate, problem.Pos{File: file}, format, args...)
}

// IsYAML reports whether a file's name ends in .yaml or .yml.
func IsYAML(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}
