package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/format"
)

// Text is the format of a file that passes through unparsed.
const Text format.Format = "text"

// FileSpec says how one file is made.
type FileSpec struct {
	Name string
	Base Source // with no name, it has the file's
	// BaseFormat and Format may be empty: extensions then decide, or else each other.
	BaseFormat  string
	Format      string
	SharedKeys  []string
	SortKeys    bool
	Interpolate bool
	Schema      Source   // a JSON Schema, in JSON or YAML; no data means none
	Sensitive   []string // JSON Pointers, with * for any one key or index
	KubernetesSpec
}

// Set is a config set whose options have been checked. Its bases are parsed on demand.
type Set struct {
	name  string
	files []*setFile // in natural order
}

// setFile is a FileSpec with its defaults filled in.
type setFile struct {
	FileSpec
	set        string
	addedBy    string // the override set, if the file is not the config set's own
	base       *document
	baseFormat format.Format
	format     format.Format
	keys       []string // the override keys that apply, in order
	schema     *schema
	mask       mask
	keep       []kube.Keep
	id         func() string
	folderID   func() string
}

// NewSet checks the files' options. The name is the S of "S--F" keys, and may be empty.
func NewSet(name string, files []FileSpec, lim limits.Limits) (*Set, error) {
	if len(files) == 0 {
		return nil, problem.BadRequest("a config set needs at least one file")
	}
	s := &Set{name: name}
	for _, spec := range files {
		r, err := newSetFile(name, spec, lim)
		if err != nil {
			return nil, within(err, "file %q", spec.Name)
		}
		s.files = append(s.files, r)
	}
	slices.SortFunc(s.files, func(a, b *setFile) int { return sortorder.NaturalCompare(a.Name, b.Name) })
	for i := 1; i < len(s.files); i++ {
		if s.files[i].Name == s.files[i-1].Name {
			return nil, problem.BadRequest("file %q is listed twice", s.files[i].Name)
		}
	}
	return s, nil
}

// Check parses the bases, and returns their warnings.
func (s *Set) Check(c *Cache) (problem.List, error) {
	var warnings problem.List
	for _, r := range s.files {
		if r.format == Text {
			continue
		}
		if r.format == Kubernetes {
			t := c.template(r, nil)
			if t.err != nil {
				return nil, within(t.err, "file %q", r.Name)
			}
			warnings = append(warnings, t.warnings...)
			continue
		}
		base, err := r.parseBase(c)
		if err != nil {
			return nil, within(err, "the base of %q is broken", r.Name)
		}
		warnings = append(warnings, base.warnings...)
	}
	return warnings, nil
}

func (r *setFile) parseBase(c *Cache) (*parsed, error) {
	base := c.parseBase(r.base, r.baseFormat)
	if _, told := readableFormat(r.base.Name); !told && r.BaseFormat == "" && problem.ClassOf(base.err) == problem.Invalid {
		return nil, withHint(base.err, fmt.Sprintf("it was read as %s; baseFormat or --from sets another format", r.baseFormat))
	}
	return base, base.err
}

func newSetFile(set string, spec FileSpec, lim limits.Limits) (*setFile, error) {
	if err := checkFileName(spec.Name); err != nil {
		return nil, err
	}
	spec.Base.Name = cmp.Or(spec.Base.Name, spec.Name)
	r := &setFile{FileSpec: spec, set: set, base: newDocument(spec.Base, lim), keys: overrideKeys(set, spec)}
	err := r.checkKubernetes()
	if err == nil && r.format != Kubernetes {
		err = r.chooseFormats()
	}
	if err != nil {
		return nil, err
	}
	if r.format == Text && (spec.SortKeys || spec.Interpolate || spec.Schema.Data != "") {
		return nil, problem.BadRequest("a text file is not parsed, so it takes no sortKeys, interpolate or schema")
	}
	if r.mask, err = parseMask(spec.Sensitive); err != nil {
		return nil, err
	}
	if spec.Schema.Data != "" {
		spec.Schema.Name = cmp.Or(spec.Schema.Name, spec.Name+"[schema]")
		if r.schema, err = compileSchema(spec.Schema, lim); err != nil {
			return nil, err
		}
	}
	r.folderID = sync.OnceValue(r.digest)
	r.id = sync.OnceValue(func() string {
		options := fmt.Sprintf("%q %q %q %t %t %q", r.BaseFormat, r.baseFormat, r.format, r.SortKeys, r.Interpolate, r.Sensitive)
		return digest(r.Name, r.base.id(), options, r.Schema.Name, r.Schema.Data, r.folderID(), r.Namespace, fmt.Sprintf("%q", r.Keep))
	})
	return r, nil
}

