package state

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
)

var (
	// deployments holds what can be said of each deployment without compiling it.
	deployments       = newTable("deployments", "deployment", keepOnUse, decodeJSON[DeploymentSummary])
	deploymentSources = newTable("deployment-sources", "deployment", keepCompiled, compileStoredDeployment)
	// deploymentsByTemplate has an empty record for each template_name and id.
	deploymentsByTemplate = newTable("deployment-templates", "deployment", keepBytes, decodeText)
)

// DeploymentSummary describes a stored deployment.
type DeploymentSummary struct {
	ID           string `json:"-"`
	TemplateName string `json:"templateName,omitempty"`
	Dialect      string `json:"dialect"`
	Nodes        int    `json:"nodes"`
	// Revision is the last write that loaded it, scaled it or deleted one of its nodes.
	Revision Revision `json:"revision"`
}

// Deployment returns a deployment with its instances and attributes as they are in s.
func (s *Snapshot) Deployment(id string) (*topology.View, error) {
	compiled, _, err := deploymentSources.Load(s, id)
	if err != nil {
		return nil, err
	}
	state := &instanceState{snapshot: s}
	state.view = topology.View{Deployment: compiled, ID: id, State: state}
	return &state.view, nil
}

// DeploymentSummary returns the summary of a deployment that must exist.
func (s *Snapshot) DeploymentSummary(id string) (DeploymentSummary, error) {
	summary, _, err := deployments.Load(s, id)
	summary.ID = id
	return summary, err
}

// Deployments yields in order the deployments whose ids follow after.
func (s *Snapshot) Deployments(after string) iter.Seq2[DeploymentSummary, error] {
	return func(yield func(DeploymentSummary, error) bool) {
		for found := range deployments.Scan(s, "", after) {
			if !yield(s.DeploymentSummary(found.Name)) {
				return
			}
		}
	}
}

// DeploymentCount returns the number of deployments.
func (s *Snapshot) DeploymentCount() int { return deployments.Len(s) }

// DeploymentSource returns what a deployment was compiled from, even if it no longer compiles.
func (s *Snapshot) DeploymentSource(id string) (*DeploymentSource, error) {
	found, err := deploymentSources.Find(s, id)
	if err != nil {
		return nil, err
	}
	data, err := found.Data()
	if err != nil {
		return nil, err
	}
	return decodeDeploymentSource(data)
}

// CheckDeploymentRevision enforces a request's ifRevision.
func (s *Snapshot) CheckDeploymentRevision(id string, want *int64) error {
	return deployments.CheckRevision(s, id, want)
}

// PutDeployment stores a deployment. An update keeps the instances and attributes of the
// nodes that remain, and warns where it cannot.
func (tx *Tx) PutDeployment(id string, next *CompiledDeployment) (Outcome, problem.List, error) {
	outcome, warnings, err := tx.replaceDeployment(id, next)
	if err == nil && outcome != Unchanged {
		nodes := len(next.Nodes())
		tx.Emit(deploymentEvent(outcome.String(), id, fmt.Sprintf("loaded %d nodes", nodes), "nodes", strconv.Itoa(nodes)))
	}
	return outcome, warnings, err
}

func (tx *Tx) replaceDeployment(id string, next *CompiledDeployment) (Outcome, problem.List, error) {
	var before *topology.View
	if _, exists := deploymentSources.Get(tx.Snapshot, id); exists {
		// If what is stored no longer compiles, its instances are kept as they are.
		before, _ = tx.Deployment(id)
	}
	outcome := deploymentSources.Put(tx, id, next.data, next.Deployment)
	if outcome == Unchanged {
		return outcome, nil, nil
	}
	var warnings problem.List
	if before != nil {
		var changes topology.Changes
		changes, warnings = before.Update(next.Deployment)
		if err := tx.changeInstances(id, changes); err != nil {
			return outcome, nil, err
		}
	}
	tx.forgetTemplateName(id)
	template := next.Template()
	if template.Name != "" {
		deploymentsByTemplate.PutData(tx, joinKey(template.Name, id), nil)
	}
	summary := DeploymentSummary{ID: id, TemplateName: template.Name, Dialect: template.Dialect, Nodes: len(next.Nodes())}
	return outcome, warnings, tx.stampDeployment(summary)
}

func (tx *Tx) stampDeployment(summary DeploymentSummary) error {
	summary.Revision = tx.NextRevision()
	_, err := deployments.PutJSON(tx, summary.ID, summary)
	return err
}

func (tx *Tx) forgetTemplateName(id string) {
	if found, ok := deployments.Get(tx.Snapshot, id); ok {
		if summary, err := found.Value(); err == nil {
			deploymentsByTemplate.Delete(tx, joinKey(summary.TemplateName, id))
		}
	}
}

// DeleteDeployment removes a deployment with its instances, unless an app names it.
func (tx *Tx) DeleteDeployment(id string) error {
	if _, err := deployments.Find(tx.Snapshot, id); err != nil {
		return err
	}
	if err := checkUnused(tx.Snapshot, Ref{Kind: KindDeployment, Name: id}); err != nil {
		return err
	}
	tx.forgetTemplateName(id)
	deployments.Delete(tx, id)
	deploymentSources.Delete(tx, id)
	instancePools.DeleteUnder(tx, under(id))
	instanceReports.DeleteUnder(tx, under(id))
	tx.Emit(deploymentEvent(Deleted.String(), id, "deleted with its instances"))
	return nil
}

// NodeDeletion is a request to delete a node, and the work that was done for it so far.
type NodeDeletion struct {
	Deployment, Node string
	Cascade          bool

	from *topology.Deployment
	next *CompiledDeployment
	gone []string
}

// Prepare compiles the deployment without the node. DeleteNode does that itself if it
// must, but in the write queue.
func (d *NodeDeletion) Prepare(s *Snapshot) error {
	view, err := s.Deployment(d.Deployment)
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
	source, err := s.DeploymentSource(d.Deployment)
	if err != nil {
		return err
	}
	source.Removed = next.Removed()
	data, err := source.encode()
	if err != nil {
		return err
	}
	d.from, d.next, d.gone = view.Deployment, &CompiledDeployment{Deployment: next, data: data}, topology.Names(gone)
	return nil
}

// DeleteNode removes a node with its instances, unless an app names it, and returns the
// nodes that went.
func (tx *Tx) DeleteNode(d *NodeDeletion) ([]string, error) {
	if err := d.Prepare(tx.Snapshot); err != nil {
		return nil, err
	}
	for _, name := range d.gone {
		if err := checkUnused(tx.Snapshot, nodeRef(d.Deployment, name)); err != nil {
			return nil, err
		}
	}
	if _, _, err := tx.replaceDeployment(d.Deployment, d.next); err != nil {
		return nil, err
	}
	message := fmt.Sprintf("deleted node %q", d.Node)
	if len(d.gone) > 1 {
		message += fmt.Sprintf(" and %d that needed it", len(d.gone)-1)
	}
	tx.Emit(deploymentEvent("node_deleted", d.Deployment, message, "node", d.Node, "nodes", strconv.Itoa(len(d.gone))))
	return d.gone, nil
}

// deploymentEvent takes its details as pairs of key and value, and leaves out empty ones.
func deploymentEvent(verb, id, message string, details ...string) Event {
	event := Event{Type: "deployment." + verb, Kind: KindDeployment, Name: id, Message: message, Details: map[string]string{}}
	for i := 0; i+1 < len(details); i += 2 {
		if details[i+1] != "" {
			event.Details[details[i]] = details[i+1]
		}
	}
	return event
}
