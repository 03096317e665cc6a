package config

import (
	"time"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/value/format"
)

func sourceToStored(source render.Source) *stored.File {
	return &stored.File{Name: source.Name, Content: source.Data}
}

func sourceFromStored(m *stored.File) render.Source {
	return render.Source{Name: m.GetName(), Data: m.GetContent()}
}

func folderToStored(folder *render.Folder) *stored.Folder {
	if folder == nil {
		return nil
	}
	m := &stored.Folder{Name: folder.Name, Entry: folder.Entry}
	for _, name := range folder.Paths() {
		m.Files = append(m.Files, &stored.File{Name: name, Content: folder.Files[name]})
	}
	return m
}

func folderFromStored(m *stored.Folder) *render.Folder {
	if m == nil {
		return nil
	}
	folder := &render.Folder{Name: m.Name, Entry: m.Entry, Files: make(map[string]string, len(m.Files))}
	for _, file := range m.Files {
		folder.Files[file.Name] = file.Content
	}
	return folder
}

func specsToStored(specs []render.FileSpec) (files []*stored.ConfigFile) {
	for _, f := range specs {
		files = append(files, &stored.ConfigFile{
			Name: f.Name, Base: sourceToStored(f.Base), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: sourceToStored(f.Schema), Sensitive: f.Sensitive,
			Chart: folderToStored(f.Chart), Manifests: folderToStored(f.Manifests), Release: f.Release, Namespace: f.Namespace, Keep: f.Keep,
		})
	}
	return files
}

func specsFromStored(files []*stored.ConfigFile) (specs []render.FileSpec) {
	for _, f := range files {
		specs = append(specs, render.FileSpec{
			Name: f.Name, Base: sourceFromStored(f.Base), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: sourceFromStored(f.Schema), Sensitive: f.Sensitive,
			KubernetesSpec: render.KubernetesSpec{
				Chart: folderFromStored(f.Chart), Manifests: folderFromStored(f.Manifests), Release: f.Release, Namespace: f.Namespace, Keep: f.Keep,
			},
		})
	}
	return specs
}

func setToStored(set *Set) *stored.ConfigSet {
	return &stored.ConfigSet{Files: specsToStored(set.Files), Overrides: set.Overrides}
}

// SetFromStored compiles a config set's record.
func SetFromStored(name string, m *stored.ConfigSet) (*Set, error) {
	return NewSet(name, specsFromStored(m.Files), m.Overrides, limits.None())
}

func overridesToStored(o *Overrides) *stored.Overrides {
	m := &stored.Overrides{Documents: map[string]*stored.File{}, Files: specsToStored(o.Files), Selector: o.SelectorText(), SkipBroken: o.SkipBroken}
	for key, source := range o.Documents {
		m.Documents[key] = sourceToStored(source)
	}
	return m
}

// OverridesFromStored compiles an override set's record.
func OverridesFromStored(name string, m *stored.Overrides) (*Overrides, error) {
	selector, err := ParseSelector(m.Selector)
	if err != nil {
		return nil, err
	}
	spec := render.OverridesSpec{Name: name, Documents: map[string]render.Source{}, Files: specsFromStored(m.Files), SkipBroken: m.SkipBroken}
	for key, file := range m.Documents {
		spec.Documents[key] = sourceFromStored(file)
	}
	return NewOverrides(spec, selector, limits.None()), nil
}

// FileToStored returns the record of a rendered file, for publications and for releases.
func FileToStored(f *render.File) *stored.RenderedFile {
	return &stored.RenderedFile{Name: f.Name, Content: f.Content, Format: string(f.Format), Hash: f.Hash, Sensitive: f.Sensitive, Tree: f.Tree}
}

// FileFromStored undoes FileToStored.
func FileFromStored(m *stored.RenderedFile) *render.File {
	return &render.File{Name: m.Name, Content: m.Content, Format: format.Format(m.Format), Hash: m.Hash, Sensitive: m.Sensitive, Tree: m.Tree}
}

func filesToStored(files []*render.File) *stored.RenderedFiles {
	m := &stored.RenderedFiles{}
	for _, f := range files {
		m.Files = append(m.Files, FileToStored(f))
	}
	return m
}

func filesFromStored(_ string, m *stored.RenderedFiles) (files []*render.File, _ error) {
	for _, f := range m.Files {
		files = append(files, FileFromStored(f))
	}
	return files, nil
}

func publicationToStored(p Publication) *stored.Publication {
	m := &stored.Publication{Live: p.Live, Skipped: p.Skipped}
	for _, v := range p.Versions {
		m.Versions = append(m.Versions, &stored.PublishedVersion{
			Number: int32(v.Number), Hash: v.Hash, Revision: int64(v.Revision), UnixNanos: v.Time.UnixNano(),
			Actor: v.Actor, RestoredFrom: int32(v.RestoredFrom),
		})
	}
	return m
}

func publicationFromStored(_ string, m *stored.Publication) (Publication, error) {
	p := Publication{Live: m.Live, Skipped: m.Skipped}
	for _, v := range m.Versions {
		p.Versions = append(p.Versions, Version{
			Number: int(v.Number), Hash: v.Hash, Revision: db.Revision(v.Revision), Time: time.Unix(0, v.UnixNanos).UTC(),
			Actor: v.Actor, RestoredFrom: int(v.RestoredFrom),
		})
	}
	return p, nil
}
