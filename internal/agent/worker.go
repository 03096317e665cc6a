package agent

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

const (
	// patience is how long a fault may last before it fails its target, which can stop a rollout.
	patience = 15 * time.Second
	// resync is the longest time between two passes, in case a change went unnoticed.
	resync = 10 * time.Minute
	// A pass is followed by a pause, so that a burst of events makes one more. The longer one
	// slows a fight with a controller that keeps changing a field back.
	pause, pauseAfterDrift = 100 * time.Millisecond, 2 * time.Second
)

// worker makes the passes over one target.
type worker struct {
	*Agent
	key    Key
	wakeUp chan struct{}

	faults      int
	faultySince time.Time
	drifted     Status // of the last pass that undid drift
}

func (w *worker) run(ctx context.Context) {
	for again := resync; ; {
		select {
		case <-ctx.Done():
			return
		case <-w.wakeUp:
		case <-time.After(again):
		}
		if w.served.Load() == nil {
			continue
		}
		result := w.pass(ctx)
		if ctx.Err() != nil {
			return
		}
		w.publish(result.Status)
		if result.State == Removed && w.reports.delivered(w.key) {
			if w.retire(ctx) {
				return
			}
			result.Again = longestBackoff
		}
		again = cmp.Or(result.Again, resync)
		if result.Drifted {
			sleep(ctx, pauseAfterDrift)
		}
		sleep(ctx, pause)
	}
}

func (w *worker) pass(ctx context.Context) Result {
	w.slots <- struct{}{}
	defer func() { <-w.slots }()
	served := w.served.Load()
	result, err := w.Driver.Sync(ctx, w.key, served)
	if target := served.Targets[w.key]; target != nil {
		result.Hash = target.GetHash()
	}
	if err != nil {
		if w.faults == 0 || result.Hash != w.reports.last(w.key).Hash {
			w.faults, w.faultySince = 0, time.Now()
		}
		result.State, result.Message = Applying, err.Error()
		if time.Since(w.faultySince) >= patience {
			result.State = Failed
		}
	}
	if err == nil && result.State != Failed {
		w.faults = 0
		return result
	}
	if w.faults == 0 {
		w.faultySince = time.Now()
	}
	result.Again = max(result.Again, backoff(w.faults))
	w.faults++
	return result
}

// publish logs and reports a status that is news. Drift stays in it until the target changes.
func (w *worker) publish(s Status) {
	if s.Drifted {
		w.drifts.Add(1)
		w.drifted = s
	} else if w.drifted.Drifted && w.drifted.Hash == s.Hash && s.State != Removed {
		s.Drifted, s.Message = true, cmp.Or(s.Message, w.drifted.Message)
	}
	if !w.reports.put(w.key, s) {
		return
	}
	level := slog.LevelInfo
	if s.State == Failed || s.Held || s.Drifted {
		level = slog.LevelWarn
	}
	w.Log.Log(context.Background(), level, "target "+string(s.State), "target", w.key.String(), "hash", s.Hash[:min(len(s.Hash), 12)], "message", s.Message)
}

// retire ends the work on a removed target, unless it is served again.
func (w *worker) retire(ctx context.Context) bool {
	if err := w.Driver.Forget(ctx, w.key); err != nil {
		w.Log.Warn("cannot drop the record of a removed target", "target", w.key.String(), "error", err)
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.served.Load().Targets[w.key] != nil {
		return false
	}
	delete(w.workers, w.key)
	w.reports.drop(w.key)
	return true
}
