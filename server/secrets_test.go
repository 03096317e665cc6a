package server_test

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func (g *guarded) replaceCallers(t *testing.T, text string) {
	t.Helper()
	if err := os.Rename(berthtest.WriteFile(t, "new.yaml", text), g.config.CallersFile); err != nil {
		t.Fatal(err)
	}
}

func TestCallersReload(t *testing.T) {
	t.Parallel()
	var log berthtest.Log
	g := startGuarded(t, server.Config{Logger: log.Logger(slog.LevelDebug)})
	old, renewed := g.withToken(t, "token-of-the-reader"), g.withToken(t, "token-that-was-renewed")
	stream, err := reflectionpb.NewServerReflectionClient(old.conn).ServerReflectionInfo(old.ctx)
	if err != nil {
		t.Fatal(err)
	}
	ask := func() error {
		_ = stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}})
		_, err := stream.Recv()
		return err
	}

	g.replaceCallers(t, "callers:\n  - {name: reader, role: raeder, token: token-that-was-renewed}\n")
	berthtest.Eventually(t, "the bad file is reported", func() bool { return strings.Contains(log.String(), "callers.yaml:2:26: the role") })
	if _, metrics := berthtest.Do(t, old.http, old.request(t, http.MethodGet, "/metrics", nil)); !strings.Contains(metrics, `berth_reload_failing{files="callers"} 1`) {
		t.Errorf("after a bad file, /metrics says %.300s", metrics)
	}
	if err := ask(); err != nil {
		t.Errorf("a bad file ended a stream: %v", err)
	}

	g.replaceCallers(t, "callers:\n  - {name: reader, role: reader, token: token-that-was-renewed}\n")
	berthtest.Eventually(t, "the new token works", func() bool { return renewed.rest(t, http.MethodGet, "/metrics", "") == nil })
	berthtest.WantError(t, old.rest(t, http.MethodGet, "/metrics", ""), codes.Unauthenticated, "CREDENTIALS_UNKNOWN")
	berthtest.WantError(t, ask(), codes.Unauthenticated, "CREDENTIALS_UNKNOWN")
	if strings.Contains(log.String(), "token-") {
		t.Errorf("the log holds a token:\n%s", &log)
	}
}

func TestCertificatesReload(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, server.Config{})
	reach := func(v *visitor) error {
		_, err := healthpb.NewHealthClient(v.conn).Check(v.ctx, &healthpb.HealthCheckRequest{})
		return errors.Join(err, v.rest(t, http.MethodGet, "/metrics", ""))
	}
	connected := g.withCertificate(t, "reader")
	if err := reach(connected); err != nil {
		t.Fatal(err)
	}

	next := berthtest.NewAuthority(t)
	own, client := next.Issue(t, "server"), next.Issue(t, "reader")
	if err := errors.Join(os.Rename(own.CertFile, g.config.TLSCertFile), os.Rename(own.KeyFile, g.config.TLSKeyFile),
		os.Rename(next.CertFile, g.config.TLSClientCAFile)); err != nil {
		t.Fatal(err)
	}
	berthtest.Eventually(t, "the new certificates work", func() bool { return reach(g.visit(t, next.ClientTLS(client), "")) == nil })
	if err := reach(connected); err != nil {
		t.Errorf("an open connection broke: %v", err)
	}
	if g.visit(t, next.ClientTLS(g.authority.Issue(t, "reader")), "").rest(t, http.MethodGet, "/metrics", "") == nil {
		t.Error("the former authority is still trusted")
	}
}

func TestUnusableSecretsStopTheStart(t *testing.T) {
	authority := berthtest.NewAuthority(t)
	own, other := authority.Issue(t, "server"), authority.Issue(t, "other")
	callers := berthtest.WriteFile(t, "callers.yaml", guardedCallers)
	for want, config := range map[string]server.Config{
		"are not a certificate and its key": {TLSCertFile: own.CertFile, TLSKeyFile: other.KeyFile},
		"holds no certificate":              {TLSCertFile: own.CertFile, TLSKeyFile: own.KeyFile, TLSClientCAFile: callers, CallersFile: callers},
		"no such file":                      {CallersFile: callers + ".missing"},
		"without --tls-client-ca":           {CallersFile: callers},
	} {
		if _, err := server.New(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
