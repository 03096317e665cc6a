package release

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/config"
	"github.com/berth-io/berth/server/internal/resource/deployment"
	"github.com/berth-io/berth/server/internal/stored"
	"github.com/berth-io/berth/server/internal/topology"
)

// reader decodes the targets of one app at one snapshot. What they share, it decodes once.
type reader struct {
	snapshot *db.Snapshot
	app      string
	digests  map[ingredientKey]uint64 // nil for targets that are only to be served
	pieces   map[string]string
	origins  map[string]*plan.Origin
	// whole has the files that are a base as it is, which is all that a file with no references needs.
	whole map[string]plan.File
}

func newReader(s *db.Snapshot, app string) *reader {
	return &reader{snapshot: s, app: app, pieces: map[string]string{}, origins: map[string]*plan.Origin{}, whole: map[string]plan.File{}}
}

func (r *reader) piece(id []byte) (string, error) {
	text, known := r.pieces[string(id)]
	if known {
		return text, nil
	}
	text, exists, err := pieces.Lookup(r.snapshot, pieceKey(r.app, string(id)))
	if !exists {
		return "", db.Damaged("a file of app %q lacks a piece", r.app)
	}
	r.pieces[string(id)] = text
	return text, err
}

func pieceKey(app, id string) string { return db.Key(app, hex.EncodeToString([]byte(id))) }

func (r *reader) target(id placement.ClusterID, m *stored.Target) (_ *plan.Target, err error) {
	files := make([]plan.File, len(m.Files))
	for i, f := range m.Files {
		if files[i], err = r.file(f); err != nil {
			return nil, err
		}
		files[i].Instance, files[i].Values = topology.ID(f.Instance), f.Values
	}
	t := plan.NewTarget(id, m.Weight, deployment.IDsFromStored(m.Instances), files)
	t.Group, t.Skipped = int(m.Group), m.Skipped
	return t, nil
}

func (r *reader) file(m *stored.TargetFile) (f plan.File, err error) {
	base, err := r.piece(m.Base)
	insertions := string(m.Insertions)
	if err == nil && len(m.InsertionsPiece) > 0 {
		insertions, err = r.piece(m.InsertionsPiece)
	}
	if err != nil {
		return f, err
	}
	isBase := slices.Equal(m.Edits, []uint32{0, 0, uint32(len(base))})
	if f, known := r.whole[string(m.Base)]; isBase && known {
		return f, nil
	}
	text, fits := applyEdits(base, m.Edits, insertions)
	size, start := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen64)]))
	if !fits || start <= 0 || size > uint64(len(text)-start) {
		return f, db.Damaged("a file of app %q does not fit its pieces", r.app)
	}
	encoded := text[start:][:size]
	header, err := db.Decode[*stored.FileHeader]([]byte(encoded))
	if err != nil {
		return f, db.Damaged("a file of app %q cannot be read: %v", r.app, err)
	}
	if header.File.Content = text[start+len(encoded):]; header.File.Hash == "" {
		header.File.Hash = contentHash(header.File.Content)
	}
	f = plan.File{File: config.FileFromStored(header.File), Origin: r.origin(encoded, header)}
	if isBase {
		r.whole[string(m.Base)] = f
	}
	return f, nil
}

func (r *reader) origin(encoded string, h *stored.FileHeader) *plan.Origin {
	origin := r.origins[encoded]
	if origin == nil {
		origin = &plan.Origin{ConfigSet: h.ConfigSet, References: h.References}
		for _, i := range h.Ingredients {
			digest := r.digests[keyOfIngredient(h.ConfigSet, h.File.Name, i.OverrideSet, i.Key)]
			origin.Ingredients = append(origin.Ingredients, render.Ingredient{OverrideSet: i.OverrideSet, Key: i.Key, Digest: digest})
		}
		r.origins[encoded] = origin
	}
	return origin
}
