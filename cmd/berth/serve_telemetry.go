package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc/grpclog"

	"github.com/berth-io/berth/internal/flags"
)

const traceFlushTimeout = 3 * time.Second

// gRPC and its gateway write lines of their own to stderr, mostly about callers that have gone,
// which would break a JSON log. Their logger can be set only before any use of gRPC.
func init() {
	if os.Getenv("GRPC_GO_LOG_SEVERITY_LEVEL") == "" {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	}
}

// traceOptions are the flags that send a server's traces to a collector.
type traceOptions struct {
	endpoint string
	sample   float64
}

func (o *traceOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.endpoint, "trace-endpoint", "", "`URL` of a collector that takes OTLP over gRPC; turns on traces")
	flags.Float64Var(&o.sample, "trace-sample", 1, "`share` of calls to trace, of those whose caller has not decided")
}

func (o *traceOptions) validate() error {
	if inRange := o.sample >= 0 && o.sample <= 1; !inRange {
		return errors.New("--trace-sample must be from 0 to 1")
	}
	if u, err := url.Parse(o.endpoint); o.endpoint != "" && (err != nil || u.Port() == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--trace-endpoint must be https://HOST:PORT, or http://HOST:PORT for no TLS")
	}
	return nil
}

// open does not connect: a collector that is down must not keep a server from starting.
func (o *traceOptions) open(ctx context.Context, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot send traces", "error", err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "berth"), attribute.String("service.version", flags.Version())),
		resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("describing the service for traces: %w", err)
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(o.endpoint))
	if err != nil {
		return nil, fmt.Errorf("--trace-endpoint: %w", err)
	}
	return sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter), sdktrace.WithResource(service),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(o.sample))),
	), nil
}

func flushTraces(ctx context.Context, provider *sdktrace.TracerProvider, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), traceFlushTimeout)
	defer cancel()
	if err := provider.Shutdown(ctx); err != nil {
		log.Warn("cannot send the last traces", "error", err)
	}
}
