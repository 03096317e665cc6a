package agent

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
)

const (
	heartbeat     = 30 * time.Second
	reportTimeout = 20 * time.Second
)

// reports holds the status of each target, and what Berth has heard of it.
type reports struct {
	news chan struct{}

	mu      sync.Mutex
	current map[Key]Status
	sent    map[Key]Status
}

func newReports() *reports {
	return &reports{news: make(chan struct{}, 1), current: map[Key]Status{}, sent: map[Key]Status{}}
}

// put reports whether the status is new.
func (r *reports) put(key Key, s Status) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current[key] == s {
		return false
	}
	r.current[key] = s
	signal(r.news)
	return true
}

func (r *reports) last(key Key) Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current[key]
}

func (r *reports) all() map[Key]Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.current)
}

func (r *reports) delivered(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sent[key] == r.current[key]
}

func (r *reports) drop(key Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.current, key)
	delete(r.sent, key)
}

// sendAllAgain is for a store that may not have heard, or may have forgotten.
func (r *reports) sendAllAgain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = map[Key]Status{}
	signal(r.news)
}

// unsent returns what Berth has not heard, and a function to call once it has.
func (r *reports) unsent() (changes map[Key]Status, heard func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changes, sent := maps.Clone(r.current), r.sent
	maps.DeleteFunc(changes, func(key Key, s Status) bool { return sent[key] == s })
	return changes, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.Copy(sent, changes) // After sendAllAgain this map is no longer in use, as is right.
	}
}

// report sends changes as they come, and a heartbeat when there are none. It ends when the
// connection or its credentials fail.
func (a *Agent) report(ctx context.Context, berth *client.Client) error {
	for failures := 0; ; {
		err := a.sendReport(ctx, berth)
		if code := status.Code(err); ctx.Err() != nil || code == codes.Unavailable || code == codes.Unauthenticated {
			return err
		}
		if err != nil {
			a.Log.Warn("cannot report", "error", status.Convert(err).Message())
			sleep(ctx, backoff(failures))
			failures++
			continue
		}
		failures = 0
		sleep(ctx, pause)
		select {
		case <-ctx.Done():
			return nil
		case <-a.reports.news:
		case <-time.After(heartbeat):
		}
	}
}

func (a *Agent) sendReport(ctx context.Context, berth *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if _, err := a.Driver.Facts(ctx); err != nil {
		return err
	}
	changes, heard := a.reports.unsent()
	heard()
	for key, s := range changes {
		if s.State == Removed {
			a.wake(key)
		}
	}
	return nil
}
