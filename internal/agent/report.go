package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

const (
	defaultHeartbeat = 30 * time.Second
	reportTimeout    = 20 * time.Second
)

// reports holds the status of each target, and what Berth has heard of it.
type reports struct {
	news chan struct{}

	mu      sync.Mutex
	current map[Key]Status
	sent    map[Key]Status
	// asked counts the calls of sendAllAgain, and answered those that a complete report has followed.
	asked, answered int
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

// sendAllAgain is for a store that may not have heard, or that waits for the removal of a target
// which the agent never had.
func (r *reports) sendAllAgain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = map[Key]Status{}
	r.asked++
	signal(r.news)
}

// batch is what one report says.
type batch struct {
	statuses map[Key]Status
	// complete says that the cluster has no other target.
	complete bool
	asked    int
}

// next returns what Berth has not heard. A complete report waits until every target has a status.
func (r *reports) next(targets []Key) batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := batch{statuses: maps.Clone(r.current), asked: r.asked}
	b.complete = r.answered < r.asked && !slices.ContainsFunc(targets, func(key Key) bool { return r.current[key].State == "" })
	if !b.complete {
		maps.DeleteFunc(b.statuses, func(key Key, s Status) bool { return r.sent[key] == s })
	}
	return b
}

func (r *reports) heard(b batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b.asked != r.asked {
		return
	}
	maps.Copy(r.sent, b.statuses)
	if b.complete {
		r.answered = b.asked
	}
}

// report sends changes as they come, and a heartbeat when there are none. It ends when the
// connection or its credentials fail.
func (a *Agent) report(ctx context.Context, berth *client.Client) error {
	for failures := 0; ; {
		heartbeat, err := a.sendReport(ctx, berth)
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

// sendReport returns how long Berth may go without the next.
func (a *Agent) sendReport(ctx context.Context, berth *client.Client) (heartbeat time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	facts, err := a.Driver.Facts(ctx)
	if err != nil {
		return 0, err
	}
	a.mu.Lock()
	b := a.reports.next(slices.Collect(maps.Keys(a.workers)))
	a.mu.Unlock()
	request := &berthv1.ReportTargetsRequest{Cluster: a.Cluster, Complete: b.complete, KubeVersion: facts.KubeVersion, Allocatable: facts.Allocatable}
	for key, s := range b.statuses {
		request.Targets = append(request.Targets, &berthv1.TargetReport{
			App: key.App, Component: key.Component, Hash: s.Hash, State: string(s.State), Message: strings.ToValidUTF8(s.Message, ""),
		})
	}
	response, err := berth.ReportTargets(ctx, request)
	if err != nil {
		return 0, err
	}
	a.reports.heard(b)
	for key, s := range b.statuses {
		if s.State == Removed {
			a.wake(key)
		}
	}
	return cmp.Or(time.Duration(response.GetHeartbeatSeconds())*time.Second, defaultHeartbeat), nil
}
