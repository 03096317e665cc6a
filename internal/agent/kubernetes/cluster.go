// Package kubernetes is the driver of berth-agent. It applies targets to a cluster with
// server-side apply, judges their health, undoes drift, and prunes from an inventory that it
// keeps in the cluster.
//
// A pass over a target never waits: it does what is due and says what it waits for, and a watch
// calls for the next. Every deletion goes through pass.delete, which holds all the guards.
package kubernetes

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/agent"
)

const (
	fieldManager = "berth"

	// managedLabel lets the watches leave out all other objects. It is never a reason to delete one.
	managedLabel     = "berth.io/managed"
	targetAnnotation = "berth.io/target"

	requestTimeout = time.Minute
	nodesInterval  = 5 * time.Minute
)

// Options configure a Cluster.
type Options struct {
	// Namespace holds the inventory.
	Namespace string
	// DefaultNamespace is for objects that name none, in a file that has none.
	DefaultNamespace string
	// HealthTimeout is how long a target may take to become healthy.
	HealthTimeout time.Duration
	Log           *slog.Logger
}

// Cluster is an [agent.Driver].
type Cluster struct {
	Options
	// Requests counts the calls to the API server.
	Requests *prometheus.CounterVec

	client    client.Client
	discovery discovery.ServerVersionInterface
	inventory *inventory
	watches   *watches

	allocatable map[string]string
	nodesReadAt time.Time

	mu        sync.Mutex
	manifests map[agent.Key]parsed
	progress  map[agent.Key]*progress
}

type parsed struct {
	target   *berthv1.Target
	manifest func() *manifest
}

// New returns a driver for the cluster that config reaches. It does not call it yet.
func New(config *rest.Config, options Options) (*Cluster, error) {
	c := &Cluster{
		Options: options, manifests: map[agent.Key]parsed{}, progress: map[agent.Key]*progress{},
		Requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_agent_kubernetes_requests_total", Help: "Calls to the API server, dry runs included.",
		}, []string{"method"}),
	}
	config = rest.CopyConfig(config)
	config.UserAgent = "berth-agent"
	config.QPS = -1                                      // The API server limits its callers itself.
	config.WarningHandlerWithContext = rest.NoWarnings{} // A warning may quote a Secret.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.InstrumentRoundTripperCounter(c.Requests, next)
	})
	watcher, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	if c.client, err = client.New(config, client.Options{FieldOwner: fieldManager}); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return nil, err
	}
	c.inventory = &inventory{client: c.client, namespace: options.Namespace}
	c.watches = &watches{client: watcher, mapper: c.client.RESTMapper()}
	return c, nil
}

// Open implements [agent.Driver].
func (c *Cluster) Open(ctx context.Context, wake func(agent.Key)) (agent.Trust, []agent.Key, error) {
	c.inventory.wake = wake
	c.watches.open(ctx, func(changed ref) {
		if owner, owned := c.inventory.ownerOf(changed); owned {
			wake(owner)
		}
	})
	trust, keys, err := c.inventory.load(ctx)
	if err != nil {
		return trust, nil, fmt.Errorf("reading the inventory in the namespace %s: %w", c.Namespace, err)
	}
	return trust, keys, nil
}

// Remember implements [agent.Driver].
func (c *Cluster) Remember(ctx context.Context, trust agent.Trust) error {
	return c.inventory.saveTrust(ctx, trust)
}

// Forget implements [agent.Driver].
func (c *Cluster) Forget(ctx context.Context, key agent.Key) error {
	c.mu.Lock()
	delete(c.manifests, key)
	delete(c.progress, key)
	c.mu.Unlock()
	c.watches.set(key, nil)
	return c.inventory.forget(ctx, key)
}

// manifestOf parses each version of a target once.
func (c *Cluster) manifestOf(key agent.Key, target *berthv1.Target) *manifest {
	c.mu.Lock()
	known := c.manifests[key]
	if known.target != target {
		known = parsed{target, sync.OnceValue(func() *manifest { return parse(target, c.DefaultNamespace) })}
		c.manifests[key] = known
	}
	c.mu.Unlock()
	return known.manifest()
}

// Facts implements [agent.Driver].
func (c *Cluster) Facts(ctx context.Context) (agent.Facts, error) {
	info, err := c.discovery.ServerVersion()
	if err != nil {
		return agent.Facts{}, fmt.Errorf("asking the API server for its version: %w", err)
	}
	if time.Since(c.nodesReadAt) > nodesInterval {
		c.nodesReadAt = time.Now()
		if allocatable, err := c.sumNodes(ctx); err != nil {
			c.Log.Warn("cannot add up the nodes' resources", "error", err)
		} else {
			c.allocatable = allocatable
		}
	}
	return agent.Facts{KubeVersion: info.GitVersion, Allocatable: c.allocatable}, nil
}

// sumNodes adds up CPU, memory and extended resources, such as GPUs, over the nodes that take new Pods.
func (c *Cluster) sumNodes(ctx context.Context) (map[string]string, error) {
	const pageSize = 100
	total := corev1.ResourceList{}
	for token, more := "", true; more; more = token != "" {
		var nodes corev1.NodeList
		if err := c.client.List(ctx, &nodes, client.Limit(pageSize), client.Continue(token)); err != nil {
			return nil, err
		}
		for _, node := range nodes.Items {
			for name, quantity := range node.Status.Allocatable {
				if counts := name == corev1.ResourceCPU || name == corev1.ResourceMemory || strings.Contains(string(name), "/"); counts && !node.Spec.Unschedulable {
					quantity.Add(total[name])
					total[name] = quantity
				}
			}
		}
		token = nodes.Continue
	}
	allocatable := map[string]string{}
	for name, quantity := range total {
		allocatable[string(name)] = quantity.String()
	}
	return allocatable, nil
}
