package kubernetes

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-io/berth/internal/agent"
)

// watches follows the resourceVersion of every applied object, with one watch for each kind in
// use. That is how an idle agent notices drift without a single call.
type watches struct {
	client metadata.Interface
	mapper meta.RESTMapper

	ctx     context.Context
	changed func(ref)

	mu      sync.Mutex
	needs   map[agent.Key]resources
	running map[schema.GroupKind]kindWatch
}

type resources map[schema.GroupKind]schema.GroupVersionResource

type kindWatch struct {
	resource schema.GroupVersionResource
	store    cache.Store
	stop     context.CancelFunc
}

func (w *watches) open(ctx context.Context, changed func(ref)) {
	w.ctx, w.changed = ctx, changed
	w.needs, w.running = map[agent.Key]resources{}, map[schema.GroupKind]kindWatch{}
}

// set says which objects a target has, and starts and stops watches to suit.
func (w *watches) set(key agent.Key, objects []ref) {
	kinds := resources{}
	for _, object := range objects {
		if _, known := kinds[object.groupKind()]; known {
			continue
		}
		// A kind that cannot be watched is read at each pass.
		if mapping, err := w.mapper.RESTMapping(object.groupKind()); err == nil {
			kinds[object.groupKind()] = mapping.Resource
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.needs[key] = kinds; len(kinds) == 0 {
		delete(w.needs, key)
	}
	all := resources{}
	for _, needed := range w.needs {
		maps.Copy(all, needed)
	}
	maps.Copy(all, kinds)
	for kind, running := range w.running {
		if all[kind] != running.resource {
			running.stop()
			delete(w.running, kind)
		}
	}
	for kind, resource := range all {
		if _, running := w.running[kind]; !running {
			w.running[kind] = w.start(kind, resource)
		}
	}
}

func (w *watches) start(kind schema.GroupKind, resource schema.GroupVersionResource) kindWatch {
	notify := func(item any) {
		if name, err := cache.DeletionHandlingObjectToName(item); err == nil {
			w.changed(ref{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name})
		}
	}
	objects := w.client.Resource(resource)
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = managedLabel
				return objects.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = managedLabel
				return objects.Watch(ctx, options)
			},
		},
		Transform: func(item any) (any, error) {
			if full, ok := item.(*metav1.PartialObjectMetadata); ok {
				full.ObjectMeta = metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion}
			}
			return item, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, item any) { notify(item) }},
	})
	ctx, stop := context.WithCancel(w.ctx)
	go informer.RunWithContext(ctx)
	return kindWatch{resource: resource, store: store, stop: stop}
}

// version returns the resourceVersion that was last seen of an object, or nothing.
func (w *watches) version(object ref) string {
	w.mu.Lock()
	running, ok := w.running[object.groupKind()]
	w.mu.Unlock()
	if !ok {
		return ""
	}
	item, _, _ := running.store.GetByKey(cache.NewObjectName(object.Namespace, object.Name).String())
	if seen, ok := item.(*metav1.PartialObjectMetadata); ok {
		return seen.ResourceVersion
	}
	return ""
}
