package upload

import (
	"path/filepath"
	"slices"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// folder reads a field that gives a chart or manifests: a path, the text of one file, or a
// map with the files themselves, as Print writes it.
func (m *fields) folder(key string, read func(string) (*berthv1.Folder, error)) *berthv1.Folder {
	v := m.take(key)
	switch {
	case v == nil:
		return nil
	case v.IsScalar() && !isPath(v):
		return &berthv1.Folder{Files: []*berthv1.File{fileOf(key+".yaml", []byte(v.Text()))}}
	case !isPath(v):
		inner := m.file.fields(v, key)
		defer inner.finish()
		folder := &berthv1.Folder{Name: inner.text("name"), Entry: inner.text("entry")}
		inner.needs("files")
		for _, item := range inner.ofKind("files", value.List).Items() {
			folder.Files = append(folder.Files, inner.asSource(item, "a file of "+key))
		}
		return folder
	case strings.Contains(v.Text(), "://"):
		m.fail(v, "%s is a path, and Berth fetches nothing; download it first, as `helm pull` does", key)
		return nil
	}
	folder, err := read(m.file.locate(v.Text()))
	switch {
	case problem.ClassOf(err) != 0:
		m.file.faults = append(m.file.faults, problem.Of(err)...)
	case err != nil:
		m.failToRead(v, err)
	default:
		m.file.adopt(folder)
	}
	return folder
}

// adopt notes that a folder's files are no resources, and names it as uploadName does.
// If this file lies in the folder, then it is left out, and those beside it may be resources too.
func (f *resourceFile) adopt(folder *berthv1.Folder) {
	var sources []string
	count := len(folder.GetFiles())
	folder.Files = slices.DeleteFunc(folder.Files, func(file *berthv1.File) bool {
		sources = append(sources, identity(filepath.Join(folder.GetName(), file.GetName())))
		return sources[len(sources)-1] == f.id
	})
	if len(folder.GetFiles()) == count {
		f.sources = append(f.sources, sources...)
	}
	folder.Name = f.uploadName(filepath.FromSlash(folder.GetName()))
}

func (p *printer) folder(key string, folder *berthv1.Folder) {
	if folder == nil {
		return
	}
	var inner printer
	inner.text("name", folder.GetName())
	inner.text("entry", folder.GetEntry())
	inner.some("files", listOf(folder.GetFiles(), fileValue))
	p.set(key, value.NewMap(inner))
}
