// Package agent is what Berth's agents share. It follows one cluster's targets, decides whether
// the store may be believed about what it lacks, has a [Driver] bring each target in step, and
// reports how that went.
//
// It imports nothing of Kubernetes. The drivers are its subpackages folder and kubernetes.
package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// Key names a target of the agent's cluster.
type Key struct {
	App       string `json:"app"`
	Component string `json:"component"`
}

func (k Key) String() string { return k.App + "/" + k.Component }

// Served is what Berth serves at one moment. It never changes.
type Served struct {
	Targets map[Key]*berthv1.Target
	// Hold says why nothing may be deleted, and what a person can do. It is empty if deleting is safe.
	Hold string
}

// State is how far a target has come.
type State string

// The states that an agent reports.
const (
	Applying State = "applying"
	Healthy  State = "healthy"
	Failed   State = "failed"
	Removed  State = "removed"
)

// Status is what an agent says of a target. Message is logged and reported, so it holds no secret.
type Status struct {
	Hash    string
	State   State
	Message string
	// Drifted says that someone changed this version of the target, and the agent changed it back.
	Drifted bool
	// Held says that something would be deleted, but for Served.Hold.
	Held bool
}

// Result is the outcome of one pass over a target.
type Result struct {
	Status
	// Again is when to make the next pass, if nothing calls for one sooner. Zero leaves it to the agent.
	Again time.Duration
}

// Facts describe a cluster. A machine without Kubernetes has none.
type Facts struct {
	KubeVersion string
	Allocatable map[string]string
}

// Driver is the place that targets are put in.
type Driver interface {
	// Open reads what earlier runs left: what they knew of the store, and the targets that they
	// applied. Until ctx ends, the driver may call wake to ask for a pass over a target.
	Open(ctx context.Context, wake func(Key)) (Trust, []Key, error)
	// Remember stores what is known of the store, for the next run.
	Remember(ctx context.Context, trust Trust) error
	// Sync makes one pass: it applies the target, or removes it if it is not served. Passes over
	// different targets run at once. An error is a fault that may pass; a lasting one is Failed.
	Sync(ctx context.Context, key Key, served *Served) (Result, error)
	// Forget drops the record of a target, once Berth has heard that it is Removed.
	Forget(ctx context.Context, key Key) error
	// Facts fails if the place cannot be reached. The agent then reports nothing, and so falls silent.
	Facts(ctx context.Context) (Facts, error)
}

// List joins names for a message, and counts those after the first few.
func List(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
