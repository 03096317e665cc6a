package tosca

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/text"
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
	files map[string]func() (string, error)
}

func (f *listedFolder) Names() []string { return f.names }

func (f *listedFolder) Read(name string) (string, error) {
	if read := f.files[name]; read != nil {
		return read()
	}
	return "", fs.ErrNotExist
}

// add lists a file under a name that passed cleanName.
func (f *listedFolder) add(name string, read func() (string, error)) error {
	if f.files[name] != nil {
		return refusal(name, "two files have this name")
	}
	if f.files == nil {
		f.files = map[string]func() (string, error){}
	}
	f.names, f.files[name] = append(f.names, name), read
	return nil
}

func held(data string) func() (string, error) {
	return func() (string, error) { return data, nil }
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

var metaFiles = []string{"TOSCA-Metadata/TOSCA.meta", "TOSCA.meta"}

// findEntry returns the file that a TOSCA.meta names, or else the only YAML file at the root.
func findEntry(folder Folder) (string, error) {
	for _, meta := range metaFiles {
		if entry, err := entryInMeta(folder, meta); entry != "" || err != nil {
			return entry, err
		}
	}
	var atRoot []string
	for _, name := range folder.Names() {
		if IsYAML(name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, ".") {
			atRoot = append(atRoot, name)
		}
	}
	const noMeta = "no TOSCA-Metadata/TOSCA.meta gives Entry-Definitions"
	switch len(atRoot) {
	case 1:
		return atRoot[0], nil
	case 0:
		return "", refusal("", "the entry file is unknown: %s, and there is no YAML file at the root", noMeta)
	default:
		return "", refusal("", "the entry file is unknown: %s, and there are %d YAML files at the root (%s)",
			noMeta, len(atRoot), shortened(strings.Join(atRoot, ", ")))
	}
}

func entryInMeta(folder Folder, meta string) (string, error) {
	data, err := folder.Read(meta)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	content, err := text.Decode(meta, data)
	if err != nil {
		return "", err
	}
	line := 0
	for field := range strings.Lines(content) {
		line++
		key, written, _ := strings.Cut(field, ":")
		if written = strings.Trim(written, " \t\r\n\"'"); written == "" || !strings.EqualFold(strings.TrimSpace(key), "Entry-Definitions") {
			continue
		}
		entry := strings.TrimPrefix(path.Clean(slashed(written)), "/")
		if !slices.Contains(folder.Names(), entry) {
			return "", problem.NewAt(problem.Invalid, ReasonInvalidTemplate, problem.Pos{File: meta, Line: line, Column: 1},
				"Entry-Definitions names %q, which does not exist%s", written, problem.DidYouMean(entry, slices.Values(folder.Names())))
		}
		return entry, nil
	}
	return "", nil
}
