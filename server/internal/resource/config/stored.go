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

func setToStored(set *Set) *stored.ConfigSet {
	m := &stored.ConfigSet{Overrides: set.Overrides}
	for _, f := range set.Files {
		m.Files = append(m.Files, &stored.ConfigFile{
			Name: f.Name, Base: sourceToStored(f.Base), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: sourceToStored(f.Schema), Sensitive: f.Sensitive,
		})
	}
	return m
}

// SetFromStored compiles a config set's record.
func SetFromStored(name string, m *stored.ConfigSet) (*Set, error) {
	files := make([]render.FileSpec, len(m.Files))
	for i, f := range m.Files {
		files[i] = render.FileSpec{
			Name: f.Name, Base: sourceFromStored(f.Base), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: sourceFromStored(f.Schema), Sensitive: f.Sensitive,
		}
	}
	return NewSet(name, files, m.Overrides, limits.None())
}

func overridesToStored(o *Overrides) *stored.Overrides {
	m := &stored.Overrides{Documents: map[string]*stored.File{}, Selector: o.SelectorText(), SkipBroken: o.SkipBroken}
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
	spec := render.OverridesSpec{Name: name, Documents: map[string]render.Source{}, SkipBroken: m.SkipBroken}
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
