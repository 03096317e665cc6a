package server_test

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func (g *guarded) replaceCallers(t *testing.T, text string) {
	t.Helper()
	require.NoError(t, os.Rename(berthtest.WriteFile(t, "new.yaml", text), g.config.CallersFile))
}

func TestCallersReload(t *testing.T) {
	t.Parallel()
	var log berthtest.Log
	g := startGuarded(t, server.Config{Logger: log.Logger(slog.LevelDebug)})
	old, renewed := g.withToken(t, "token-of-the-reader"), g.withToken(t, "token-that-was-renewed")
	stream, err := reflectionpb.NewServerReflectionClient(old.conn).ServerReflectionInfo(old.ctx)
	require.NoError(t, err)
	ask := func() error {
		_ = stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}})
		_, err := stream.Recv()
		return err
	}

	g.replaceCallers(t, "callers:\n  - {name: reader, role: raeder, token: token-that-was-renewed}\n")
	berthtest.Eventually(t, "the bad file is reported", func() bool { return strings.Contains(log.String(), "callers.yaml:2:26: the role") })
	_, metrics := berthtest.Do(t, old.http, old.request(t, http.MethodGet, "/metrics", nil))
	assert.Contains(t, metrics, `berth_reload_failing{files="callers"} 1`)
	assert.NoError(t, ask(), "a bad file ended a stream")

	g.replaceCallers(t, "callers:\n  - {name: reader, role: reader, token: token-that-was-renewed}\n")
	berthtest.Eventually(t, "the new token works", func() bool { return renewed.rest(t, http.MethodGet, "/metrics", "") == nil })
	berthtest.WantError(t, old.rest(t, http.MethodGet, "/metrics", ""), codes.Unauthenticated, "CREDENTIALS_UNKNOWN")
	berthtest.WantError(t, ask(), codes.Unauthenticated, "CREDENTIALS_UNKNOWN")
	assert.NotContains(t, log.String(), "token-")
}

func TestCertificatesReload(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, server.Config{})
	reach := func(v *visitor) error {
		_, err := healthpb.NewHealthClient(v.conn).Check(v.ctx, &healthpb.HealthCheckRequest{})
		return errors.Join(err, v.rest(t, http.MethodGet, "/metrics", ""))
	}
	connected := g.withCertificate(t, "reader")
	require.NoError(t, reach(connected))

	next := berthtest.NewAuthority(t)
	own, client := next.Issue(t, "server"), next.Issue(t, "reader")
	require.NoError(t, os.Rename(own.CertFile, g.config.TLSCertFile))
	require.NoError(t, os.Rename(own.KeyFile, g.config.TLSKeyFile))
	require.NoError(t, os.Rename(next.CertFile, g.config.TLSClientCAFile))
	berthtest.Eventually(t, "the new certificates work", func() bool { return reach(g.visit(t, next.ClientTLS(client), "")) == nil })
	assert.NoError(t, reach(connected), "an open connection broke")
	assert.Error(t, g.visit(t, next.ClientTLS(g.authority.Issue(t, "reader")), "").rest(t, http.MethodGet, "/metrics", ""), "the former authority is still trusted")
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
		_, err := server.New(t.Context(), config)
		assert.ErrorContains(t, err, want)
	}
}
