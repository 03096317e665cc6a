package state

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value/format"
)

// A plan is stored as fields and counted lists, in the order of its types' declarations,
// without the hashes, which follow from the rest. Files and origins repeat from target to
// target, so each is a number: one seen before, or the next, followed by its fields.

type planWriter struct {
	out            []byte
	files, origins map[string]int
	// A pointer seen before spares hashing its file's whole text again.
	filePointers   map[*render.File]int
	originPointers map[*plan.Origin]int
}

func (w *planWriter) number(n int)     { w.out = binary.AppendVarint(w.out, int64(n)) }
func (w *planWriter) digest(d uint64)  { w.out = binary.AppendVarint(w.out, int64(d)) }
func (w *planWriter) text(text string) { w.out = appendField(w.out, text) }

func writeList[T any](w *planWriter, items []T, write func(T)) {
	w.number(len(items))
	for _, item := range items {
		write(item)
	}
}

// writeShared numbers by content, so that equal plans are stored alike however they were computed.
func writeShared[T any](w *planWriter, pointers map[*T]int, contents map[string]int, item *T, write func()) {
	number, seen := pointers[item]
	if seen {
		w.number(number)
		return
	}
	start := len(w.out)
	w.number(len(contents))
	from := len(w.out)
	write()
	sum := sha256.Sum256(w.out[from:])
	if number, seen = contents[string(sum[:])]; seen {
		w.out = w.out[:start]
		w.number(number)
	} else {
		number = len(contents)
		contents[string(sum[:])] = number
	}
	pointers[item] = number
}

func encodePlan(p *plan.Plan) ([]byte, error) {
	w := &planWriter{
		files: map[string]int{}, origins: map[string]int{},
		filePointers: map[*render.File]int{}, originPointers: map[*plan.Origin]int{},
	}
	writeList(w, p.Parts, func(part *plan.Part) {
		w.text(part.Node)
		w.text(part.Intent)
		w.text(string(part.Sharing))
		w.number(part.Count)
		writeList(w, part.Targets, w.target)
	})
	var failure error
	writeList(w, slices.Sorted(maps.Keys(p.Placements)), func(intent string) {
		data, err := encodePlacement(&CommittedPlacement{Placement: *p.Placements[intent]})
		w.text(intent)
		w.text(string(data))
		failure = errors.Join(failure, err)
	})
	return w.out, failure
}

func (w *planWriter) target(t *plan.Target) {
	w.text(t.Cluster.Provider)
	w.text(t.Cluster.Name)
	w.number(int(t.Weight))
	writeList(w, t.Instances, func(r topology.Range) {
		w.number(int(r.First))
		w.number(int(r.Last))
	})
	writeList(w, t.Files, w.file)
}

func (w *planWriter) file(f plan.File) {
	writeShared(w, w.filePointers, w.files, f.File, func() {
		w.text(f.Name)
		w.text(string(f.Format))
		w.text(f.Content)
		writeList(w, f.Sensitive, w.text)
		w.text(f.Tree)
	})
	w.number(int(f.Instance))
	writeShared(w, w.originPointers, w.origins, f.Origin, func() {
		w.text(f.Origin.ConfigSet)
		writeList(w, f.Origin.Ingredients, func(i render.Ingredient) {
			w.text(i.OverrideSet)
			w.text(i.Key)
			w.digest(i.Digest)
		})
		writeList(w, f.Origin.References, w.text)
	})
	writeList(w, f.Values, w.digest)
}

type planReader struct {
	fieldReader
	files   []*render.File
	origins []*plan.Origin
}

func (r *planReader) text() string   { return string(r.field()) }
func (r *planReader) digest() uint64 { return uint64(r.number()) }

func readList[T any](r *planReader, read func() T) []T {
	count := r.number()
	if count < 0 || count > int64(len(r.rest)) {
		r.fail()
	}
	if r.failed || count == 0 {
		return nil
	}
	items := make([]T, count)
	for i := range items {
		items[i] = read()
	}
	return items
}

func readShared[T any](r *planReader, seen *[]*T, read func() *T) *T {
	number := r.number()
	if number >= 0 && number < int64(len(*seen)) {
		return (*seen)[number]
	}
	if number != int64(len(*seen)) {
		r.fail()
	}
	*seen = append(*seen, read())
	return (*seen)[len(*seen)-1]
}

func decodePlan(key string, data []byte) (*plan.Plan, error) {
	r := &planReader{fieldReader: fieldReader{rest: data}}
	parts := readList(r, func() *plan.Part {
		return &plan.Part{
			Node: r.text(), Intent: r.text(), Sharing: plan.Sharing(r.text()), Count: int(r.number()),
			Targets: readList(r, r.target),
		}
	})
	placements := map[string]*placement.Placement{}
	failure := errors.Join(readList(r, func() error {
		intent := r.text()
		committed, err := decodePlacement(intent, r.field())
		if err == nil {
			placements[intent] = &committed.Placement
		}
		return err
	})...)
	if r.failed || failure != nil {
		return nil, damaged("a plan is cut short")
	}
	return plan.NewPlan(splitKey(key)[0], parts, placements), nil
}

func (r *planReader) target() *plan.Target {
	cluster, weight := placement.ClusterID{Provider: r.text(), Name: r.text()}, uint32(r.number())
	instances := readList(r, func() topology.Range {
		return topology.Range{First: topology.ID(r.number()), Last: topology.ID(r.number())}
	})
	return plan.NewTarget(cluster, weight, instances, readList(r, r.file))
}

func (r *planReader) file() plan.File {
	return plan.File{
		File: readShared(r, &r.files, func() *render.File {
			name, written, content := r.text(), format.Format(r.text()), r.field()
			sum := sha256.Sum256(content)
			return &render.File{
				Name: name, Format: written, Content: string(content), Hash: hex.EncodeToString(sum[:]),
				Sensitive: readList(r, r.text), Tree: r.text(),
			}
		}),
		Instance: topology.ID(r.number()),
		Origin: readShared(r, &r.origins, func() *plan.Origin {
			return &plan.Origin{
				ConfigSet: r.text(),
				Ingredients: readList(r, func() render.Ingredient {
					return render.Ingredient{OverrideSet: r.text(), Key: r.text(), Digest: r.digest()}
				}),
				References: readList(r, r.text),
			}
		}),
		Values: readList(r, r.digest),
	}
}
