package state

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/value/format"
)

// storedConfigText is a name and any bytes. They are Text if they can be, which
// compresses better than base64.
type storedConfigText struct {
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`
	Data []byte `json:"data,omitempty"`
}

func storeConfigText(source render.Source) storedConfigText {
	if utf8.ValidString(source.Data) {
		return storedConfigText{Name: source.Name, Text: source.Data}
	}
	return storedConfigText{Name: source.Name, Data: []byte(source.Data)}
}

func (t storedConfigText) source() render.Source {
	return render.Source{Name: t.Name, Data: t.Text + string(t.Data)}
}

type storedConfigSet struct {
	Files     []storedConfigFile `json:"files"`
	Overrides []string           `json:"overrides,omitempty"`
}

type storedConfigFile struct {
	Name        string           `json:"name"`
	Base        storedConfigText `json:"base"`
	BaseFormat  string           `json:"baseFormat,omitempty"`
	Format      string           `json:"format,omitempty"`
	SharedKeys  []string         `json:"sharedKeys,omitempty"`
	SortKeys    bool             `json:"sortKeys,omitempty"`
	Interpolate bool             `json:"interpolate,omitempty"`
	Schema      storedConfigText `json:"schema,omitzero"`
	Sensitive   []string         `json:"sensitive,omitempty"`
}

func storeConfigSet(set *ConfigSet) storedConfigSet {
	stored := storedConfigSet{Overrides: set.Overrides}
	for _, f := range set.Files {
		stored.Files = append(stored.Files, storedConfigFile{
			Name: f.Name, Base: storeConfigText(f.Base), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: storeConfigText(f.Schema), Sensitive: f.Sensitive,
		})
	}
	return stored
}

func decodeConfigSet(name string, data []byte) (*ConfigSet, error) {
	var stored storedConfigSet
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	files := make([]render.FileSpec, len(stored.Files))
	for i, f := range stored.Files {
		files[i] = render.FileSpec{
			Name: f.Name, Base: f.Base.source(), BaseFormat: f.BaseFormat, Format: f.Format,
			SharedKeys: f.SharedKeys, SortKeys: f.SortKeys, Interpolate: f.Interpolate,
			Schema: f.Schema.source(), Sensitive: f.Sensitive,
		}
	}
	return NewConfigSet(name, files, stored.Overrides, limits.None())
}

type storedOverrides struct {
	Documents  map[string]storedConfigText `json:"documents"`
	Selector   string                      `json:"selector,omitempty"`
	SkipBroken bool                        `json:"skipBroken,omitempty"`
}

func storeOverrides(o *Overrides) storedOverrides {
	stored := storedOverrides{Documents: map[string]storedConfigText{}, Selector: o.SelectorText(), SkipBroken: o.SkipBroken}
	for key, source := range o.Documents {
		stored.Documents[key] = storeConfigText(source)
	}
	return stored
}

func decodeOverrides(name string, data []byte) (*Overrides, error) {
	var stored storedOverrides
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	selector, err := ParseOverridesSelector(stored.Selector)
	if err != nil {
		return nil, err
	}
	spec := render.OverridesSpec{Name: name, Documents: map[string]render.Source{}, SkipBroken: stored.SkipBroken}
	for key, text := range stored.Documents {
		spec.Documents[key] = text.source()
	}
	return NewOverrides(spec, selector, limits.None()), nil
}

// storedRenderedFile is a render.File: the bytes as they were, whatever later releases write.
type storedRenderedFile struct {
	storedConfigText
	Format    string   `json:"format"`
	Hash      string   `json:"hash"`
	Sensitive []string `json:"sensitive,omitempty"`
	Tree      string   `json:"tree,omitempty"`
}

func encodeRenderedFiles(files []*render.File) ([]byte, error) {
	stored := make([]storedRenderedFile, len(files))
	for i, f := range files {
		stored[i] = storedRenderedFile{
			storedConfigText: storeConfigText(render.Source{Name: f.Name, Data: f.Content}),
			Format:           string(f.Format), Hash: f.Hash, Sensitive: f.Sensitive, Tree: f.Tree,
		}
	}
	return json.Marshal(stored)
}

func decodeRenderedFiles(_ string, data []byte) ([]*render.File, error) {
	var stored []storedRenderedFile
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	files := make([]*render.File, len(stored))
	for i, f := range stored {
		files[i] = &render.File{
			Name: f.Name, Content: f.source().Data, Format: format.Format(f.Format),
			Hash: f.Hash, Sensitive: f.Sensitive, Tree: f.Tree,
		}
	}
	return files, nil
}
