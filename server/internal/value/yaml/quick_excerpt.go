package yaml

import (
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// Starting the library costs what parsing about a hundred bytes or ten values does, so a file
// that is mostly excerpts is better given to it whole.
const (
	freeExcerpts     = 64
	bytesPerExcerpt  = 128
	valuesPerExcerpt = 10
)

// leaf reads a scalar or a flow collection inside a collection at column parent, and what
// is left of its last line. The library reads one that quick cannot.
func (q *quick) leaf(parent int) (*value.Value, error) {
	before, counted := q.position, q.counts
	v, err := q.simpleLeaf(parent)
	if err == nil && q.indent <= parent || problem.ClassOf(err) == problem.Exhausted {
		return v, err
	}
	if q.excerpts++; parent == documentEnd || q.excerpts > freeExcerpts+q.at/bytesPerExcerpt {
		return nil, errUnusual
	}
	q.position, q.counts = before, counted
	return q.excerpt(parent)
}

func (q *quick) simpleLeaf(parent int) (*value.Value, error) {
	if c := q.byteAt(q.at); c == '|' || c == '>' {
		return q.blockScalar(parent)
	}
	v, err := q.inline(false)
	if err != nil {
		return nil, err
	}
	if !q.lineIsDone() {
		return nil, errUnusual
	}
	q.nextLine()
	return v, nil
}

// excerpt gives the library the lines of one leaf, as the only item of a list at column parent.
func (q *quick) excerpt(parent int) (*value.Value, error) {
	start, at := q.at, q.valueStart().Pos()
	line, column := q.cursor.Seek(start)
	// A closing bracket is often indented no further than the key.
	for q.nextLine(); q.indent > parent || q.byteAt(q.at) == ']' || q.byteAt(q.at) == '}'; {
		q.nextLine()
	}
	src := strings.Repeat(" ", parent) + "-\n" + strings.Repeat(" ", column-1) + q.src[start:q.lineStart]
	size := estimateValues(src, smallParse)
	// A counting pass is there to refuse quickly, so it gets no more from the library than one small parse.
	if q.libraryWork += size + valuesPerExcerpt; size > smallParse || q.batch == value.Discard && q.libraryWork > smallParse {
		return nil, errUnusual
	}
	var roots []*goyaml.Node
	err := q.load(src, "", func(root *goyaml.Node) error {
		roots = append(roots, root)
		return nil
	})
	if err != nil || len(roots) != 1 || len(roots[0].Content) != 1 {
		return nil, errUnusual
	}
	leaf := roots[0].Content[0]
	if leaf.Kind != goyaml.ScalarNode && leaf.Style&goyaml.FlowStyle == 0 || !moveDown(leaf, line-2) {
		return nil, errUnusual
	}
	leaf.Line, leaf.Column = at.Line, at.Column
	return q.node(leaf)
}

// moveDown adds to the line of each node. It fails on an anchor, which the rest of the file may need.
func moveDown(n *goyaml.Node, lines int) bool {
	if n.Line += lines; n.Anchor != "" {
		return false
	}
	for _, child := range n.Content {
		if !moveDown(child, lines) {
			return false
		}
	}
	return true
}
