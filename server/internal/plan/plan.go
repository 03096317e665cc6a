package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/fvbommel/sortorder"

	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/topology"
)

// Plan is what every cluster runs of one app. It is immutable, and holds all that a
// later plan needs to say what differs from it and why.
type Plan struct {
	// ID is a hash of the targets, and of nothing else.
	ID         string
	Parts      []*Part                         // by node, in natural order
	Placements map[string]*placement.Placement // by intent
}

// Part is the plan of one component.
type Part struct {
	Node    string
	Intent  string
	Sharing Sharing
	// Count is the number of instances that the node has.
	Count   int
	Targets []*Target // by cluster, in natural order
}

// Target is what one component runs on one cluster.
type Target struct {
	Cluster   placement.ClusterID
	Weight    uint32
	Instances topology.IDs
	Files     []File // by config set, name and instance
	// Hash covers Instances and the files' names and contents.
	Hash Hash
}

// Hash is a SHA-256.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// NoInstance is the Instance of a file that is the same for all of a target's instances.
const NoInstance topology.ID = -1

// File is one of a target's files, with what it was made from.
type File struct {
	*render.File
	Instance topology.ID
	Origin   *Origin
	// Values holds a digest of the value of each of Origin's References.
	Values []uint64
}

// Origin is what the files made from one template have in common.
type Origin struct {
	ConfigSet   string
	Ingredients []render.Ingredient
	References  []string

	template *render.Template // nil in a plan that was stored
}

// Path names the file within its target, as SET/FILE.
func (f File) Path() string { return f.Origin.ConfigSet + "/" + f.Name }

func compareFileNames(a, b File) int {
	return cmp.Or(sortorder.NaturalCompare(a.Origin.ConfigSet, b.Origin.ConfigSet), sortorder.NaturalCompare(a.Name, b.Name))
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// NewTarget returns a target with its hash.
func NewTarget(cluster placement.ClusterID, weight uint32, instances topology.IDs, files []File) *Target {
	content := binary.AppendUvarint(make([]byte, 0, 1024), uint64(len(instances)))
	for _, r := range instances {
		content = binary.AppendVarint(binary.AppendVarint(content, int64(r.First)), int64(r.Last))
	}
	for _, f := range files {
		content = binary.AppendVarint(content, int64(f.Instance))
		for _, text := range [...]string{f.Origin.ConfigSet, f.Name, string(f.Format), f.Hash} {
			content = appendText(content, text)
		}
	}
	return &Target{Cluster: cluster, Weight: weight, Instances: instances, Files: files, Hash: sha256.Sum256(content)}
}

// NewPlan returns a plan with its id.
func NewPlan(app string, parts []*Part, placements map[string]*placement.Placement) *Plan {
	const idBytes = 10 // short enough to copy by hand, and far too long to match by chance
	sum := sha256.New()
	field := appendText(nil, app)
	for _, part := range parts {
		field = binary.AppendUvarint(appendText(field, part.Node), uint64(len(part.Targets)))
		for _, t := range part.Targets {
			sum.Write(append(appendText(appendText(field, t.Cluster.Provider), t.Cluster.Name), t.Hash[:]...))
			field = slices.Grow(field[:0], 256)
		}
	}
	sum.Write(field)
	return &Plan{ID: hex.EncodeToString(sum.Sum(nil)[:idBytes]), Parts: parts, Placements: placements}
}

// Part returns the part for a node, or nil. A nil plan has none.
func (p *Plan) Part(node string) *Part {
	parts := p.parts()
	if i, ok := slices.BinarySearchFunc(parts, node, func(part *Part, node string) int {
		return sortorder.NaturalCompare(part.Node, node)
	}); ok {
		return parts[i]
	}
	return nil
}

func (p *Plan) parts() []*Part {
	if p == nil {
		return nil
	}
	return p.Parts
}

// TargetCount returns the number of targets in all parts.
func (p *Plan) TargetCount() (count int) {
	for _, part := range p.parts() {
		count += len(part.Targets)
	}
	return count
}

// Target returns the target on a cluster, or nil. A nil part has none.
func (p *Part) Target(cluster placement.ClusterID) *Target {
	targets := p.targets()
	if i, ok := slices.BinarySearchFunc(targets, cluster, func(t *Target, id placement.ClusterID) int {
		return t.Cluster.Compare(id)
	}); ok {
		return targets[i]
	}
	return nil
}

func (p *Part) targets() []*Target {
	if p == nil {
		return nil
	}
	return p.Targets
}

// seek drops the targets before cluster from a sorted list, and returns the one on it.
// Asking for clusters in order so costs one pass.
func seek(targets *[]*Target, cluster placement.ClusterID) *Target {
	for len(*targets) > 0 {
		first := (*targets)[0]
		if first.Cluster != cluster && first.Cluster.Compare(cluster) > 0 {
			return nil
		}
		if *targets = (*targets)[1:]; first.Cluster == cluster {
			return first
		}
	}
	return nil
}