// checkFileName keeps to names that are safe to create inside a folder.
func checkFileName(name string) error {
	const longest = 255
	switch {
	case name == "":
		return problem.BadRequest("a file needs a name")
	case len(name) > longest:
		return problem.BadRequest("a file's name has at most %d bytes", longest)
	case name == "." || name == ".." || strings.ContainsAny(name, `/\`):
		return problem.BadRequest("a file's name cannot be a path")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return problem.BadRequest("a file's name must be printable text")
	}
	return nil
}

// overrideKeys lists the keys of an override set that apply to a file, each once.
func overrideKeys(set string, spec FileSpec) []string {
	named := slices.Clone(spec.SharedKeys)
	if len(named) == 0 && strings.HasPrefix(spec.Name, "ytserver-") && strings.HasSuffix(spec.Name, ".yson") {
		named = []string{"ytserver-all.yson"}
	}
	named = append(named, spec.Name)
	if set != "" {
		named = append(named, set+"--"+spec.Name)
	}
	var keys []string
	seen := map[string]bool{}
	add := func(key string) {
		if !seen[key] {
			seen[key], keys = true, append(keys, key)
		}
	}
	for _, key := range named {
		add(key)
		if stem, ok := strings.CutSuffix(key, ".yson"); ok {
			add(stem + ".yaml")
		}
	}
	return keys
}

func (r *setFile) chooseFormats() error {
	input, err := namedFormat(r.BaseFormat)
	if err != nil {
		return err
	}
	output, err := namedFormat(r.Format)
	if err != nil {
		return err
	}
	if input == Text || output == Text {
		if cmp.Or(input, Text) != cmp.Or(output, Text) {
			return problem.BadRequest("text passes through unparsed, so %s cannot be turned into %s", input, output)
		}
		r.baseFormat, r.format = Text, Text
		return nil
	}
	if byName, ok := format.OfFile(r.Name); ok && output == "" {
		output = byName
	}
	if r.baseFormat, err = r.inputFormat(input, output); err != nil {
		return err
	}
	r.format = cmp.Or(output, r.baseFormat)
	return nil
}

func (r *setFile) inputFormat(given, output format.Format) (format.Format, error) {
	if given != "" {
		if !given.Readable() {
			return "", problem.BadRequest("%s can be written but not read; a base is yson, json, yaml, toml or text", given)
		}
		return given, nil
	}
	if f, ok := readableFormat(r.base.Name); ok {
		return f, nil
	}
	switch {
	case output == "" && strings.EqualFold(path.Ext(r.base.Name), ".txt"):
		return Text, nil
	case output != "" && output != format.YAML && output != format.JSON && output != format.YSON && r.base.startsWithBrace():
		return jsonOrYSON, nil
	case output != "" && output.Readable():
		return output, nil
	}
	return "", problem.BadRequest("the name %q does not tell the base's format; "+
		"set baseFormat (--from) to yson, json, yaml, toml or text", r.base.Name)
}

func namedFormat(name string) (format.Format, error) {
	switch {
	case name == "":
		return "", nil
	case strings.EqualFold(name, string(Text)):
		return Text, nil
	default:
		return format.Named(name)
	}
}
