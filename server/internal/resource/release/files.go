package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/stored"
)

// pieces holds, by app and digest, the texts that an app's files share: bases, and long insertions.
var pieces = db.NewTextTable("file-pieces", "piece of a file")

// Insertions of this length are a piece of their own, which later releases can share.
const longInsertions = 256

// fileWriter encodes the files of the targets that one write changes.
type fileWriter struct {
	reader *reader
	// pieces holds, by digest, all that the encoded files refer to.
	pieces map[string]string
	// bases has the last one used for each file's path.
	bases map[string]*base
	// headers has what is known of each header: files with the same one come from the same documents.
	headers map[string]*headerUse
	done    map[*render.File]encodedFile
}

type headerUse struct {
	files []plan.File
	base  *base
}

type encodedFile struct {
	origin *plan.Origin
	*stored.TargetFile
}

// newFileWriter returns a writer for the files of some targets.
func newFileWriter(r *reader, targets []*plan.Target) *fileWriter {
	w := &fileWriter{
		reader: r, pieces: map[string]string{}, bases: map[string]*base{}, headers: map[string]*headerUse{}, done: map[*render.File]encodedFile{},
	}
	for _, t := range targets {
		for _, f := range t.Files {
			key := originKey(f)
			w.headers[key] = cmp.Or(w.headers[key], &headerUse{})
			w.headers[key].files = append(w.headers[key].files, f)
		}
	}
	return w
}

func originKey(f plan.File) string {
	parts := []string{f.Origin.ConfigSet, f.Name}
	for _, i := range f.Origin.Ingredients {
		parts = append(parts, i.OverrideSet, i.Key)
	}
	return db.Key(parts...)
}

// offer makes the bases of a current target, if there is one, the candidates for files of the same paths.
func (w *fileWriter) offer(component string, t *plan.Target) {
	if t == nil || !slices.ContainsFunc(t.Files, func(f plan.File) bool { return w.bases[f.Path()] == nil }) {
		return
	}
	m, _, _ := placed.Lookup(w.reader.snapshot, TargetRef{App: w.reader.app, Component: component, Cluster: t.Cluster}.placedKey())
	for i, f := range m.GetFiles() {
		if text, err := w.reader.piece(f.Base); err == nil && w.bases[t.Files[i].Path()] == nil {
			w.bases[t.Files[i].Path()] = newBase(text)
		}
	}
}

func (w *fileWriter) target(t *plan.Target) *stored.Target {
	m := &stored.Target{Weight: t.Weight, Group: int32(t.Group), Skipped: t.Skipped, Instances: deployment.IDsToStored(t.Instances)}
	for _, f := range t.Files {
		known, ok := w.done[f.File]
		if !ok || known.origin != f.Origin {
			known = encodedFile{f.Origin, w.file(f)}
			w.done[f.File] = known
		}
		m.Files = append(m.Files, &stored.TargetFile{
			Base: known.Base, Edits: known.Edits, Insertions: known.Insertions, InsertionsPiece: known.InsertionsPiece,
			Instance: int64(f.Instance), Values: f.Values,
		})
	}
	return m
}

func storedText(f plan.File) string {
	return string(protowire.AppendBytes(nil, db.Encode(headerOf(f)))) + f.Content
}

func (w *fileWriter) file(f plan.File) *stored.TargetFile {
	text := storedText(f)
	b := w.baseFor(f, text)
	w.pieces[b.id] = b.text
	edits, insertions := b.edits(text)
	m := &stored.TargetFile{Base: []byte(b.id), Edits: edits, Insertions: []byte(insertions)}
	if len(insertions) >= longInsertions {
		id := digest(m.Insertions)
		w.pieces[id], m.Insertions, m.InsertionsPiece = insertions, nil, []byte(id)
	}
	return m
}

// baseFor keeps to the base that is stored already, unless the edits to it of all such files
// would outweigh a new one.
func (w *fileWriter) baseFor(f plan.File, text string) *base {
	use := w.headers[originKey(f)]
	if use.base != nil {
		return use.base
	}
	if use.base = w.bases[f.Path()]; use.base == nil || !insertLessThan(len(text), use.base, use.files) {
		use.base = newBase(text)
		w.bases[f.Path()] = use.base
	}
	return use.base
}

// insertLessThan reports whether the edits of all the files to b insert fewer bytes than a limit.
// No one file can stand for the rest, since it may be the one that b was made from.
func insertLessThan(limit int, b *base, files []plan.File) bool {
	inserted := map[*render.File]int{}
	for _, f := range files {
		if _, known := inserted[f.File]; !known {
			_, insertions := b.edits(storedText(f))
			inserted[f.File] = len(insertions)
		}
		if limit -= inserted[f.File]; limit <= 0 {
			return false
		}
	}
	return true
}

func headerOf(f plan.File) *stored.FileHeader {
	h := &stored.FileHeader{ConfigSet: f.Origin.ConfigSet, References: f.Origin.References, File: config.FileToStored(f.File)}
	for _, i := range f.Origin.Ingredients {
		h.Ingredients = append(h.Ingredients, &stored.IngredientName{OverrideSet: i.OverrideSet, Key: i.Key})
	}
	if h.File.Content = ""; f.Hash == contentHash(f.Content) {
		h.File.Hash = ""
	}
	return h
}

func contentHash(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

// sameRecord reports whether two targets would be stored alike.
func sameRecord(a, b *plan.Target) bool {
	return a.Hash == b.Hash && a.Weight == b.Weight && a.Group == b.Group && a.Skipped == b.Skipped &&
		slices.EqualFunc(a.Files, b.Files, func(x, y plan.File) bool {
			return slices.Equal(x.Values, y.Values) && slices.Equal(x.Sensitive, y.Sensitive) &&
				slices.Equal(x.Origin.References, y.Origin.References) &&
				slices.EqualFunc(x.Origin.Ingredients, y.Origin.Ingredients, func(i, j render.Ingredient) bool {
					return i.OverrideSet == j.OverrideSet && i.Key == j.Key
				})
		})
}

// ingredientKey names a document: a file's base, or an override.
type ingredientKey struct{ configSet, file, overrideSet, key string }

func keyOfIngredient(configSet, file, overrideSet, key string) ingredientKey {
	if key != "" {
		return ingredientKey{overrideSet: overrideSet, key: key}
	}
	return ingredientKey{configSet: configSet, file: file}
}

// ingredientsOf lists the documents that a plan's files were merged from, in the order of their first use.
func ingredientsOf(p *plan.Plan) (list []*stored.Ingredient) {
	origins, listed := map[*plan.Origin]bool{}, map[ingredientKey]bool{}
	for t := range p.Targets() {
		for _, f := range t.Files {
			if origins[f.Origin] || t.Skipped {
				continue
			}
			origins[f.Origin] = true
			for _, i := range f.Origin.Ingredients {
				if k := keyOfIngredient(f.Origin.ConfigSet, f.Name, i.OverrideSet, i.Key); !listed[k] {
					listed[k] = true
					list = append(list, &stored.Ingredient{
						ConfigSet: k.configSet, File: k.file, Name: &stored.IngredientName{OverrideSet: k.overrideSet, Key: k.key}, Digest: i.Digest,
					})
				}
			}
		}
	}
	return list
}
