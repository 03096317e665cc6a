package deployment

import (
	"fmt"
	"strconv"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/topology"
)

// NodeDeletion is a request to delete a node, and the work that was done for it so far.
type NodeDeletion struct {
	Deployment, Node string
	Cascade          bool

	from *topology.Deployment
	next *Compiled
	gone []string
}

// Prepare compiles the deployment without the node. DeleteNode does that itself if it
// must, but in the write queue.
func (d *NodeDeletion) Prepare(s *db.Snapshot) error {
	view, err := Get(s, d.Deployment)
	if err != nil || view.Deployment == d.from {
		return err
	}
	node, err := view.Node(d.Node)
	if err != nil {
		return err
	}
	next, gone, err := view.Without(node, d.Cascade)
	if err != nil {
		return err
	}
	source, err := SourceOf(s, d.Deployment)
	if err != nil {
		return err
	}
	source.Removed = next.Removed()
	d.from, d.next, d.gone = view.Deployment, &Compiled{Deployment: next, record: source.toStored()}, topology.Names(gone)
	return nil
}

// DeleteNode removes a node with its instances, unless an app names it, and returns the
// nodes that went.
func DeleteNode(tx *db.Tx, catalog *resource.Catalog, d *NodeDeletion) ([]string, error) {
	if err := d.Prepare(tx.Snapshot); err != nil {
		return nil, err
	}
	for _, name := range d.gone {
		if err := catalog.CheckUnused(tx.Snapshot, NodeKindName, func(other string) bool { return other == NodeName(d.Deployment, name) }); err != nil {
			return nil, err
		}
	}
	replace(tx, d.Deployment, d.next)
	message := fmt.Sprintf("deleted node %q", d.Node)
	if len(d.gone) > 1 {
		message += fmt.Sprintf(" and %d that needed it", len(d.gone)-1)
	}
	tx.Emit(event("node_deleted", d.Deployment, message, "node", d.Node, "nodes", strconv.Itoa(len(d.gone))))
	return d.gone, nil
}
