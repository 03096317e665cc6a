package render

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"sync"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/format"
)

// Merged is a config set with its overrides applied.
type Merged struct {
	Templates []*Template // in natural order
	// Warnings come from the documents that were used, and include Skipped.
	Warnings problem.List
	// Skipped has one problem for each broken override that was left out.
	Skipped problem.List
}

// Merge applies override sets, in order, to each file of a set. The cache may be nil.
func Merge(c *Cache, s *Set, overrides []*Overrides) (*Merged, error) {
	m := &Merged{}
	for _, r := range s.files {
		var layers []*layer
		for _, o := range overrides {
			layers = append(layers, o.layersOf(r)...)
		}
		t := c.template(r, layers)
		if t.err != nil {
			return nil, cannotRender(r.Name, t.err)
		}
		m.Templates = append(m.Templates, t)
		m.Warnings, m.Skipped = append(m.Warnings, t.warnings...), append(m.Skipped, t.skipped...)
	}
	m.Warnings, m.Skipped = append(m.Warnings, m.Skipped...).Distinct(), m.Skipped.Distinct()
	return m, nil
}

// Render renders every file. One that fails, fails all.
func (m *Merged) Render(resolve Resolver) ([]*File, error) {
	files := make([]*File, len(m.Templates))
	for i, t := range m.Templates {
		var err error
		if files[i], err = t.Render(resolve); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Template is one file with its layers merged and its references not yet filled.
type Template struct {
	recipe *recipe
	cache  *Cache
	id     func() string
	size   int

	base, merged      *value.Value
	layers            []appliedLayer
	holes             *holes
	uses              []use
	warnings, skipped problem.List
	err               error

	constant func() rendered // the outcome, when there is no reference to resolve
}

type appliedLayer struct {
	*layer
	patches []*patch
}

func (t *Template) weight() int { return t.size }

// Name returns the file's name.
func (t *Template) Name() string { return t.recipe.Name }

// References returns the references that the file uses, each once. Two resolvers that
// agree on these give the same file.
func (t *Template) References() []Reference {
	references := make([]Reference, len(t.uses))
	for i, u := range t.uses {
		references[i] = u.Reference
	}
	return references
}

// Uses reports whether the file has a reference of this kind.
func (t *Template) Uses(kind ReferenceKind) bool {
	return slices.ContainsFunc(t.uses, func(u use) bool { return u.Kind == kind })
}

func (c *Cache) template(r *recipe, layers []*layer) *Template {
	id := sync.OnceValue(func() string {
		parts := []string{"template", r.id()}
		for _, l := range layers {
			parts = append(parts, l.id(), l.set, l.key, strconv.FormatBool(l.skipBroken))
		}
		return digest(parts...)
	})
	return cached(c, id, func() *Template {
		t := &Template{recipe: r, cache: c, id: id, size: 2*len(r.Base.Data) + len(r.Schema.Data)*schemaGrowth}
		t.err = t.build(layers)
		t.constant = sync.OnceValue(func() rendered { return t.render(nil) })
		return t
	})
}

// A compiled schema takes about this many times the room of its text.
const schemaGrowth = 40

func (t *Template) build(layers []*layer) error {
	r := t.recipe
	if r.format != Text {
		base, err := r.parseBase(t.cache)
		if err != nil {
			return err
		}
		t.base, t.merged, t.warnings = base.value, base.value, slices.Clone(base.warnings)
		t.size += base.size
	}
	for _, l := range layers {
		if err := t.addLayer(l); err != nil {
			skipped, ok := l.excuse(err)
			if !ok {
				return err
			}
			t.skipped = append(t.skipped, skipped...)
		}
	}
	if !r.Interpolate {
		return nil
	}
	finder := holeFinder{slots: map[Reference]int{}}
	var err error
	t.holes, err = finder.find(t.merged, r.mask)
	t.uses = finder.uses
	return err
}

// addLayer applies all of l, or none of it.
func (t *Template) addLayer(l *layer) error {
	p := l.parseFor(t.cache, t.recipe)
	t.size += p.size
	if p.err != nil {
		return p.err
	}
	merged, err := merger{layer: l}.applyAll(p.patches, t.merged, nil)
	if err != nil {
		return err
	}
	t.merged, t.layers = merged, append(t.layers, appliedLayer{layer: l, patches: p.patches})
	t.warnings = append(t.warnings, p.warnings...)
	return nil
}

// rendered is the outcome of rendering a template.
type rendered struct {
	file *File
	err  error
}

func (r rendered) weight() int {
	if r.file == nil {
		return valueOverhead * len(problem.Of(r.err))
	}
	return len(r.file.Content) + len(r.file.Tree)
}

// Render fills the references, checks the schema and writes the file. It calls resolve once
// for each of References. The result may be shared, and must not be changed.
func (t *Template) Render(resolve Resolver) (*File, error) {
	outcome := t.outcome(resolve)
	if outcome.err != nil {
		return nil, cannotRender(t.Name(), outcome.err)
	}
	return outcome.file, nil
}

func (t *Template) outcome(resolve Resolver) rendered {
	if len(t.uses) == 0 {
		return t.constant()
	}
	values, err := t.lookUp(resolve)
	if err != nil {
		return rendered{err: err}
	}
	key := func() string {
		parts := []string{"file", t.id()}
		for _, v := range values {
			parts = append(parts, v.String())
		}
		return digest(parts...)
	}
	return cached(t.cache, key, func() rendered { return t.render(values) })
}

func (t *Template) render(values []*value.Value) rendered {
	r := t.recipe
	if r.format == Text {
		return rendered{file: r.newFile([]byte(r.Base.Data))}
	}
	v, err := t.fillWith(values)
	if err != nil {
		return rendered{err: err}
	}
	if err := r.schema.check(v, r.mask); err != nil {
		return rendered{err: err}
	}
	if r.format == r.baseFormat && !r.SortKeys && value.Equal(v, t.base) && r.base.isText() {
		return rendered{file: r.newFile([]byte(r.Base.Data))}
	}
	file, err := r.write(v)
	return rendered{file: file, err: err}
}

// The content of a file is copied, so the buffer that it was written to can be used again.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

const largestPooledBuffer = 4 << 20

func (r *recipe) write(v *value.Value) (*File, error) {
	if r.SortKeys {
		v = value.SortKeys(v)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	// Overrides mostly add a little, and outgrowing the buffer would copy all of it.
	expected := len(r.Base.Data) + len(r.Base.Data)/8
	content, err := r.format.WriteUsing(slices.Grow((*buffer)[:0], expected), v)
	if err != nil {
		return nil, err
	}
	if cap(content) <= largestPooledBuffer {
		*buffer = content
	}
	file := r.newFile(content)
	if r.format == format.Env || r.format == format.Properties {
		tree, err := format.YSON.Write(v)
		if err != nil {
			return nil, err
		}
		file.Tree = string(tree)
	}
	return file, nil
}

func (r *recipe) newFile(content []byte) *File {
	hash := sha256.Sum256(content)
	return &File{Name: r.Name, Format: r.format, Content: string(content), Hash: hex.EncodeToString(hash[:]), Sensitive: r.Sensitive}
}
