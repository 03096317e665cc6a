package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Listen serves /healthz, /readyz and /metrics until ctx ends. They name no target, and need no credentials.
func (a *Agent) Listen(ctx context.Context, address string, more ...prometheus.Collector) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(a.metrics(), more...)...)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !a.connected.Load() {
			http.Error(w, "out of touch with Berth", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	a.Log.Info("serving health and metrics", "address", listener.Addr().String())
	return nil
}

func (a *Agent) metrics() []prometheus.Collector {
	counting := func(counts func(Status) bool) func() float64 {
		return func() (count float64) {
			for _, s := range a.reports.all() {
				if counts(s) {
					count++
				}
			}
			return count
		}
	}
	metrics := []prometheus.Collector{
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_agent_connected", Help: "Whether the agent is in touch with Berth."}, func() float64 {
			if a.connected.Load() {
				return 1
			}
			return 0
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_agent_held_targets", Help: "Targets of which a deletion is held back."},
			counting(func(s Status) bool { return s.Held })),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "berth_agent_drifts_total", Help: "Passes that undid drift."},
			func() float64 { return float64(a.drifts.Load()) }),
	}
	for _, state := range []State{Applying, Healthy, Failed} {
		options := prometheus.GaugeOpts{Name: "berth_agent_targets", Help: "Targets by state.", ConstLabels: prometheus.Labels{"state": string(state)}}
		metrics = append(metrics, prometheus.NewGaugeFunc(options, counting(func(s Status) bool { return s.State == state })))
	}
	return metrics
}
