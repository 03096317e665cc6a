package format1

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource/cluster"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/value/format"
)

// A plan was stored as fields and counted lists, in the order of its types' declarations,
// without the hashes, which follow from the rest. Files and origins repeat from target to
// target, so each is a number: one seen before, or the next, followed by its fields.

type planReader struct {
	fields
	files   []*render.File
	origins []*plan.Origin
}

func (r *planReader) digest() uint64 { return uint64(r.number()) }

func readList[T any](r *planReader, read func() T) []T {
	count := r.number()
	if count < 0 || count > int64(len(r.rest)) {
		r.fail()
	}
	if r.err != nil || count == 0 {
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

func readPlan(app string, data []byte) (*plan.Plan, error) {
	r := &planReader{fields: fields{rest: data}}
	parts := readList(r, func() *plan.Part {
		return &plan.Part{
			Component: r.text(), Intent: r.text(), Sharing: plan.Sharing(r.text()),
			// Only their count was kept, which is all that a later plan compares.
			Instances: plan.Instances{IDs: topology.Span(0, int(r.number()))},
			Targets:   readList(r, r.target),
		}
	})
	failure := errors.Join(readList(r, func() error {
		intent := r.text()
		saved, err := placementRecord(r.bytes())
		for _, part := range parts {
			for _, pick := range saved.GetPicks() {
				if t := part.Target(cluster.IDOf(pick.Cluster)); t != nil && part.Intent == intent {
					t.Group = int(pick.Group)
				}
			}
		}
		return err
	})...)
	return plan.NewPlan(app, parts), errors.Join(r.err, failure)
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
			name, written, content := r.text(), format.Format(r.text()), r.bytes()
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
